// What device code may call without a qualifier, and the C++ library that it gets.
// FLAGS: --expt-relaxed-constexpr
#include "Inputs/expect.h"
#include <algorithm>
#include <array>
#include <cassert>
#include <cstring>
#include <limits>
#include <new>
#include <utility>

struct Part {
    __device__ Part() : value(5) {}
    __device__ Part(const Part &other) : value(other.value + 1) {}
    int value;
};
struct Implicit {
    Part part;
};
struct Defaulted {
    Defaulted() = default;
    Part part;
};
constexpr int primes[] = {2, 3, 5};
constexpr int cube(int x) { return x * x * x; }

__global__ void calls() {
    Implicit first, second = first;
    EXPECT(second.part.value + Defaulted().part.value, 11);
    auto add = [&](auto extra) { return [=] { return first.part.value + extra; }(); };
    EXPECT(add(2), 8);
    int total = 0;
    for (int term : {1, 2, opaque(3)}) total += std::move(term);
    EXPECT(total, 6);
    EXPECT(std::max(cube(opaque(2)), primes[opaque(2)]), 8);
    EXPECT((std::array<int, 2>{4, 9}[opaque(1)]), 9);
    EXPECT(std::numeric_limits<short>::max(), 32767);
    assert(total == 6);
}

__global__ void allocates() {
    Part *parts = new Part[3];
    new (&parts[1]) Part(parts[0]);
    int *words = static_cast<int *>(malloc(opaque(8)));
    memset(words, 1, opaque(8));
    memcpy(words, &parts[1], opaque(4));
    EXPECT(words[0], 6);
    EXPECT(words[1], 0x01010101);
    free(words);
    delete[] parts;
    EXPECT(opaque(new char[opaque(1ull << 40)]) == nullptr, true);
}

int main() {
    calls<<<1, 1>>>();
    allocates<<<2, 3>>>();
    return finish();
}
