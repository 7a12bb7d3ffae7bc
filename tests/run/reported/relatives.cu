// Other forms of the faults in this folder.
#include "../Inputs/expect.h"
#include <initializer_list>

#ifdef __CUDACC__
#ifdef __clang__
__host__ int overloaded() { return 0; }
__device__ int overloaded() { return 0; }
#else
__host__ __device__ int overloaded() { return 5; }
#endif
#endif

extern "C" int strong() { return 6; }
extern "C" int alias();
#pragma weak alias = strong

struct Later;
template <class T> struct Reader {
    __device__ T read(const Later &later) { return later.value + sizeof(Later); }
};
struct Later {
    int value;
};

template <int count> __device__ int sum_to(int limit) {
    int sum = 0;
#pragma unroll 0
    for (int i = 0; i < limit; i++) sum += i;
#pragma unroll(count) * 2
    for (int i = 0; i < limit; i++) sum += i;
    return sum;
}

__global__ void check() {
    EXPECT(overloaded(), 5);
    EXPECT(Reader<int>().read({3}), 7);
    EXPECT(sum_to<-1>(opaque(4)) + sum_to<2>(opaque(4)), 24);

    int sum, difference;
    // clang-format off
    asm("add.s32 %0, %2, %3; sub.s32 %1, %2, %[b];" : "=&r"(sum) "=r"(difference) : "r"(9) [b] "r"(2));
    // clang-format on
    EXPECT(sum * difference, 77);
}

using Wide = __int128;
using Unsigned = unsigned __int128;
struct Converted {
    Wide from_double, from_float;
    Unsigned from_magnitude;
    double as_double[2];
    float as_float[2];
};

__host__ __device__ Converted convert(Wide x) {
    const double half = double(x / 2);
    return {Wide(half),
            Wide(float(half)),
            Unsigned(fabs(half) * 3),
            {double(x), double(Unsigned(x))},
            {float(x), float(Unsigned(x))}};
}

__global__ void convert_all(const Wide *in, Converted *out) {
    out[blockIdx.x] = convert(in[blockIdx.x]);
}

int main() {
    check<<<1, 1>>>();
    EXPECT(alias(), 6);

    // At each size: a tie of each precision, and one that only the lowest bit breaks.
    Wide *in = managed<Wide>(2000);
    int count = 0;
    for (int top = 0; top < 127; top++)
        for (int precision : {24, 53})
            for (int lowest : {0, 1})
                for (int sign : {1, -1})
                    in[count++] = sign * (Wide(1) << top | Wide(1) << top >> precision | lowest);
    in[count++] = 0, in[count++] = Wide(Unsigned(1) << 127);
    Converted *out = managed<Converted>(count);
    convert_all<<<count, 1>>>(in, out);
    CHECK(cudaDeviceSynchronize());
    for (int i = 0; i < count; i++) {
        const Converted right = convert(in[i]), &found = out[i];
        EXPECT(found.from_double == right.from_double && found.from_float == right.from_float,
               true);
        EXPECT(found.from_magnitude == right.from_magnitude, true);
        for (int kind : {0, 1}) {
            EXPECT(found.as_double[kind], right.as_double[kind]);
            EXPECT(found.as_float[kind], right.as_float[kind]);
        }
    }
    return finish();
}
