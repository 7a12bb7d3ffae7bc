// The least time of a few runs.
#pragma once
#include <algorithm>
#include <chrono>
#include <cmath>
#include <thread>

template <class Work> double seconds(Work work) {
    // The other library's threads spin for a while after a call.
    std::this_thread::sleep_for(std::chrono::milliseconds(150));
    double least = INFINITY;
    for (int run = 0; run < 4; run++) {
        auto start = std::chrono::steady_clock::now();
        work();
        least = std::min(
            least, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    }
    return least;
}
