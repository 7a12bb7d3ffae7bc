// A kernel launches another.
__global__ void child() {}
__global__ void parent() {
    child<<<1, 1>>>(); // ERROR: dynamic parallelism
}
