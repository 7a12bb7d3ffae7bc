// Threads ask a list of objects on the device heap through a virtual function, each a different
// number of times, against one host thread that does the same.
// different number of times. The device should take at most twice as long as one host thread.
#include <algorithm>
#include <cstdio>

#include "best_time.h"

struct Probe {
    float x, y, z;
};
struct Found {
    float distance;
    Probe at;
    const void *owner;
};
struct Shape {
    __host__ __device__ virtual bool closer(const Probe &p, Found &best) const = 0;
};

template <int Kind> struct Ball : Shape {
    Probe c;
    __host__ __device__ Ball(int i) : c{float(i % 7), float(i % 11), float(i % 13)} {}
    __host__ __device__ bool closer(const Probe &p, Found &best) const override {
        float x = p.x - c.x, y = p.y - c.y, z = p.z - c.z, d = x * x + y * y + z * z + Kind;
        if (d >= best.distance) return false;
        best = {d, c, this};
        return true;
    }
};

constexpr int Shapes = 256, Walkers = 8192;
__host__ __device__ void make(Shape **all) {
    for (int i = 0; i < Shapes; i++) all[i] = i % 3 ? (Shape *)new Ball<0>(i) : new Ball<1>(i);
}

__host__ __device__ float walk(Shape **all, unsigned id) {
    float total = 0;
    for (unsigned r = id * 2654435761u + 1, left = 20; left--;) {
        r = r * 1664525 + 1013904223;
        Probe p{float(r >> 8 & 7), float(r >> 12 & 15), float(r >> 16 & 15)};
        Found best{1e9f};
        for (int i = 0; i < Shapes; i++) all[i]->closer(p, best);
        total += best.distance;
        if (r >> 24 < 100) break;
    }
    return total;
}

__global__ void make_there(Shape **all) { make(all); }
__global__ void walk_there(Shape **all, float *out) {
    int id = blockIdx.x * 64 + threadIdx.x;
    out[id] = walk(all, id);
}

int main() {
    static Shape *here[Shapes], **there;
    static float want[Walkers], *got;
    cudaMalloc(&there, sizeof here), cudaMallocManaged(&got, sizeof want);
    make(here), make_there<<<1, 1>>>(there);
    double host = best_ms([] {
        for (int i = 0; i < Walkers; i++) want[i] = walk(here, i);
    });
    double device = best_ms([] { walk_there<<<Walkers / 64, 64>>>(there, got); });
    if (cudaGetLastError() || !std::equal(want, want + Walkers, got)) return 1;
    printf("one host thread %.1f ms, device %.1f ms: %.1f times\n", host, device, device / host);
}
