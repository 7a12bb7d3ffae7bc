// A device has neither exceptions nor run-time type information.
struct Base {
    __device__ virtual ~Base() {}
};
struct Derived : Base {};

__global__ void fail(int code) {
    if (code) throw code; // ERROR: device code cannot throw
}
__global__ void identify(Base *base, bool *out) {
    *out = dynamic_cast<Derived *>(base); // ERROR: typeid or dynamic_cast
}
