// Legacy, blocking, non-blocking and per-thread streams, events, and many host threads.
// PROBES: what the runtime refuses
#include "../Inputs/host_checks.h"
#include <thread>
#include <vector>

__global__ void append_digit(int *number, int digit) { *number = *number * 10 + digit; }
__global__ void add_up(int *sum, int amount) { atomicAdd(sum, amount); }

static void implicit_order() {
    int *number = mapped<int>(2);
    cudaStream_t blocking = new_stream(cudaStreamDefault), independent = new_stream();
    Gate gate(blocking);
    append_digit<<<1, 1, 0, blocking>>>(number, 1);
    OK(cudaStreamDestroy(blocking));
    append_digit<<<1, 1>>>(number, 2);
    append_digit<<<1, 1, 0, cudaStreamPerThread>>>(number, 3);
    append_digit<<<1, 1, 0, independent>>>(number + 1, 9);
    OK(cudaStreamSynchronize(independent));
    REQUIRE(number[0] == 0 && number[1] == 9);
    RETURNS(cudaStreamQuery(cudaStreamLegacy), cudaErrorNotReady);
    gate.open();
    OK(cudaStreamSynchronize(cudaStreamPerThread));
    REQUIRE(*number == 123);

    int least, greatest, priority;
    unsigned flags;
    OK(cudaDeviceGetStreamPriorityRange(&least, &greatest));
    OK(cudaStreamGetPriority(new_stream(0, -1000), &priority));
    OK(cudaStreamGetFlags(independent, &flags));
    REQUIRE(priority == greatest && greatest < least && flags == cudaStreamNonBlocking);

    cudaStreamAttrValue hint = {}, kept = {};
    hint.syncPolicy = cudaSyncPolicyYield;
    OK(cudaStreamSetAttribute(independent, cudaLaunchAttributeSynchronizationPolicy, &hint));
    OK(cudaStreamGetAttribute(independent, cudaLaunchAttributeSynchronizationPolicy, &kept));
    REQUIRE(kept.syncPolicy == cudaSyncPolicyYield);
    RETURNS(cudaStreamSetAttribute(independent, cudaLaunchAttributeCooperative, &hint),
            cudaErrorInvalidValue);
    RETURNS(cudaStreamGetAttribute(independent, cudaLaunchAttributeCooperative, &kept),
            cudaErrorInvalidValue);
}

static void timing() {
    cudaEvent_t start, stop, untimed;
    float milliseconds;
    OK(cudaEventCreate(&start));
    OK(cudaEventCreate(&stop));
    OK(cudaEventCreateWithFlags(&untimed, cudaEventDisableTiming));
    OK(cudaEventQuery(start));
    RETURNS(cudaEventElapsedTime(&milliseconds, start, stop), cudaErrorInvalidResourceHandle);
    OK(cudaEventRecord(start));
    OK(cudaEventSynchronize(start));
    Gate gate(0);
    OK(cudaEventRecord(untimed));
    OK(cudaEventRecord(stop));
    REQUIRE(cudaEventQuery(stop) == cudaErrorNotReady);
    OK(cudaPeekAtLastError());
    RETURNS(cudaEventElapsedTime(&milliseconds, start, stop), cudaErrorNotReady);
    usleep(20000);
    gate.open();
    OK(cudaEventSynchronize(stop));
    OK(cudaEventElapsedTime(&milliseconds, start, stop));
    REQUIRE(milliseconds >= 19);
    RETURNS(cudaEventElapsedTime(&milliseconds, start, untimed), cudaErrorInvalidResourceHandle);
}

static void host_threads() {
    const int count = 8, rounds = 200;
    int *sum = on_device<int>();
    unsigned long long ids[count];
    std::vector<std::thread> threads;
    RETURNS(cudaDeviceSynchronize(), cudaSuccess);
    REQUIRE(cudaSetDevice(-1) == cudaErrorInvalidDevice);
    for (int thread = 0; thread < count; thread++)
        threads.emplace_back([=, &ids] {
            // The last error belongs to the thread that caused it.
            OK(cudaPeekAtLastError());
            OK(cudaStreamGetId(cudaStreamPerThread, &ids[thread]));
            for (int round = 0; round < rounds; round++) {
                int *own = on_device<int>();
                add_up<<<3, 32, 0, cudaStreamPerThread>>>(own, thread);
                add_up<<<1, 1, 0, cudaStreamPerThread>>>(sum, 1);
                REQUIRE(read_back(own) == 96 * thread);
                OK(cudaFree(own));
            }
        });
    for (std::thread &thread : threads) thread.join();
    RETURNS(cudaGetLastError(), cudaErrorInvalidDevice);
    REQUIRE(read_back(sum) == count * rounds && ids[0] != ids[1]);
}

int main() {
    // NVIDIA's runtime loads a kernel at its first launch, which waits for the device.
    append_digit<<<1, 1>>>(on_device<int>(), 0);
    implicit_order();
    timing();
    host_threads();
    puts("ok");
}
