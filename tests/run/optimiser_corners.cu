// What LLVM's optimiser gets wrong unless it is kept from it.
// FLAGS: -O2
#include "Inputs/expect.h"

__host__ __device__ __noinline__ int compare_far(long long x, long long limit, int *high) {
    if (x < 0) return 9;
    long long lowered = x - (1ll << 62);
    high[1] = int(lowered >> 32);
    if (lowered * 2 > limit) return 3;
    high[0] = 4;
    return x < limit ? 1 : 2;
}

__host__ __device__ __noinline__ int count_down(int from, int to) {
    int rounds = 0;
    for (int at = from;; at -= 1000000000) {
        rounds++;
        if (at <= to) return rounds;
    }
}

__host__ __device__ __noinline__ void clear_and_slide(int *words) {
    memset(words, 0, 64);
    __builtin_memmove(words, words + 4, 64);
}

__host__ __device__ __noinline__ void clear_and_slide_by_loops(int *words) {
    for (int at = 0; at < 64; at++) words[at] = 0;
    for (int at = 0; at < 64; at++) words[at] = words[at + 4];
}

__host__ __device__ void check(int *words) {
    EXPECT(compare_far(opaque(5ll), opaque(0ll), words), 2);
    EXPECT(count_down(opaque(2000000000), opaque(-2000000000)), 5);
    words[19] = 19, words[67] = 67;
    clear_and_slide(words);
    EXPECT(words[15], 19);
    clear_and_slide_by_loops(words);
    EXPECT(words[63], 67);
}

__global__ void on_device(int *words) { check(words); }

__global__ void write_through_aligned(char *bytes, int word) {
    char *odd = bytes + 1 + 4 * word;
    *odd = 7;
    __builtin_align_down(odd, 2)[1] = 42;
    bytes[15] = *odd;
}

int main() {
    int *words = managed<int>(68);
    check(words);
    on_device<<<1, 1>>>(words);
    char *bytes = managed<char>(16);
    write_through_aligned<<<1, 1>>>(bytes, 0);
    wait_for_kernels();
    EXPECT(bytes[15], 42);
    return finish();
}
