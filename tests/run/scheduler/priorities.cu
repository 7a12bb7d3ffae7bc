// The blocks of an urgent stream start before those that an earlier launch has left.
// ENV: CLEAVE_THREADS=1
// CPU-ONLY: a GPU takes priorities as a hint
#include "../Inputs/host_checks.h"

__global__ void take_ticket(int *next, int *last) { atomicMax(last, atomicAdd(next, 1)); }

int main() {
    int least, greatest, *tickets = on_device<int>(3);
    OK(cudaDeviceGetStreamPriorityRange(&least, &greatest));
    cudaStream_t start = new_stream(), low = new_stream(cudaStreamNonBlocking, least),
                 high = new_stream(cudaStreamNonBlocking, greatest);
    cudaEvent_t go;
    OK(cudaEventCreate(&go));
    wait_for_device();
    Gate gate(start);
    OK(cudaEventRecord(go, start));
    OK(cudaStreamWaitEvent(low, go));
    OK(cudaStreamWaitEvent(high, go));
    const int blocks = 50000;
    take_ticket<<<blocks, 1, 0, low>>>(tickets, tickets + 1);
    take_ticket<<<blocks, 1, 0, high>>>(tickets, tickets + 2);
    gate.open();
    wait_for_device();
    REQUIRE(read_back(tickets + 1) == 2 * blocks - 1);
    REQUIRE(read_back(tickets + 2) < blocks + blocks / 10);
    puts("ok");
}
