// What every random program is built on. A program is a list of stages. Each stage runs on the
// device as CUDA, and on the host as a plain loop over the threads; the final states must be equal.
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <type_traits>

#define BOTH __host__ __device__

constexpr int blocks = 2, most_threads = 128, input_words = 1024, array_words = 4;

struct State {
    int8_t i8;
    uint8_t u8;
    int16_t i16;
    uint16_t u16;
    int32_t i32;
    uint32_t u32;
    int64_t i64;
    uint64_t u64;
    float f32;
    double f64;
    // Of all values assigned, so that a wrong one counts though it is overwritten later.
    uint32_t history;
};

// Apart from `State`, since an index that is not a constant would put all of that in local memory.
using Array = uint32_t[array_words];

// The hashes are of 32 bits because the JIT takes far longer over 64-bit products. Any one wrong
// word changes them.
BOTH inline uint32_t mix(uint32_t hash, uint32_t word) {
    hash = (hash ^ word) * 0x9e3779b1;
    return hash ^ hash >> 15;
}

template <class T> BOTH uint32_t folded(T value) {
    if constexpr (std::is_floating_point_v<T>) {
        using Bits = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;
        // A NaN's payload is not specified, so all count as one.
        return value == value ? folded(__builtin_bit_cast(Bits, value)) : 0x7fc00000;
    } else if constexpr (sizeof(T) == 8) {
        return uint32_t(value) + uint32_t(value >> 32) * 3;
    } else {
        return value;
    }
}

// Some members are uniform, some affine and some random, which the JIT holds in different ways.
BOTH inline State start(int thread, uint32_t h) {
    return {.i8 = int8_t(h),
            .u8 = uint8_t(thread),
            .i16 = int16_t(h >> 8),
            .u16 = 7,
            .i32 = thread,
            .u32 = h,
            .i64 = int64_t(uint64_t(h) << 32 | thread),
            .u64 = h >> 8,
            .f32 = thread * 0.37f - 9,
            .f64 = int(h) * 1e-7};
}

template <class... T> BOTH uint32_t digest(T... values) {
    uint32_t hash = 0;
    ((hash = hash * 0x01000193 + folded(values)), ...);
    return hash;
}

template <class T> BOTH T quotient(T a, T b) { return b == 0 || b == T(-1) ? a : T(a / b); }
template <class T> BOTH T modulus(T a, T b) { return b == 0 || b == T(-1) ? b : T(a % b); }
template <class T, class F> BOTH T truncated(F value) {
    const F limit = F(1ull << (8 * sizeof(T) - 2));
    return value < limit && value > (T(-1) < 0 ? -limit : 0) ? T(value) : T(1);
}

template <class F> BOTH auto invoked(F function) { return function(); }

template <class T, int Depth> struct Chosen {
    BOTH static T of(T a, T b) {
        if constexpr (Depth == 0)
            return a;
        else
            return Chosen<T, Depth - 1>::of(a < b ? b : a, a);
    }
};

// The two values go through an array of vectors, and one comes back.
template <class Vector, class T> BOTH T in_vector(T a, T b, int which) {
    Vector vectors[16 / sizeof(Vector)] = {}, moved[16 / sizeof(Vector)];
    const T values[] = {a, b};
    memcpy(vectors, values, sizeof values);
    for (size_t index = 0; index < 16 / sizeof(Vector); index++) moved[index] = vectors[index];
    memcpy(&a, reinterpret_cast<char *>(moved) + (which & 1) * sizeof a, sizeof a);
    return a;
}

template <class Pair> BOTH float narrowly(float a, float b) {
    using Half = decltype(Pair::x);
    const Pair pair{Half(a), Half(b)}, swapped{pair.y, pair.x};
    const Pair sum = __hadd2_rn(__hmul2_rn(pair, swapped), pair);
    return float(sum.x) - float(sum.y);
}

__device__ inline int rank() { return threadIdx.y * blockDim.x + threadIdx.x; }
__device__ inline int block_size() { return blockDim.x * blockDim.y; }

// The stages in which threads meet pass `u32` around. `before` holds each thread's on the host.
template <int Stride> struct Shared {
    __device__ static uint32_t on_device(uint32_t own) {
        __shared__ uint32_t tile[most_threads];
        __syncthreads();
        tile[rank()] = own;
        __syncthreads();
        return own + tile[(rank() * Stride + 1) % block_size()];
    }
    static uint32_t on_host(const uint32_t *before, int t, int threads) {
        return before[t] + before[(t * Stride + 1) % threads];
    }
};

