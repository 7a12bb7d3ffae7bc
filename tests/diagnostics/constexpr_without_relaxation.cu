// An unmarked constexpr function needs --expt-relaxed-constexpr. Constant expressions never do.
#include <algorithm>

constexpr int square(int x) { return x * x; }

__global__ void clamp(int *data) {
    constexpr int limit = square(3);
    data[0] = std::min(data[0], +limit); // ERROR: calls the host function
    data[1] = square(data[1]);           // ERROR: calls the host function 'square(int)'
}
// CHECK: help: --expt-relaxed-constexpr
