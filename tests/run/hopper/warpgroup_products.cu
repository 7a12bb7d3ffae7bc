// `wgmma` with each type and each layout of its operands, against plain sums of small integers.
// FLAGS: -gencode arch=compute_90a,code=sm_90a
#include "../Inputs/expect.h"
#include "../Inputs/hopper.h"
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

__device__ int value_of_a(int row, int k) { return (row * 7 + k * 3 + row / 8) % 5 - 2; }
__device__ int value_of_b(int column, int k) { return (column * 5 + k + k / 8) % 7 - 3; }

struct Layout {
    // The bytes in a row of the swizzle, which is none for 16.
    int width;
    // Whether neighbours in memory differ in m or n rather than in k.
    bool is_transposed;
};

// Writes 64 rows of `depth` elements as the canonical layouts have them, and describes them.
template <class T, int depth>
__device__ uint64_t write_matrix(char *memory, Layout layout, int (*value)(int, int)) {
    const int width = layout.width, atom = 8 * width, in_row = width / sizeof(T);
    const int along_k = layout.is_transposed ? depth / 8 : (depth + in_row - 1) / in_row;
    for (int i = threadIdx.x; i < 64 * depth; i += blockDim.x) {
        int row = i / depth, k = i % depth;
        int offset = layout.is_transposed ? (row / in_row * along_k + k / 8) * atom +
                                                k % 8 * width + row % in_row * sizeof(T)
                                          : (row / 8 * along_k + k / in_row) * atom +
                                                row % 8 * width + k % in_row * sizeof(T);
        *reinterpret_cast<T *>(memory + swizzled(offset, width)) = T(float(value(row, k)));
    }
    const int mode = width == 16 ? 0 : 9 - __ffs(width);
    const bool swaps = layout.is_transposed && width > 16;
    return describe(memory, swaps ? along_k * atom : atom, swaps ? atom : along_k * atom, mode);
}

__shared__ alignas(1024) char a_memory[8192], b_memory[8192];

__device__ int row_of(int i) { return threadIdx.x / 32 * 16 + threadIdx.x % 32 / 4 + i % 2 * 8; }

// A thread's four registers of A.
template <class T> __device__ uint4 registers_of_a() {
    constexpr int each = 4 / sizeof(T);
    alignas(16) T values[4][each];
    for (int i = 0; i < 4 * each; i++) {
        int word = i / each, k = (word / 2 * 4 + threadIdx.x % 4) * each + i % each;
        values[word][i % each] = T(float(value_of_a(row_of(word), k)));
    }
    return *reinterpret_cast<uint4 *>(values);
}

// The place along k of a stored element of A, if each four bits of metadata are `kept`. 0 is dense.
__device__ int k_of(int kept, int size, int j) {
    if (kept == 0) return j;
    return size == 4 ? 2 * j + kept % 4 / 2 : j / 2 * 4 + (kept >> j % 2 * 2) % 4;
}

template <class Sum, int count, class Place>
__device__ void check_sums(uint32_t (&words)[count], int stored, int factor, Place place) {
    for (uint32_t &word : words) asm volatile("" : "+r"(word));
    Sum sums[count * 4 / sizeof(Sum)];
    memcpy(sums, words, sizeof words);
    for (int i = 0; i < sizeof sums / sizeof(Sum); i++) {
        int row = row_of(i / 2), column = i / 4 * 8 + threadIdx.x % 4 * 2 + i % 2, sum = 0;
        for (int j = 0; j < stored; j++) sum += value_of_a(row, j) * value_of_b(column, place(j));
        EXPECT(float(sums[i]), float(factor * sum));
    }
}

#define MULTIPLY(form, operands)                                                                   \
    asm volatile("wgmma.mma_async" form                                                            \
                 " {%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11}, " operands ";"              \
                 : "+r"(d[0]), "+r"(d[1]), "+r"(d[2]), "+r"(d[3]), "+r"(d[4]), "+r"(d[5]),         \
                   "+r"(d[6]), "+r"(d[7]), "+r"(d[8]), "+r"(d[9]), "+r"(d[10]), "+r"(d[11])        \
                 : "l"(a), "l"(b), "r"(held.x), "r"(held.y), "r"(held.z), "r"(held.w),             \
                   "r"(metadata))
#define HELD "{%14, %15, %16, %17}"

