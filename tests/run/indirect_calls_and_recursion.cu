// Virtual calls, device function pointers and recursion work when lanes of a warp take different targets.
#include "Inputs/integer_checks.h"

struct Shape {
    __device__ virtual int area() const = 0;
    __device__ virtual ~Shape() {}
};
struct Labelled {
    int base = 700;
    __device__ virtual int label() const { return base; }
};
struct Square : Shape {
    int side;
    __device__ explicit Square(int s) : side(s) {}
    __device__ int area() const override { return side * side; }
};
struct Strip : Shape, Labelled {
    int length;
    __device__ explicit Strip(int l) : length(l) {}
    __device__ int area() const override { return 2 * length; }
    __device__ int label() const override { return base + length; }
};
__device__ __noinline__ int area_of(const Shape &s) { return s.area(); }
__device__ __noinline__ int label_of(const Labelled &l) { return l.label(); }

__host__ __device__ int paths(int n) { return n < 2 ? 1 : paths(n - 1) + paths(n - 2); }
__device__ int negated(int n) { return -n; }
__device__ int cubed(int n) { return n * n * n; }
using Unary = int (*)(int);
__device__ Unary operations[3] = {negated, cubed, paths};

__global__ void dispatch(Unary from_host, int *out) {
    int t = threadIdx.x;
    Square square(t);
    Strip strip(t);
    out[4 * t] = area_of(t % 2 ? static_cast<Shape &>(square) : static_cast<Shape &>(strip));
    out[4 * t + 1] = label_of(strip);
    out[4 * t + 2] = operations[t % 3](t % 8);
    out[4 * t + 3] = from_host(t);
}

int main() {
    int *out, got[4 * 32];
    CHECK(cudaMalloc(&out, sizeof got));
    CHECK(cudaMemset(out, 0x5a, sizeof got));
    Unary second = nullptr;
    CHECK(cudaMemcpyFromSymbol(&second, operations, sizeof second, sizeof second));
    dispatch<<<1, 32>>>(second, out);
    CHECK(cudaGetLastError());
    CHECK(cudaMemcpy(got, out, sizeof got, cudaMemcpyDeviceToHost));
    for (int t = 0; t < 32; t++) {
        int n = t % 8;
        const int want[4] = {t % 2 ? t * t : 2 * t, 700 + t,
                             t % 3 == 0   ? -n
                             : t % 3 == 1 ? n * n * n
                                          : paths(n),
                             t * t * t};
        for (int k = 0; k < 4; k++) EXPECT(4 * t + k, got[4 * t + k], want[k]);
    }
    puts("ok");
}
