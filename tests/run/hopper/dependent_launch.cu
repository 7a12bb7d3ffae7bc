// A kernel that may start before the last has ended, and waits for it where it needs its results.
// FLAGS: -arch=sm_90
#include "../Inputs/expect.h"

__global__ void step(int *values, int round) {
    cudaGridDependencySynchronize();
    int *from = values + round % 2 * 256, *to = values + (round + 1) % 2 * 256;
    int index = blockIdx.x * blockDim.x + threadIdx.x;
    cudaTriggerProgrammaticLaunchCompletion();
    to[index] = from[255 - index] + 1;
}

void launch_steps(cudaStream_t stream, int *values) {
    cudaLaunchAttribute overlap{cudaLaunchAttributeProgrammaticStreamSerialization};
    overlap.val.programmaticStreamSerializationAllowed = 1;
    cudaLaunchConfig_t configuration{4, 64, 0, stream, &overlap, 1};
    for (int round = 0; round < 4; round++) {
        CHECK(cudaLaunchKernelEx(&configuration, step, values, round));
    }
}

int main() {
    int *values = managed<int>(512);
    for (int i = 0; i < 256; i++) values[i] = i;
    cudaStream_t stream;
    CHECK(cudaStreamCreate(&stream));
    launch_steps(stream, values);

    cudaGraph_t graph;
    cudaGraphExec_t executable;
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    launch_steps(stream, values);
    CHECK(cudaStreamEndCapture(stream, &graph));
    CHECK(cudaGraphInstantiate(&executable, graph));
    CHECK(cudaGraphLaunch(executable, stream));
    wait_for_kernels();
    for (int i = 0; i < 256; i++) EXPECT(values[i], i + 8);
    return finish();
}