// The first product ignores what the sums held, and the second adds to them.
#define KERNEL(name, A, B, Sum, depth, transposes, factor, kept, form, first, second)              \
    __global__ void name(int width) {                                                              \
        constexpr int stored = 32 / sizeof(A);                                                     \
        uint64_t a = write_matrix<A, stored>(a_memory, {width, transposes & 1}, value_of_a);       \
        uint64_t b = write_matrix<B, depth>(b_memory, {width, transposes >> 1}, value_of_b);       \
        uint4 held = registers_of_a<A>();                                                          \
        uint32_t d[12] = {0x7fffffff, 5}, metadata = kept * 0x11111111u;                           \
        FENCE_PROXIES();                                                                           \
        __syncthreads();                                                                           \
        FENCE_PRODUCTS();                                                                          \
        MULTIPLY(form, "%12, %13, " first);                                                        \
        MULTIPLY(form, HELD ", %13, " second);                                                     \
        AWAIT_PRODUCTS();                                                                          \
        check_sums<Sum>(d, stored, factor, [](int j) { return k_of(kept, sizeof(A), j); });        \
    }

#define DENSE ".sync.aligned.m64"
#define SPARSE ".sp.sync.aligned.m64"
KERNEL(halves, __half, __half, float, 16, 0, 2, 0, DENSE "n24k16.f32.f16.f16", "0, 1, 1, 0, 0",
       "1, -1, -1, 0")
KERNEL(halves_into_halves, __half, __half, __half, 16, 1, -2, 0, DENSE "n48k16.f16.f16.f16",
       "0, -1, 1, 1, 0", "1, 1, -1, 0")
KERNEL(bfloats, __nv_bfloat16, __nv_bfloat16, float, 16, 3, 2, 0, DENSE "n24k16.f32.bf16.bf16",
       "0, 1, 1, 1, 1", "1, 1, 1, 1")
KERNEL(tf32, float, float, float, 8, 0, 2, 0, DENSE "n24k8.f32.tf32.tf32", "0, 1, 1", "1, 1, 1")
KERNEL(fp8, __nv_fp8_e4m3, __nv_fp8_e5m2, float, 32, 0, -2, 0, DENSE "n24k32.f32.e4m3.e5m2",
       "0, -1, 1", "1, 1, -1")
KERNEL(bytes, int8_t, int8_t, int, 32, 0, 2, 0, DENSE "n24k32.s32.s8.s8", "0", "1")
KERNEL(sparse_halves, __half, __half, float, 32, 2, 2, 0xc, SPARSE "n24k32.f32.f16.f16",
       "%18, 0, 0, 1, 1, 0, 1", "%18, 1, 1, 1, 1, 1")
KERNEL(sparse_tf32, float, float, float, 16, 0, 2, 0xe, SPARSE "n24k16.f32.tf32.tf32",
       "%18, 0, 0, 1, 1", "%18, 1, 1, 1, 1")
KERNEL(sparse_bytes, int8_t, int8_t, int, 64, 0, 2, 0x9, SPARSE "n24k64.s32.s8.s8", "%18, 0, 0",
       "%18, 0, 1")

// A warpgroup gives registers up. Each warp elects one lane.
__global__ void __launch_bounds__(256, 1) roles(int *elected) {
    if (threadIdx.x < 128) PTX("setmaxnreg.dec.sync.aligned.u32 24;");
    uint32_t is_elected;
    asm volatile("{ .reg .pred p; elect.sync _|p, -1; selp.u32 %0, 1, 0, p; }" : "=r"(is_elected));
    atomicAdd(elected, is_elected);
}

int main() {
    for (int width : {16, 32, 64, 128}) {
        for (auto kernel : {halves, halves_into_halves, bfloats, tf32, fp8, bytes, sparse_halves}) {
            kernel<<<1, 128>>>(width);
        }
        // A row of a sparse product's B has 64 bytes.
        if (width == 32) continue;
        for (auto kernel : {sparse_tf32, sparse_bytes}) kernel<<<1, 128>>>(width);
    }
    int *elected = managed<int>(1);
    CHECK(cudaMemset(elected, 0, sizeof(int)));
    roles<<<1, 256>>>(elected);
    wait_for_kernels();
    EXPECT(*elected, 8);
    return finish();
}
