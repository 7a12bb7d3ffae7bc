// Libraries that each link the shim statically share one device, even under RTLD_LOCAL and after
// the one that started it is closed.
// RUN: cleavecc -shared -Xcompiler -fPIC -DFACTOR=2 %S/Inputs/library.cu -o first.so
// RUN: cleavecc -shared -Xcompiler -fPIC -DFACTOR=10 %S/Inputs/library.cu -o second.so
// RUN: c++ %s -ldl -o program && CLEAVE_STATS=1 ./program 2>&1 | FileCheck %s
#include <cstdio>
#include <dlfcn.h>

struct Library {
    void *handle;
    explicit Library(const char *path) : handle(dlopen(path, RTLD_NOW | RTLD_LOCAL)) {}
    ~Library() { dlclose(handle); }
    int *allocate(int value) { return ((int *(*)(int))dlsym(handle, "allocate"))(value); }
    void launch(int *device) { ((void (*)(int *))dlsym(handle, "launch"))(device); }
    int fetch(int *device) { return ((int (*)(int *))dlsym(handle, "fetch"))(device); }
};

int main() {
    int *device;
    {
        Library first("./first.so"), second("./second.so");
        device = second.allocate(3);
        first.launch(device);
        second.launch(device);
        // CHECK: 60
        fprintf(stderr, "%d\n", first.fetch(device));
        second.launch(device);
    }
    // Loaded again, its device variable starts afresh.
    Library second("./second.so");
    second.launch(device);
    // CHECK-NEXT: 6010
    fprintf(stderr, "%d\n", second.fetch(device));
    // CHECK-NEXT: capabilities:
    // CHECK-NEXT: launches: 4
    // CHECK-NOT: capabilities:
}
