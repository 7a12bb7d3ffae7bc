// What a kernel cannot ask of the runtime, even with -rdc.
// FLAGS: -rdc=true
// CHECK: cudaStreamTailLaunch
__global__ void parent(cudaGraphExec_t graph) {
    cudaDeviceSynchronize();   // ERROR: cannot call
    cudaGraphLaunch(graph, 0); // ERROR: launching a graph
}
