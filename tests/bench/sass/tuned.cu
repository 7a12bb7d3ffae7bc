// Kernels written as tuned libraries write them. Matrices are row-major, with a side that is a
// multiple of 128.
#include <cuda_fp16.h>
#include <mma.h>

// Each of 256 threads keeps 8 x 8 sums, and fetches the next slice while it works on this one.
// LOOP: FFMA
extern "C" __global__ void __launch_bounds__(256)
    sgemm(const float *__restrict__ a, const float *__restrict__ b, float *__restrict__ c, int n) {
    __shared__ __align__(16) float left[2][8][128], right[2][8][128];
    const int t = threadIdx.x, x = t % 16 * 4, y = t / 16 * 4;
    a += (blockIdx.y * 128 + t / 2) * n + t % 2 * 4;
    b += t / 32 * n + blockIdx.x * 128 + t % 32 * 4;
    float4 from_a = *(const float4 *)a, from_b = *(const float4 *)b;
    float sum[8][8] = {};
    for (int k = 0, side = 0; k < n; k += 8, side ^= 1) {
        float *column = &left[side][t % 2 * 4][t / 2];
        column[0] = from_a.x, column[128] = from_a.y, column[256] = from_a.z,
        column[384] = from_a.w;
        *(float4 *)&right[side][t / 32][t % 32 * 4] = from_b;
        __syncthreads();
        if (k + 8 < n) {
            from_a = *(const float4 *)&a[k + 8];
            from_b = *(const float4 *)&b[(k + 8) * n];
        }
#pragma unroll
        for (int step = 0; step < 8; step++) {
            __align__(16) float p[8], q[8];
            for (int half = 0; half < 2; half++) {
                *(float4 *)&p[4 * half] = *(float4 *)&left[side][step][y + 64 * half];
                *(float4 *)&q[4 * half] = *(float4 *)&right[side][step][x + 64 * half];
            }
            for (int i = 0; i < 8; i++)
                for (int j = 0; j < 8; j++) sum[i][j] += p[i] * q[j];
        }
    }
    c += (blockIdx.y * 128 + y) * n + blockIdx.x * 128 + x;
#pragma unroll
    for (int i = 0; i < 8; i++)
        for (int j = 0; j < 8; j += 4)
            *(float4 *)&c[(i / 4 * 64 + i % 4) * n + j * 16] =
                make_float4(sum[i][j], sum[i][j + 1], sum[i][j + 2], sum[i][j + 3]);
}

__device__ __forceinline__ unsigned shared_address(const void *pointer) {
    return __cvta_generic_to_shared(pointer);
}

__device__ __forceinline__ void load_matrices(unsigned (&parts)[4], const __half *row) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(parts[0]), "=r"(parts[1]), "=r"(parts[2]), "=r"(parts[3])
                 : "r"(shared_address(row)));
}

// A times the transpose of B. Eight warps each keep 64 x 32 sums, behind asynchronous copies.
// LOOP: HMMA
extern "C" __global__ void __launch_bounds__(256)
    tensor_core_gemm(const __half *__restrict__ a, const __half *__restrict__ b,
                     float *__restrict__ c, int n) {
    __shared__ __align__(16) __half tiles[2][2][128][40];
    const int t = threadIdx.x, lane = t % 32, y = t / 128 * 64, x = t / 32 % 4 * 32;
    const __half *sources[] = {a + blockIdx.y * 128 * n, b + blockIdx.x * 128 * n};
    auto fetch = [&](int side, int k) {
#pragma unroll
        for (int i = 0; i < 4; i++) {
            const int row = t / 4 + i % 2 * 64, column = t % 4 * 8;
            asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(
                             shared_address(&tiles[side][i / 2][row][column])),
                         "l"(sources[i / 2] + row * n + k + column));
        }
    };
    float sum[4][4][4] = {};
    fetch(0, 0);
    for (int k = 0, side = 0; k < n; k += 32, side ^= 1) {
        asm volatile("cp.async.wait_all;" ::: "memory");
        __syncthreads();
        if (k + 32 < n) fetch(side ^ 1, k + 32);
#pragma unroll
        for (int step = 0; step < 32; step += 16) {
            unsigned p[4][4], q[2][4];
            const int column = step + lane / 16 * 8;
            for (int i = 0; i < 4; i++)
                load_matrices(p[i], &tiles[side][0][y + 16 * i + lane % 16][column]);
            for (int j = 0; j < 2; j++)
                load_matrices(q[j], &tiles[side][1][x + 16 * j + lane % 16][column]);
#pragma unroll
            for (int at = 0; at < 16; at++) {
                const int i = at / 4, j = at % 4;
                float *d = sum[i][j];
                asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3},"
                    " {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                    : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
                    : "r"(p[i][0]), "r"(p[i][1]), "r"(p[i][2]), "r"(p[i][3]), "r"(q[j / 2][j % 2]),
                      "r"(q[j / 2][j % 2 + 2]));
            }
        }
    }
    c += (blockIdx.y * 128 + y + lane / 4) * n + blockIdx.x * 128 + x + lane % 4 * 2;
