// A kernel that may start early reads its input before it waits for the one that writes it.
// FLAGS: -gencode arch=compute_90a,code=sm_90a
#include "../../run/Inputs/hopper.h"
#include "../Inputs/buffers.h"

__global__ void produce(int *data) {
    cudaTriggerProgrammaticLaunchCompletion();
    data[0] = 1; // FAULT
    data[1] = 2;
}

__global__ void consume(int *data) {
    data[2] = data[0]; // FAULT
    cudaGridDependencySynchronize();
    data[3] = data[1];
}

int main() {
    int *data = zeroed(4);
    cudaLaunchAttribute overlap{cudaLaunchAttributeProgrammaticStreamSerialization};
    overlap.val.programmaticStreamSerializationAllowed = 1;
    cudaLaunchConfig_t configuration{1, 1, 0, 0, &overlap, 1};
    produce<<<1, 1>>>(data);
    cudaLaunchKernelEx(&configuration, consume, data);
    cudaDeviceSynchronize();
}
