// A thousand streams that each sleep in a host function share a few threads.
// CPU-ONLY: it counts the threads of the CPU device
// ENV: CLEAVE_THREADS=2
#include "../Inputs/host_checks.h"
#include "../Inputs/process.h"
#include <atomic>

static std::atomic<int> calls, crowded_calls;

__global__ void count(int *launches) { atomicAdd(launches, 1); }

int main() {
    constexpr int streams = 1000;
    int *launches = mapped<int>();
    const auto nap = [](void *) {
        usleep(5000);
        calls++, crowded_calls += thread_count() > 48;
    };
    for (int index = 0; index < streams; index++) {
        cudaStream_t stream = new_stream();
        OK(cudaLaunchHostFunc(stream, nap, nullptr));
        count<<<1, 1, 0, stream>>>(launches);
    }
    wait_for_device();
    REQUIRE(calls == streams && *launches == streams && crowded_calls == 0);
    puts("ok");
}
