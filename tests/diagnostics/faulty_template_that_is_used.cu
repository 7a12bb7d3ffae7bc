// An error in a device template's body counts once the template is used.
template <class T> __device__ T used(T x) {
    return x + undeclared; // ERROR: undeclared
}
__global__ void kernel(int *out) { *out = used(1); }
