// What every random program is built on. A program is a list of stages. Each stage runs on the
// device as CUDA, and on the host as a plain loop over the threads; the final states must be equal.
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstring>

#define BOTH __host__ __device__

constexpr int blocks = 2, most_threads = 128, input_words = 512;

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
    uint32_t array[8];
    // Of all earlier states, so that a wrong value counts though it is overwritten later.
    uint64_t history;
};

BOTH inline uint64_t mix(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * 0x9e3779b97f4a7c15;
    return hash ^ hash >> 29;
}

// A NaN's payload is not specified, so all count as one.
BOTH inline uint64_t bits(double value) {
    uint64_t word = 0;
    if (value == value) memcpy(&word, &value, sizeof word);
    return word;
}

BOTH inline State start(int thread) {
    uint64_t h = mix(1, thread);
    return {int8_t(h),
            uint8_t(thread),
            int16_t(h >> 8),
            7,
            thread,
            uint32_t(h >> 16),
            int64_t(h),
            h >> 40,
            thread * 0.37f - 9,
            1.0 / (thread + 1),
            {1, 2, 3, uint32_t(h)}};
}

BOTH inline uint64_t digest(const State &s) {
    uint64_t hash = mix(mix(mix(mix(s.history, s.i8), s.u8), s.i16), s.u16);
    hash = mix(mix(mix(mix(mix(mix(hash, s.i32), s.u32), s.i64), s.u64), bits(s.f32)), bits(s.f64));
    for (uint32_t word : s.array) hash = mix(hash, word);
    return hash;
}

template <class T> BOTH T quotient(T a, T b) { return b == 0 || b == T(-1) ? a : T(a / b); }
template <class T> BOTH T modulus(T a, T b) { return b == 0 || b == T(-1) ? b : T(a % b); }
template <class T, class F> BOTH T truncated(F value) {
    const F limit = F(1ull << (8 * sizeof(T) - 2));
    return value < limit && value > (T(-1) < 0 ? -limit : 0) ? T(value) : T(1);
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

template <class Stage>
concept Meeting = requires { Stage::on_host; };

// The word after the threads' results collects all of them by a global atomic.
template <class Parameters, class... Stages>
__global__ void kernel(char, Parameters parameters, const uint32_t *in, int rounds,
                       unsigned long long *out) {
    int thread = blockIdx.x * block_size() + rank();
    State s = start(thread);
    auto run = [&]<class Stage>() {
        if constexpr (Meeting<Stage>)
            s.u32 = Stage::on_device(s.u32);
        else
            Stage::run(s, parameters, in, thread);
        s.history = digest(s);
    };
    for (int round = 0; round < rounds; round++) (run.template operator()<Stages>(), ...);
    out[thread] = digest(s);
    atomicAdd(&out[blocks * block_size()], out[thread]);
}

template <class Stage, class Parameters>
void run_on_host(State *states, Parameters *copies, const uint32_t *in, int first, int threads) {
    uint32_t before[most_threads];
    for (int t = 0; t < threads; t++) before[t] = states[t].u32;
    for (int t = 0; t < threads; t++) {
        if constexpr (Meeting<Stage>)
            states[t].u32 = Stage::on_host(before, t, threads);
        else
            Stage::run(states[t], copies[t], in, first + t);
        states[t].history = digest(states[t]);
    }
}

// Prints a line, and returns 1, if the device and the host disagree.
template <class Parameters, class... Stages>
int disagrees(unsigned long long seed, dim3 shape, int rounds, Parameters parameters) {
    const int threads = shape.x * shape.y, total = blocks * threads;
    uint32_t *in;
    unsigned long long *out, sum = 0;
    cudaMallocManaged(&in, input_words * sizeof *in);
    cudaMallocManaged(&out, (total + 1) * sizeof *out);
    for (int i = 0; i < input_words; i++) in[i] = mix(seed, i) >> (32 + i % 32);
    out[total] = 0;
    kernel<Parameters, Stages...><<<blocks, shape>>>(0, parameters, in, rounds, out);
    bool agrees = cudaGetLastError() == cudaSuccess && cudaDeviceSynchronize() == cudaSuccess;

    for (int first = 0; first < total; first += threads) {
        State states[most_threads];
        Parameters copies[most_threads];
        for (int t = 0; t < threads; t++) states[t] = start(first + t), copies[t] = parameters;
        for (int round = 0; round < rounds; round++)
            (run_on_host<Stages>(states, copies, in, first, threads), ...);
        for (int t = 0; t < threads; t++)
            agrees &= out[first + t] == digest(states[t]), sum += digest(states[t]);
    }
    agrees &= out[total] == sum;
    if (!agrees) printf("seed %llu disagrees\n", seed);
    cudaFree(in);
    cudaFree(out);
    return !agrees;
}
