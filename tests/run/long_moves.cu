// A struct that is copied through a temporary becomes one move, from any memory to any other.
#include "Inputs/expect.h"
#include <cstring>

template <class Element, int LENGTH> struct Row {
    Element items[LENGTH];
};
template <class R> __device__ R saved;

template <class R> __device__ __noinline__ void save(const R *from) {
    R held = *from;
    saved<R> = held;
}

template <class R> __global__ void through_each_memory(R *rows) {
    __shared__ R near;
    R going_in = rows[0];
    near = going_in;
    __syncthreads();
    R coming_out = near;
    rows[1] = coming_out;
    save(opaque(rows + 1));
    R restored = saved<R>;
    rows[2] = restored;
}

template <class R, class Element> __global__ void slide(Element *items, int from, int to) {
    R held = *reinterpret_cast<R *>(items + from);
    *reinterpret_cast<R *>(items + to) = held;
}

template <class Element, int LENGTH> void compare() {
    using R = Row<Element, LENGTH>;
    Element *items = managed<Element>(3 * LENGTH), wanted[3 * LENGTH];
    auto reset = [&] {
        for (int at = 0; at < 3 * LENGTH; at++) wanted[at] = items[at] = Element(at % 101);
    };
    reset();
    through_each_memory<<<1, 1>>>(reinterpret_cast<R *>(items));
    wait_for_kernels();
    for (int at = 0; at < 3 * LENGTH; at++) EXPECT(items[at], wanted[at % LENGTH]);
    for (int to : {0, 2, 3, 4, LENGTH}) {
        reset();
        slide<R><<<1, 1>>>(items, 3, to);
        wait_for_kernels();
        memmove(wanted + to, wanted + 3, sizeof(R));
        EXPECT(memcmp(items, wanted, sizeof wanted), 0);
    }
}

typedef int Long __attribute__((vector_size(256), aligned(4)));
__global__ void exchange(Long *first, Long *second) {
    Long held = *first;
    *first = *second;
    *second = held;
}

int main() {
    compare<char, 64>(), compare<char, 65>(), compare<char, 131>(), compare<short, 100>();
    compare<int, 5>(), compare<int, 16>(), compare<int, 32>(), compare<int, 53>();
    compare<double, 40>();

    int *words = managed<int>(128);
    for (int at = 0; at < 128; at++) words[at] = at;
    exchange<<<1, 1>>>(reinterpret_cast<Long *>(words), reinterpret_cast<Long *>(words + 64));
    wait_for_kernels();
    for (int at = 0; at < 128; at++) EXPECT(words[at], at ^ 64);
    return finish();
}
