// Shifts and masks on 64 bits are done a word at a time, and give what the host gives.
#include "Inputs/expect.h"

typedef unsigned long long Long;

template <int by> __host__ __device__ void mix(const Long *in, Long *out, int rounds) {
    Long bits = in[0], other = in[1];
    for (int i = 0; i < rounds; i++) {
        const Long next = (bits << by & 0xff00fff0f00fffffull) | other >> by;
        other = i % 2 ? bits : (Long)(unsigned short)other << (64 - by);
        bits = next;
    }
    out[0] = bits, out[1] = (unsigned)(other >> by);
}

template <int by> __global__ void on_device(const Long *in, Long *out, int rounds) {
    mix<by>(in, out, rounds);
}

template <int... distances> void check(Long *data) {
    auto one = [&](auto kernel, auto on_host) {
        for (int rounds = 0; rounds < 4; rounds++) {
            kernel<<<1, 1>>>(data, data + 2, rounds);
            CHECK(cudaDeviceSynchronize());
            on_host(data, data + 4, rounds);
            EXPECT(data[2], data[4]);
            EXPECT(data[3], data[5]);
        }
    };
    (one(on_device<distances>, mix<distances>), ...);
}

int main() {
    Long *data = managed<Long>(6);
    data[0] = 0x8123456789abcdef, data[1] = 0xfedcba9886543211;
    check<1, 16, 31, 32, 33, 48, 63>(data);
    return finish();
}
