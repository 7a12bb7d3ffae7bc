__device__ int bias = 20;
__device__ int biased(int x) { return x - bias; }
static __global__ void mark(int *slot) { *slot = biased(1); }
template <class T> __global__ void mark_as(T *slot) { *slot = biased(2); }

void mark_in_other_file(int *slots) {
    mark<<<1, 1>>>(slots);
    mark_as<<<1, 1>>>(slots + 1);
}

__global__ void defined_in_other_file(int *slot) { *slot = biased(3); }
template <class T> __global__ void instantiated_in_other_file(T *slot) { *slot = biased(4); }
template __global__ void instantiated_in_other_file(int *);
