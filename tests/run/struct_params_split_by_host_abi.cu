// Small structs that x86-64 packs into registers must reach a kernel field by field intact.
#include "Inputs/integer_checks.h"

struct FloatInt {
    float f;
    int i;
};
struct ThreeFloats {
    float a, b, c;
};
struct DoubleChar {
    double d;
    signed char c;
};
struct ThreeBytes {
    unsigned char b[3];
};
struct Bits {
    unsigned low : 3;
    signed int middle : 7;
    unsigned high : 20;
};
struct TwoLongs {
    long long a, b;
};

__device__ __noinline__ ThreeFloats rotate(ThreeFloats v) { return {v.b, v.c, v.a}; }
__device__ __noinline__ DoubleChar negate(DoubleChar v) { return {-v.d, (signed char)-v.c}; }

// The two trailing structs no longer fit in the host's integer argument registers.
__global__ void unpack(char lead, FloatInt a, ThreeFloats b, DoubleChar c, ThreeBytes d, Bits e,
                       TwoLongs f, TwoLongs g, long long *out) {
    ThreeFloats r = rotate(b);
    DoubleChar n = negate(c);
    long long v[] = {lead,
                     (long long)(a.f * 4),
                     a.i,
                     (long long)(r.a * 4),
                     (long long)(r.b * 4),
                     (long long)(r.c * 4),
                     (long long)(n.d * 4),
                     n.c,
                     d.b[0],
                     d.b[1],
                     d.b[2],
                     e.low,
                     e.middle,
                     e.high,
                     f.a,
                     f.b,
                     g.a,
                     g.b};
    out[threadIdx.x] = v[threadIdx.x];
}

int main() {
    const long long want[18] = {81,  5,   -9, 10,  -15,     2,         -25, 100, 1,
                                128, 255, 5,  -33, 1000000, 1LL << 40, -2,  3,   -(1LL << 50)};
    long long *out, got[18];
    CHECK(cudaMalloc(&out, sizeof got));
    CHECK(cudaMemset(out, 0x5a, sizeof got));
    unpack<<<1, 18>>>(81, FloatInt{1.25f, -9}, ThreeFloats{0.5f, 2.5f, -3.75f},
                      DoubleChar{6.25, -100}, ThreeBytes{{1, 128, 255}}, Bits{5, -33, 1000000},
                      TwoLongs{1LL << 40, -2}, TwoLongs{3, -(1LL << 50)}, out);
    CHECK(cudaGetLastError());
    CHECK(cudaMemcpy(got, out, sizeof got, cudaMemcpyDeviceToHost));
    for (int i = 0; i < 18; i++) EXPECT(i, got[i], want[i]);
    puts("ok");
}
