// A device runs no constructors for its variables, so one that does something is refused.
struct Empty {
    __device__ Empty() {}
    int value;
};
struct Busy {
    __host__ __device__ Busy() : value(7) {}
    int value;
};
int computed();

__device__ Empty empty[2];
__device__ Busy busy[2];           // ERROR: 'busy' needs a constant initializer
__constant__ int one = computed(); // ERROR: 'one' needs a constant initializer

__global__ void remember(int first) {
    static int kept = first; // ERROR: a static variable in device code needs a constant
    kept++;
}
