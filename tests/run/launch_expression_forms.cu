// A launch is an ordinary call expression: any callee form, implicit conversions, defaults and nesting work.
#include "Inputs/integer_checks.h"
#define LAUNCH(kernel, threads, ...) kernel<<<1, threads>>>(__VA_ARGS__)
#define CONFIG <<<1, 3>>>

__global__ void store(int *slot, double value = 7, const int *extra = nullptr) {
    if (threadIdx.x + threadIdx.y == 0)
        *slot = (int)value * 100 + blockDim.x * blockDim.y + (extra ? *extra : 0);
}
template <class T, int A, int B> __global__ void product(T *slot) { *slot = A * B; }
template <class T> __global__ void deduce(int *slot, T) { *slot = sizeof(T); }
using Kernel = void (*)(int *, double, const int *);
struct Holder {
    Kernel kernel;
};
static Kernel pick() { return store; }
template <class K, class... A> void forward_to(K kernel, A... a) { return kernel<<<1, 5>>>(a...); }
static int launch_inside(int *slot) {
    store<<<1, 11>>>(slot, 1);
    return 2;
}

int main() {
    int *out, got[14], evaluations = 0;
    CHECK(cudaMalloc(&out, sizeof got));
    CHECK(cudaMemset(out, 0x5a, sizeof got));
    Kernel table[] = {nullptr, store};
    Holder holder{store}, *held = &holder;
    LAUNCH(store, 2, out, 1, NULL);
    ::store CONFIG(out + 1);
    LAUNCH((product<int, 6, 7>), 1, out + 2);
    product<int, (3 > 2), 9><<<1, 1>>>(out + 3);
    deduce<<<1, 1>>>(out + 4, (short)1);
    table[1]<<<1, 4>>>(out + 5, 2.5f, 0);
    held->kernel<<<1, 6>>>(out + 6, 3, out + 2);
    (*pick())<<<1, ++evaluations>>>(out + 7, 4, {});
    forward_to(store, out + 8, 5.0, out + 3);
    store<<<1, 12>>>(out + 10, launch_inside(out + 9));
    if (evaluations != 1)
        store<<<1, 1>>>(out + 11, 9);
    else
        store<<<1, {2, 4}>>>(out + 11, 6);
    store<<<1, 1>>>(out + 12, 8), store<<<dim3(1, 1), 2, 0, 0>>>(out + 13, 9);
    CHECK(cudaGetLastError());
    CHECK(cudaMemcpy(got, out, sizeof got, cudaMemcpyDeviceToHost));
    const int want[14] = {102, 703, 42, 9, 2, 204, 348, 401, 514, 111, 212, 608, 801, 902};
    for (int i = 0; i < 14; i++) EXPECT(i, got[i], want[i]);
    puts("ok");
}