template <int Delta, int Width> struct Shuffle {
    __device__ static uint32_t on_device(uint32_t own) {
        return __shfl_down_sync(~0u, own, Delta, Width) +
               3 * __shfl_up_sync(~0u, own, Delta, Width) + 5 * __shfl_xor_sync(~0u, own, Delta) +
               7 * __shfl_sync(~0u, own, own & 31, Width);
    }
    static uint32_t on_host(const uint32_t *before, int t, int) {
        int lane = t % Width;
        return before[lane + Delta < Width ? t + Delta : t] +
               3 * before[lane >= Delta ? t - Delta : t] + 5 * before[t ^ Delta] +
               7 * before[t - lane + before[t] % Width];
    }
};

template <int Bit> struct Vote {
    __device__ static uint32_t on_device(uint32_t own) {
        return (own ^ __ballot_sync(~0u, own >> Bit & 1)) + __syncthreads_count(own >> Bit & 2);
    }
    static uint32_t on_host(const uint32_t *before, int t, int threads) {
        uint32_t ballot = 0, count = 0;
        for (int lane = 0; lane < 32; lane++)
            ballot |= (before[t / 32 * 32 + lane] >> Bit & 1) << lane;
        for (int other = 0; other < threads; other++) count += (before[other] >> Bit & 2) != 0;
        return (before[t] ^ ballot) + count;
    }
};

// Only operations whose order does not matter, on a cell that the value itself picks.
template <int Cells> struct Atomics {
    __device__ static uint32_t on_device(uint32_t own) {
        __shared__ uint32_t sums[Cells];
        __shared__ int highest[Cells];
        __syncthreads();
        if (rank() < Cells) sums[rank()] = highest[rank()] = 0;
        __syncthreads();
        atomicAdd(&sums[own % Cells], own);
        if (own & 64) atomicMax(&highest[own % Cells], int(own));
        __syncthreads();
        return sums[own % Cells] ^ highest[rank() % Cells];
    }
    static uint32_t on_host(const uint32_t *before, int t, int threads) {
        uint32_t sums[Cells] = {};
        int highest[Cells] = {};
        for (const uint32_t *value = before; value < before + threads; value++) {
            sums[*value % Cells] += *value;
            if (*value & 64) highest[*value % Cells] = max(highest[*value % Cells], int(*value));
        }
        return sums[before[t] % Cells] ^ highest[t % Cells];
    }
};

// Threads meet within a helper, through pointers that it is told do not overlap.
template <int Stride, bool IsInlined> struct Helped {
    __device__ static uint32_t exchange(uint32_t *__restrict__ tile, uint32_t *__restrict__ sum,
                                        uint32_t own) {
        __syncthreads();
        tile[rank()] = own;
        if (rank() == 0) *sum = 0;
        __syncthreads();
        const uint32_t other = tile[(rank() + Stride) % block_size()];
        atomicAdd(sum, own);
        __syncthreads();
        tile[(rank() + 1) % block_size()] = other;
        __syncthreads();
        return tile[rank()] * 3 + *sum;
    }
    __device__ __noinline__ static uint32_t apart(uint32_t *__restrict__ tile,
                                                  uint32_t *__restrict__ sum, uint32_t own) {
        return exchange(tile, sum, own);
    }
    __device__ static uint32_t on_device(uint32_t own) {
        __shared__ uint32_t tile[most_threads], sum;
        return IsInlined ? exchange(tile, &sum, own) : apart(tile, &sum, own);
    }
    static uint32_t on_host(const uint32_t *before, int t, int threads) {
        uint32_t sum = 0;
        for (int other = 0; other < threads; other++) sum += before[other];
        return before[(t + threads - 1 + Stride) % threads] * 3 + sum;
    }
};

// A struct goes from shared memory to global memory and back, each time through a temporary.
template <int Words> struct Row {
    uint32_t words[Words];
};
template <int Words> __device__ Row<Words> saved[blocks];

template <int Words> struct Copied {
    __device__ static void copy(Row<Words> &to, Row<Words> from) { to = from; }
    __device__ static uint32_t on_device(uint32_t own) {
        __shared__ Row<Words> first, second;
        __syncthreads();
        if (rank() < 32)
            for (int at = rank(); at < Words; at += 32) first.words[at] = own + at;
        __syncthreads();
        if (rank() == 0) copy(saved<Words>[blockIdx.x], first);
        __syncthreads();
        if (rank() == 1) copy(second, saved<Words>[blockIdx.x]);
        __syncthreads();
        return own ^ second.words[own % Words];
    }
    static uint32_t on_host(const uint32_t *before, int t, int) {
        const uint32_t at = before[t] % Words;
        return before[t] ^ (before[at % 32] + at);
    }
};

