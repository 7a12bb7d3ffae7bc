// A lambda is known by its place, whatever other lambdas only the host or only the device sees.
#include "Inputs/expect.h"

#ifdef __CUDA_ARCH__
#define ON_HOST(...)
#define ON_DEVICE(...) __VA_ARGS__
#else
#define ON_HOST(...) __VA_ARGS__
#define ON_DEVICE(...)
#endif

template <class F> __global__ void call(F f) { f(); }

template <class F> void launch_twice(F f) {
    ON_HOST([] { return 0; }());
    call<<<1, 1>>>([=] __device__ { f(), f(); });
}

inline void from_inline(int *out) {
    ON_DEVICE([] { return 0; }());
    call<<<1, 1>>>([=] __device__ { out[0] = 1; });
    call<<<1, 1>>>([=] __host__ __device__ { out[1] = 2; });
}

struct Object {
    int value, *out;
    void run() {
        ON_HOST([this] { return value; }());
        call<<<1, 1>>>([*this] __device__ { *out = value; });
    }
};

#define BOTH_ON_ONE_LINE(out)                                                                      \
    ON_HOST([] { return 0; }());                                                                   \
    call<<<1, 1>>>([=] __device__ { out[5] = 6; });                                                \
    call<<<1, 1>>>([=] __device__ { out[6] = 7; })

int main() {
    int *out = managed<int>(9);
    CHECK(cudaMemset(out, 0, 9 * sizeof(int)));
    from_inline(out);
    Object{3, out + 2}.run();
    ON_HOST([] { return 0; }());
    launch_twice([=] __device__ { out[3] += 2; });
    [&] {
        ON_HOST([] { return 0; }());
        int *fifth = out + 4;
        call<<<1, 1>>>([=] __device__ { *fifth = 5; });
    }();
    BOTH_ON_ONE_LINE(out);
    call<<<1, 1>>>([=] __device__ { out[7] = 8; });
    call<<<1, 1>>>([=] __device__ { out[8] = 9; });
    wait_for_kernels();
    for (int i = 0; i < 9; i++) EXPECT(out[i], i + 1);

    auto plain = [] {};
    auto device = [] __device__ { return 1; };
    const auto stated = [] __device__() -> int { return 1; };
    auto both = [] __host__ __device__(auto x) { return x; };
#define KIND(lambda)                                                                               \
    (__nv_is_extended_device_lambda_closure_type(decltype(lambda)) +                               \
     2 * __nv_is_extended_device_lambda_with_preserved_return_type(decltype(lambda)) +             \
     4 * __nv_is_extended_host_device_lambda_closure_type(decltype(lambda)))
    static_assert(KIND(plain) == 0 && KIND(out) == 0, "");
    static_assert(KIND(device) == 1 && KIND(stated) == 3 && KIND(both) == 4, "");
    return finish();
}
