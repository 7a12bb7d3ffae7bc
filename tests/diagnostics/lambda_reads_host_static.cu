// A function's static variable lives on the host, and a lambda does not capture it.
template <class F> __global__ void call(F f) { f(); }

void store(int *out, int value) {
    static int last;
    last = value;
    call<<<1, 1>>>([=] __device__() { *out = last; }); // ERROR
}

template <class T> void in_template(T *out) {
    static T table[2];
    struct Reader {
        T *out;
        __device__ void operator()() const { *out = table[1]; } // ERROR: static variable of a host
    };
    call<<<1, 1>>>(Reader{out});
}

int main(int count, char **) {
    static const int computed = count;
    static const int constants[] = {1, 2};
    call<<<1, 1>>>([=] __device__() { printf("%d", constants[count]); });
    call<<<1, 1>>>([] __device__() { printf("%d", computed); }); // ERROR
    [] {
        static int calls;
        call<<<1, 1>>>([] __device__() { calls++; }); // ERROR
    }();
    in_template<int>(nullptr);
}
