// Thrust's radix sort, merge sort and reduction agree with the standard library's.
#include "Inputs/expect.h"
#include <algorithm>
#include <numeric>
#include <thrust/device_vector.h>
#include <thrust/sort.h>
#include <thrust/reduce.h>
#include <vector>

int main() {
    std::vector<int> want(20000);
    for (size_t i = 0; i < want.size(); i++) want[i] = int(i * 2654435761u % 100003) - 50000;
    thrust::device_vector<int> keys(want.begin(), want.end());
    auto matches_host = [&] {
        std::vector<int> got(want.size());
        thrust::copy(keys.begin(), keys.end(), got.begin());
        return got == want;
    };

    EXPECT(thrust::reduce(keys.begin(), keys.end(), 0LL),
           std::accumulate(want.begin(), want.end(), 0LL));

    thrust::sort(keys.begin(), keys.end());
    std::sort(want.begin(), want.end());
    EXPECT(matches_host(), true);

    auto by_last_digits = [] __host__ __device__(int a, int b) { return a % 100 < b % 100; };
    thrust::stable_sort(keys.begin(), keys.end(), by_last_digits);
    std::stable_sort(want.begin(), want.end(), by_last_digits);
    EXPECT(matches_host(), true);
    return finish();
}
