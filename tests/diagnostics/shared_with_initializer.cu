// Nothing would ever store this value.
__global__ void count(int *out) {
    __shared__ int total = 0; // ERROR: a __shared__ variable cannot have an initializer
    *out = total;
}
