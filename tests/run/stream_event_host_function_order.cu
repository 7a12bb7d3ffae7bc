// Copies, kernels and host functions run in stream order, and an event orders work across two streams.
#include <chrono>
#include <thread>

#include "Inputs/integer_checks.h"

const int n = 64;
struct Job {
    int *input, *output;
    long long sum;
};

__global__ void affine(int *data, int scale, int offset) {
    data[threadIdx.x] = data[threadIdx.x] * scale + offset;
}

static void CUDART_CB produce(void *user) {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    for (int i = 0; i < n; i++) static_cast<Job *>(user)->input[i] = i;
}
static void CUDART_CB consume(void *user) {
    Job *job = static_cast<Job *>(user);
    for (int i = 0; i < n; i++) job->sum += job->output[i];
}

int main() {
    Job job{};
    int *data;
    cudaStream_t first, second;
    cudaEvent_t ready;
    CHECK(cudaMalloc(&data, n * sizeof(int)));
    CHECK(cudaMallocHost(&job.input, n * sizeof(int)));
    CHECK(cudaMallocHost(&job.output, n * sizeof(int)));
    for (int i = 0; i < n; i++) job.input[i] = job.output[i] = -1000;
    CHECK(cudaStreamCreateWithFlags(&first, cudaStreamNonBlocking));
    CHECK(cudaStreamCreateWithFlags(&second, cudaStreamNonBlocking));
    CHECK(cudaEventCreateWithFlags(&ready, cudaEventDisableTiming));
    // Waiting on an event that was never recorded does not block.
    CHECK(cudaStreamWaitEvent(first, ready, 0));
    CHECK(cudaLaunchHostFunc(first, produce, &job));
    CHECK(cudaMemcpyAsync(data, job.input, n * sizeof(int), cudaMemcpyHostToDevice, first));
    affine<<<1, n, 0, first>>>(data, 3, 1);
    CHECK(cudaEventRecord(ready, first));
    CHECK(cudaStreamWaitEvent(second, ready, 0));
    // The wait above keeps the earlier recording although the event is recorded again and destroyed.
    CHECK(cudaEventRecord(ready, second));
    CHECK(cudaEventDestroy(ready));
    affine<<<1, n, 0, second>>>(data, 2, 5);
    CHECK(cudaMemcpyAsync(job.output, data, n * sizeof(int), cudaMemcpyDeviceToHost, second));
    CHECK(cudaLaunchHostFunc(second, consume, &job));
    CHECK(cudaGetLastError());
    CHECK(cudaStreamSynchronize(second));
    CHECK(cudaStreamQuery(second));
    for (int i = 0; i < n; i++) EXPECT(i, job.output[i], 6 * i + 7);
    EXPECT(0, job.sum, 6 * (n * (n - 1) / 2) + 7 * n);
    puts("ok");
}
