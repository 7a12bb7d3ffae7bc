// An implicit constructor may run on the device, but not the written one that it calls.
struct Inner {
    Inner() : value(1) {}
    int value;
};
struct Outer { // ERROR: calls the host function 'Inner::Inner()'
    Inner inner;
};

__global__ void make(int *out) {
    Outer outer;
    *out = outer.inner.value;
}
// CHECK: note: 'Outer::Outer()' is called by the kernel 'make(int*)'
