// Each line's count, for the host in gcov's files and for the device in LCOV's. Runs add up.
// REQUIRES: genhtml
// clang-format off
// RUN: cp %s 'measured file.cu' && mkdir objects && cleavecc --coverage -O2 -c 'measured file.cu' -o objects/m.o
// RUN: g++ --version && cleavecc --coverage objects/m.o && test -z "$(grep '^DA:.*,[1-9]' objects/m.device.info)"
// RUN: expect() { grep -n "// .*$1 [0-9]" %s | grep -v RUN | sed -E "s/^([0-9]+):.*$1 ([0-9]+).*/\1 \2/" | \
// RUN:     while read line count; do grep -x "DA:$line,$((count * $3))" $2 > /dev/null || { echo "$2: line $line"; exit 1; }; done; }
// RUN: CLEAVE_JIT=off ./a.out && expect device objects/m.device.info 1
// RUN: CLEAVE_JIT=eager ./a.out && CLEAVE_CHECK=memory,race ./a.out && expect device objects/m.device.info 3
// RUN: lcov --quiet --capture --directory objects --output-file host.info && expect host host.info 3
// RUN: genhtml host.info objects/m.device.info --output-directory report && grep -r 'measured file.cu' report > /dev/null

// Compiling again starts afresh. Separate compilation counts the same.
// RUN: cleavecc -Xcompiler --coverage -dc 'measured file.cu' -o objects/m.o && test ! -e objects/m.gcda
// RUN: cleavecc -Xcompiler --coverage objects/m.o && ./a.out && expect device objects/m.device.info 1
// RUN: cleavecc --coverage -ccbin clang++ -c %s 2>&1 | grep 'host code of .* is not measured: that needs GCC'
// clang-format on

__host__ __device__ int twice(int x) {
    return 2 * x; // device 10, host 1
}

__device__ int never_called(int x) {
    return x + 1; // device 0
}

__global__ void never_launched(int *out) {
    *out = 1; // device 0
}

template <int rounds> __global__ void work(int *out) {
    int sum = 0;                                 // device 128
    for (int round = 0; round < rounds; round++) // device 448
        sum += round;                            // device 320
    if (threadIdx.x < 5)                         // device 128
        sum = twice(sum);                        // device 10
    if (threadIdx.x > 99)                        // device 128
        sum = -1;                                // device 0
    out[threadIdx.x] = sum;                      // device 128
}

void give_up(int count) {
    if (count == 1)  // host 3
        throw count; // host 1
}

int main(int arguments, char **) {
    int *out, caught = 0;
    cudaMalloc(&out, 64 * sizeof *out); // host 1
    work<2><<<1, 64>>>(out);            // host 1
    work<3><<<1, 64>>>(out);
    for (int count = 0; count < 3; count++) { // host 4
        try {
            give_up(count); // host 3
            caught += 10;   // host 2
        } catch (int) {
            caught += twice(1); // host 1
        }
    }
    switch (arguments) {
    case 5:
    case 6:
        return 1; // host 0
    }
    cudaDeviceReset();
    exit(caught != 22); // host 1
}
