// PTX has no way to write it, and nvcc refuses it too.
struct Link {
    Link *next;
};
__device__ Link ring = {&ring}; // ERROR: leads back to its own address
__global__ void follow(Link **out) { *out = ring.next; }