#pragma unroll
    for (int i = 0; i < 8; i++)
        for (int j = 0; j < 4; j++)
            *(float2 *)&c[8 * i * n + 8 * j] =
                make_float2(sum[i / 2][j][i % 2 * 2], sum[i / 2][j][i % 2 * 2 + 1]);
}

constexpr int head_size = 64;

// Softmax of Q times the transpose of K, times V, for each head and without the whole matrix of
// scores. Each of four warps has 16 queries, and two lanes share a query's row.
// LOOP: HMMA
extern "C" __global__ void __launch_bounds__(128)
    attention(const __half *__restrict__ q, const __half *__restrict__ k,
              const __half *__restrict__ v, float *__restrict__ out, int length) {
    using namespace nvcuda::wmma;
    __shared__ __align__(32) __half keys[64][72], values[64][72], weights[64][72];
    __shared__ __align__(32) float scores[64][68];
    const int t = threadIdx.x, first = t / 32 * 16, row = t / 2, column = t % 2 * 32;
    const int head = blockIdx.y * length * head_size, own = head + blockIdx.x * 64 * head_size;
    fragment<matrix_a, 16, 16, 16, __half, row_major> queries[4], left;
    fragment<matrix_b, 16, 16, 16, __half, col_major> key;
    fragment<matrix_b, 16, 16, 16, __half, row_major> value;
    fragment<accumulator, 16, 16, 16, float> product;
#pragma unroll
    for (int d = 0; d < 4; d++)
        load_matrix_sync(queries[d], q + own + first * head_size + 16 * d, head_size);
    float greatest = -INFINITY, total = 0, result[32] = {};
    for (int start = 0; start < length; start += 64) {
        __syncthreads();
#pragma unroll
        for (int i = column; i < column + 32; i += 8) {
            *(int4 *)&keys[row][i] = *(const int4 *)&k[head + (start + row) * head_size + i];
            *(int4 *)&values[row][i] = *(const int4 *)&v[head + (start + row) * head_size + i];
        }
        __syncthreads();
#pragma unroll
        for (int j = 0; j < 64; j += 16) {
            fill_fragment(product, 0);
#pragma unroll
            for (int d = 0; d < 4; d++) {
                load_matrix_sync(key, &keys[j][16 * d], 72);
                mma_sync(product, queries[d], key, product);
            }
            store_matrix_sync(&scores[first][j], product, 68, mem_row_major);
        }
        __syncwarp();
        float latest = greatest, added = 0;
#pragma unroll
        for (int i = 0; i < 32; i++) latest = fmaxf(latest, scores[row][column + i]);
        latest = fmaxf(latest, __shfl_xor_sync(~0u, latest, 1));
#pragma unroll
        for (int i = 0; i < 32; i++) {
            const float weight = __expf((scores[row][column + i] - latest) / 8);
            weights[row][column + i] = weight;
            added += weight;
        }
        const float decay = __expf((greatest - latest) / 8);
        total = total * decay + added + __shfl_xor_sync(~0u, added, 1);
        greatest = latest;
        __syncwarp();
#pragma unroll
        for (int d = 0; d < 64; d += 16) {
            fill_fragment(product, 0);
#pragma unroll
            for (int j = 0; j < 64; j += 16) {
                load_matrix_sync(left, &weights[first][j], 72);
                load_matrix_sync(value, &values[j][d], 72);
                mma_sync(product, left, value, product);
            }
            store_matrix_sync(&scores[first][d], product, 68, mem_row_major);
        }
        __syncwarp();
#pragma unroll
        for (int i = 0; i < 32; i++) result[i] = result[i] * decay + scores[row][column + i];
    }
#pragma unroll
    for (int i = 0; i < 32; i++) out[own + row * head_size + column + i] = result[i] / total;
}

// 32 numbers and their scale. Byte i has number i in its low half, and number 16 + i in its high.
struct __align__(4) Nibbles {
    float scale;
    unsigned char numbers[16];
};
struct __align__(4) Bytes {
    float scale;
    signed char numbers[32];
};

// A matrix of 4-bit numbers, each 8 too large, times a vector of 8-bit ones. A warp has a row.
// LOOP: IDP
extern "C" __global__ void quantised_product(const Nibbles *__restrict__ matrix,
                                             const Bytes *__restrict__ vector,
                                             float *__restrict__ out, int blocks) {
    const int row = blockIdx.x * blockDim.y + threadIdx.y;
    float sum = 0;
    for (int at = threadIdx.x; at < blocks; at += 32) {
        const Nibbles &weights = matrix[row * blocks + at];
        const int *packed = (const int *)weights.numbers, *inputs = (const int *)vector[at].numbers;
        int product = 0, excess = 0;
#pragma unroll
        for (int i = 0; i < 8; i++) {
            product = __dp4a(packed[i % 4] >> i / 4 * 4 & 0x0f0f0f0f, inputs[i], product);
            excess = __dp4a(0x08080808, inputs[i], excess);
        }
        sum += weights.scale * vector[at].scale * (product - excess);
    }
    for (int lanes = 16; lanes > 0; lanes /= 2) sum += __shfl_xor_sync(~0u, sum, lanes);
    if (threadIdx.x == 0) out[row] = sum;
}
