// The least time of as many runs as fit in two seconds.
#pragma once
#include <algorithm>
#include <chrono>
#include <cmath>

template <class Work> double best_ms(Work work) {
    using namespace std::chrono;
    double best = INFINITY;
    for (auto end = steady_clock::now() + 2s; steady_clock::now() < end;) {
        auto start = steady_clock::now();
        work();
        cudaDeviceSynchronize();
        best = std::min(best, duration<double, std::milli>(steady_clock::now() - start).count());
    }
    return best;
}
