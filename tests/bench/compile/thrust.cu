// A sort and a reduction with Thrust.
#include <cstdio>
#include <thrust/device_vector.h>
#include <thrust/reduce.h>
#include <thrust/sequence.h>
#include <thrust/sort.h>

int main() {
    thrust::device_vector<int> values(1000);
    thrust::sequence(values.begin(), values.end(), 1000, -1);
    thrust::sort(values.begin(), values.end());
    const int first = values[0];
    std::printf("%d %d\n", first, thrust::reduce(values.begin(), values.end()));
}
