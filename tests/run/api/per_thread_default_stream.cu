// Under --default-stream per-thread, stream 0 does not wait for other streams.
// FLAGS: --default-stream per-thread
#include "../Inputs/host_checks.h"

__global__ void store(int *to, int value) { *to = value; }

int main() {
    int *value = on_device<int>();
    store<<<1, 1>>>(value, 1);
    wait_for_device();
    Gate gate(new_stream(cudaStreamDefault));
    store<<<1, 1>>>(value, 2);
    REQUIRE(read_back(value) == 2);
    gate.open();
    wait_for_device();
    puts("ok");
}
