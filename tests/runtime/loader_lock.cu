// A library may use the device while it is loaded and unloaded, and another thread may start the
// device meanwhile.
// RUN: cleavecc -shared -Xcompiler -fPIC %S/Inputs/works_while_loading.cu -o library.so
// RUN: cleavecc %s -o program
// RUN: timeout 60 ./program | FileCheck %s
// RUN: for delay in $(seq 0 2 100); do timeout 60 ./program $delay | FileCheck %s || exit; done
// RUN: for delay in $(seq 0 10 100); do CLEAVE_DEVICE=auto timeout 60 ./program $delay | FileCheck %s || exit; done
// CHECK: loading: 4194305
// CHECK-NEXT: unloading: 4194305
#include <cstdlib>
#include <dlfcn.h>
#include <thread>
#include <unistd.h>

int main(int count, char **arguments) {
    std::thread starter([=] {
        if (count > 1) usleep(atoi(arguments[1])), cudaFree(nullptr);
    });
    void *library = dlopen("./library.so", RTLD_NOW);
    const bool has_failed = !library || dlclose(library);
    starter.join();
    return has_failed;
}
