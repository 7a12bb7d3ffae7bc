// Host code builds under each sanitizer with no warning. ThreadSanitizer finds nothing in the runtime,
// or across what it orders, and still finds the program's own race.
// clang-format off
// RUN: for kind in address undefined thread; do cleavecc -g -Xcompiler -Werror,-fsanitize=$kind %s -o $kind && \
// RUN:     setarch -R ./$kind 2>log && test ! -s log || { cat log; exit 1; }; done
// RUN: not setarch -R ./thread race 2>&1 | grep 'ThreadSanitizer: data race'
// clang-format on
#include "../run/Inputs/host_checks.h"
#include <cstring>
#include <thread>

constexpr int count = 4096;
int unguarded;

__global__ void twice(int *values) {
    for (int round = 0; round < 200; round++) values[blockIdx.x * 64 + threadIdx.x] += round < 2;
}

struct Work {
    int *pinned, seen;
};

static void work(int rounds) {
    cudaStream_t stream = new_stream();
    int pageable[count] = {}, *device;
    Work own = {mapped<int>(count), 0};
    const auto look = [](void *data) {
        auto &own = *static_cast<Work *>(data);
        own.seen += own.pinned[count - 1];
    };
    for (int round = 0; round < rounds; round++) {
        memcpy(own.pinned, pageable, sizeof *pageable * (count - round));
        own.pinned[count - 1] = 0;
        OK(cudaMallocAsync(&device, sizeof pageable, stream));
        OK(cudaMemcpyAsync(device, own.pinned, sizeof pageable, cudaMemcpyDefault, stream));
        twice<<<count / 64, 64, 0, stream>>>(device);
        OK(cudaMemcpyAsync(own.pinned, device, sizeof pageable, cudaMemcpyDefault, stream));
        OK(cudaLaunchHostFunc(stream, look, &own));
        OK(cudaFreeAsync(device, stream));
        OK(cudaStreamSynchronize(stream));
        REQUIRE(own.seen == 2 * (round + 1));
    }
    OK(cudaStreamDestroy(stream));
}

int main(int arguments, char **) {
    std::thread one(work, 20), other(work, 20);
    one.join(), other.join();
    if (arguments > 1) {
        std::thread racing([] { unguarded++; });
        unguarded++;
        racing.join();
    }
}
