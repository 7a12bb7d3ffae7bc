// 200 kernels with long names, and one that spills.
template <class A, class B> struct Pair {};
template <int> struct a_policy_with_a_name_as_long_as_those_of_real_libraries {};

template <class Policy, int number> __global__ void kernel(float *data, int count) {
    __shared__ float tile[64];
    float sum = number;
    for (int i = threadIdx.x; i < count; i += blockDim.x) sum += __expf(data[i]) * number;
    tile[threadIdx.x] = sum;
    __syncthreads();
    data[threadIdx.x] = tile[63 - threadIdx.x];
}

__global__ void __launch_bounds__(1024, 2) spills(float *data, int rounds) {
    float values[64];
#pragma unroll
    for (int i = 0; i < 64; i++) values[i] = data[i * 1024 + threadIdx.x];
    while (rounds--)
#pragma unroll
        for (int i = 0; i < 64; i++) values[i] += values[(i + 7) % 64] * values[(i + 31) % 64];
#pragma unroll
    for (int i = 0; i < 64; i++) data[i * 1024 + threadIdx.x] = values[i];
}

template <int depth> struct Nested {
    using type = Pair<typename Nested<depth - 1>::type,
                      a_policy_with_a_name_as_long_as_those_of_real_libraries<depth>>;
};
template <> struct Nested<0> {
    using type = int;
};

template <int number> void launch(float *data) {
    kernel<Nested<30>::type, number><<<1, 64>>>(data, 1000);
    if constexpr (number > 1) launch<number - 1>(data);
}
template void launch<200>(float *);