template <class Stage>
concept Meeting = requires { Stage::on_host; };

struct Results {
    uint32_t digests[blocks * most_threads];
    // Of the digests, by a global atomic.
    unsigned long long sum;
};

template <class Parameters, auto Digest, class... Stages>
__global__ void kernel(char, Parameters parameters, const uint32_t *in, int rounds, Results *out) {
    int thread = blockIdx.x * block_size() + rank();
    State s = start(thread, in[input_words / 2 + thread]);
    Array array = {1, 2, 3, s.u32};
    auto run = [&]<class Stage>() {
        if constexpr (Meeting<Stage>)
            s.u32 = Stage::on_device(s.u32), s.history = mix(s.history, s.u32);
        else
            Stage::run(s, array, parameters, in, thread);
    };
#pragma unroll 1
    for (int round = 0; round < rounds; round++) (run.template operator()<Stages>(), ...);
    out->digests[thread] = Digest(s, array);
    atomicAdd(&out->sum, out->digests[thread]);
}

template <class Parameters> struct HostThread {
    State s;
    Array array;
    Parameters parameters;
};

template <class Stage, class Thread>
void run_on_host(Thread *block, const uint32_t *in, int first, int threads) {
    uint32_t before[most_threads];
    for (int t = 0; t < threads; t++) before[t] = block[t].s.u32;
    for (int t = 0; t < threads; t++) {
        auto &[s, array, parameters] = block[t];
        if constexpr (Meeting<Stage>)
            s.u32 = Stage::on_host(before, t, threads), s.history = mix(s.history, s.u32);
        else
            Stage::run(s, array, parameters, in, first + t);
    }
}

// Half of the words are large, and the others of any size.
inline void fill(uint32_t *in, uint32_t seed) {
    for (uint32_t i = 0; i < input_words; i++) {
        uint32_t word = mix(mix(seed, 1), mix(i, 1));
        in[i] = word & 32 ? word : word >> word % 32;
    }
}

// Prints a line, and returns 1, if the device and the host disagree.
//
// The JIT compiles what it saw in the first launch. The second launch has the same input, and so
// stays in compiled code. The third has another, and may be handed back to the interpreter.
template <class Parameters, auto Digest, class... Stages>
int disagrees(unsigned long long seed, dim3 shape, int rounds, Parameters parameters) {
    const int threads = shape.x * shape.y;
    uint32_t *in;
    Results *out;
    if (cudaMallocManaged(&in, input_words * sizeof *in) || cudaMallocManaged(&out, sizeof *out)) {
        printf("seed %llu cannot run: %s\n", seed, cudaGetErrorString(cudaGetLastError()));
        return 1;
    }
    bool agrees = true;
    for (int launch = 0; launch < 3 && agrees; launch++) {
        fill(in, 2 * seed + launch / 2);
        *out = {};
        kernel<Parameters, Digest, Stages...><<<blocks, shape>>>(0, parameters, in, rounds, out);
        agrees = cudaGetLastError() == cudaSuccess && cudaDeviceSynchronize() == cudaSuccess;

        unsigned long long sum = 0;
        for (int first = 0; first < blocks * threads; first += threads) {
            HostThread<Parameters> block[most_threads];
            for (int t = 0; t < threads; t++) {
                State s = start(first + t, in[input_words / 2 + first + t]);
                block[t] = {s, {1, 2, 3, s.u32}, parameters};
            }
            for (int round = 0; round < rounds; round++)
                (run_on_host<Stages>(block, in, first, threads), ...);
            for (int t = 0; t < threads; t++) {
                uint32_t expected = Digest(block[t].s, block[t].array);
                agrees &= out->digests[first + t] == expected;
                sum += expected;
            }
        }
        agrees &= out->sum == sum;
        if (!agrees) printf("seed %llu disagrees in launch %d\n", seed, launch);
    }
    cudaFree(in);
    cudaFree(out);
    return !agrees;
}

// Whether to run a seed's program: the one that the argument names, or without one, all.
inline bool is_chosen(unsigned long long seed, char **arguments) {
    return !arguments[1] || strtoull(arguments[1], nullptr, 10) == seed;
}
