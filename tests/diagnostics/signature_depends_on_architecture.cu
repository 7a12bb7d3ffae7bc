// The launch would pass eight bytes to a kernel that reads sixteen.
struct Parameters {
    int *out;
#ifdef __CUDA_ARCH__
    int extra;
#endif
};

__global__ void use(Parameters) {} // ERROR: has parameters of another size or alignment
