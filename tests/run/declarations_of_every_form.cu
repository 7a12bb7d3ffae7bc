// Kernels and device variables in the less common places and spellings that C++ allows.
#include "Inputs/expect.h"
#include <type_traits>

template <class T> struct Box;
template <class T> int operator<<(const Box<T> &, int shift) { return 1 << shift; }
template <class T> struct Box {
    friend int operator<< <T>(const Box &, int);
    static __global__ void member(int *out) { *out = sizeof(T); }
};

class Secret {
    int value = 4;
    friend __global__ void peek(Secret, int *);
};
__global__ void peek(Secret secret, int *out) { *out = secret.value; }

template <class T> __global__ void special(T *out) { *out = 1; }
template <> __global__ void special<int>(int *out) { *out = 2; }

namespace inner {
struct Local {
    int value;
};
__global__ void qualified(Local, int *);
} // namespace inner
__global__ void inner::qualified(Local local, int *out) { *out = local.value; }

template <class T> __global__ typename std::enable_if<(sizeof(T) > 2)>::type sized(T, int *out) {
    *out = 7;
}
template <class T> __global__ auto sized(T, int *out) -> std::enable_if_t<sizeof(T) == 1> {
    *out = 8;
}
void __global__ late(int out[]) noexcept { *out = 9; }

struct __attribute__((packed)) Packed {
    char tag;
    long value;
};
__global__ void unaligned(char, Packed packed, int *out) { *out = packed.value; }

template <int N> __device__ int numbered = N;
template <class T> __managed__ T typed = 5;
inline __device__ int inlined = 30;
__device__ __managed__ int pair[2] = {100, 200};
__managed__ int *result;
__global__ void variables(int *out) { *out = numbered<4000> + typed<short> + inlined + pair[1]; }

__global__ void builtins(int *out) {
    const dim3 shape = blockDim;
    const unsigned *grid = &gridDim.x;
    *out = shape.y + 10 * grid[opaque(1)] + [] { return 100 * warpSize; }();
}

struct Base {
    __host__ __device__ virtual int id() { return 1; }
    virtual int only_on_host() { return getchar(); }
    __host__ __device__ virtual ~Base() {}
};
struct Middle : virtual Base {
    __host__ __device__ int id() override { return 2; }
};
struct Leaf : Middle {};
__global__ void virtual_base(int *out) {
    Base *object = opaque<Base *>(new Leaf);
    *out = object->id();
    delete object;
}

static int awaited() {
    wait_for_kernels();
    return *result;
}

int main() {
    int *out = result = managed<int>(1);
    EXPECT((Box<long>::member<<<1, 1>>>(out), awaited()), Box<long>() << 3);
    EXPECT((peek<<<1, 1>>>(Secret(), out), awaited()), 4);
    EXPECT((special<<<1, 1>>>(out), awaited()), 2);
    EXPECT((inner::qualified<<<1, 1>>>({5}, out), awaited()), 5);
    EXPECT((sized<<<1, 1>>>(1, out), awaited()), 7);
    EXPECT((sized<<<1, 1>>>('a', out), awaited()), 8);
    EXPECT((unaligned<<<1, 1>>>(0, {1, 6}, out), awaited()), 6);
    typed<short> += 1;
    EXPECT((variables<<<1, 1>>>(out), awaited()), 4236);
    EXPECT((builtins<<<dim3(1, 2), dim3(1, 3)>>>(out), awaited()), 3223);
    EXPECT((virtual_base<<<1, 1>>>(out), awaited()), 2);
    void *arguments[] = {&result};
    CHECK(cudaLaunchKernel((void *)late, 1, 1, arguments));
    EXPECT(awaited(), 9);
    return finish();
}
