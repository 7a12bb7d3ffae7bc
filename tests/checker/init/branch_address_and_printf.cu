// Each way in which an unwritten value can matter.
#include "../Inputs/buffers.h"

#include <cstdio>

__global__ void use(const int *in, int *out) {
    int flag = in[0]; // FAULT: decides a branch
    if (flag) out[0] = 1;
    int index = in[64]; // FAULT: forms an address
    out[1 + (index & 1)] = 2;
    int shown = in[128]; // FAULT: is used
    printf("%d\n", shown);
}

int main() {
    use<<<1, 1>>>(unwritten(129), zeroed(3));
    cudaDeviceSynchronize();
}
