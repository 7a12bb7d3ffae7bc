// The runtime refuses these, and the program does not look.
#include "../Inputs/buffers.h"

__constant__ int table[4];

int main() {
    int host[9] = {}, *data = zeroed(8);
    cudaMemcpy(data, host, sizeof host, cudaMemcpyHostToDevice); // FAULT: its end by 4 bytes
    cudaMemcpy(host, data + 4, 17, cudaMemcpyDeviceToHost);      // FAULT: its end by 1 byte
    cudaMemset(data, 0, 64);                                     // FAULT: of a 32-byte allocation
    cudaMemcpyToSymbol(table, host, 20);                         // FAULT: 16-byte variable
    cudaFree(data);
    cudaMemset(data, 0, 4); // FAULT: uses freed memory
    cudaDeviceSynchronize();
}
