// Loads and stores with cache hints move exactly their bytes, and pointers know their space.
#include "Inputs/expect.h"
#include <cuda_pipeline.h>

template <class T> __global__ void copy_with_hints(T *to, const T *from) {
    to[0] = __ldg(from);
    __stwb(to + 1, __ldca(from + 1));
    __stcg(to + 2, __ldcg(from + 2));
    __stcs(to + 3, __ldcs(from + 3));
    __stwt(to + 4, __ldlu(from + 4));
    to[5] = __ldcv(from + 5);
}

template <class T> void copy() {
    const int bytes = 6 * sizeof(T);
    unsigned char *from = managed<unsigned char>(bytes), *to = managed<unsigned char>(bytes + 1);
    for (int i = 0; i < bytes; i++) from[i] = 255 - i, to[i] = 0;
    to[bytes] = 1;
    copy_with_hints<<<1, 1>>>((T *)to, (const T *)from);
    wait_for_kernels();
    EXPECT(memcmp(to, from, bytes), 0);
    EXPECT(to[bytes], 1);
}

__constant__ int constant = 7;

__device__ __noinline__ unsigned space_of(const void *pointer) {
    return __isGlobal(pointer) + 2 * __isShared(pointer) + 4 * __isConstant(pointer) +
           8 * __isLocal(pointer);
}

__global__ void spaces(int4 *global) {
    __shared__ int4 shared;
    int local = 0;
    EXPECT(space_of(global), 1u);
    EXPECT(space_of(&shared), 2u);
    EXPECT(space_of(&constant), 4u);
    EXPECT(space_of(&local), 8u);

    unsigned offset = __cvta_generic_to_shared(&shared.y);
    asm volatile("st.shared.u32 [%0], 42;" ::"r"(offset) : "memory");
    EXPECT(shared.y, 42);
    EXPECT(__cvta_shared_to_generic(opaque(offset)) == &shared.y, true);
    EXPECT(*(int *)__cvta_constant_to_generic(opaque(__cvta_generic_to_constant(&constant))), 7);

    const int bytes_to_zero = 4;
    __pipeline_memcpy_async(&shared, global, sizeof shared, bytes_to_zero);
    __pipeline_commit();
    __pipeline_wait_prior(0);
    EXPECT(shared.x + shared.y + shared.z + shared.w, 123);
}

int main() {
    copy<signed char>();
    copy<short>();
    copy<uchar4>();
    copy<float>();
    copy<double>();
    copy<float2>();
    copy<int4>();
    copy<double2>();
    int4 *global = managed<int4>(1);
    *global = {100, 20, 3, 4000};
    spaces<<<1, 1>>>(global);
    return finish();
}
