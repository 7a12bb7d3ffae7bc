// A call of host code that a pragma let pass fails the kernel that makes it, by name.
// RUN: cleavecc %s -o program && not ./program 2>&1 | FileCheck %s
int on_host() { return 1; }

#pragma nv_exec_check_disable
// CHECK: unchecked_host_call.cu:[[@LINE+1]]: {{.*}}no call of the host function 'on_host()'
template <class T> __host__ __device__ T pass_on() { return on_host(); }

__global__ void kernel() { pass_on<int>(); }

int main() {
    kernel<<<1, 1>>>();
    return cudaDeviceSynchronize() == cudaErrorAssert;
}
