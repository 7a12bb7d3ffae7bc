// Batches of copies, prefetches and discards.
// PROBES: batches that the reference forbids
#include "../Inputs/host_checks.h"

static cudaStream_t stream;

static void copies() {
    int *device = on_device<int>(3), *pinned = mapped<int>(3);
    wait_for_device();
    void *to[] = {device, device + 1, device + 2};
    const void *from[] = {pinned, pinned + 1, pinned + 2};
    size_t sizes[] = {4, 4, 4}, starts[] = {0, 2};
    cudaMemcpyAttributes orders[2] = {{cudaMemcpySrcAccessOrderStream}};
    RETURNS(cudaMemcpyBatchAsync(to, from, sizes, 3, orders, starts, 2, stream),
            cudaErrorInvalidValue);
    orders[1].srcAccessOrder = cudaMemcpySrcAccessOrderDuringApiCall;
    FAILS(cudaMemcpyBatchAsync(to, from, sizes, 2, orders, starts, 2, stream));
    FAILS(cudaMemcpyBatchAsync(to, from, sizes, 3, orders, starts + 1, 1, stream));
    FAILS(cudaMemcpyBatchAsync(to, from, sizes, 3, orders, starts, 2, cudaStreamLegacy));

    pinned[0] = 5, pinned[1] = 6, pinned[2] = 7;
    OK(cudaLaunchHostFunc(stream, [](void *) { usleep(20000); }, nullptr));
    OK(cudaMemcpyBatchAsync(to, from, sizes, 3, orders, starts, 2, stream));
    pinned[2] = -1;
    OK(cudaStreamSynchronize(stream));
    REQUIRE(read_back(device) == 5 && read_back(device + 1) == 6 && read_back(device + 2) == 7);
}

static void copies_in_three_dimensions() {
    int *from = mapped<int>(5 * 4 * 2), *to = mapped<int>(2 * 3 * 2);
    for (int i = 0; i < 5 * 4 * 2; i++) from[i] = i;
    cudaArray_t array;
    cudaChannelFormatDesc word = cudaCreateChannelDesc<int>();
    OK(cudaMalloc3DArray(&array, &word, {4, 4, 4}));
    cudaMemcpy3DBatchOp copy = {};
    copy.src.type = cudaMemcpyOperandTypePointer;
    copy.src.op.ptr = {from, 5, 4};
    copy.dst.type = cudaMemcpyOperandTypeArray;
    copy.dst.op.array = {array, {2, 1, 1}};
    copy.extent = {2, 3, 2};
    copy.srcAccessOrder = cudaMemcpySrcAccessOrderStream;
    OK(cudaMemcpy3DBatchAsync(1, &copy, 0, stream));
    copy.src = copy.dst;
    copy.dst.type = cudaMemcpyOperandTypePointer;
    copy.dst.op.ptr = {to, 1, 0};
    FAILS(cudaMemcpy3DBatchAsync(1, &copy, 0, stream));
    copy.dst.op.ptr.rowLength = 0;
    OK(cudaMemcpy3DBatchAsync(1, &copy, 0, stream));
    OK(cudaStreamSynchronize(stream));
    for (int i = 0; i < 2 * 3 * 2; i++) REQUIRE(to[i] == i / 6 * 20 + i / 2 % 3 * 5 + i % 2);
}

static int last_prefetch(void *memory) {
    int location;
    OK(cudaMemRangeGetAttribute(&location, 4, cudaMemRangeAttributeLastPrefetchLocation, memory,
                                8));
    return location;
}

static void prefetches_and_discards() {
    void *ranges[3];
    for (void *&range : ranges) OK(cudaMallocManaged(&range, 4096));
    size_t sizes[] = {4096, 4096, 4096}, starts[] = {0, 1};
    cudaMemLocation places[] = {{cudaMemLocationTypeHost}, {cudaMemLocationTypeDevice, 0}};
    OK(cudaMemPrefetchBatchAsync(ranges, sizes, 3, places, starts, 2, 0, stream));
    REQUIRE(last_prefetch(ranges[0]) == cudaCpuDeviceId && last_prefetch(ranges[2]) == 0);
    OK(cudaMemDiscardBatchAsync(ranges, sizes, 3, 0, stream));
    OK(cudaMemDiscardAndPrefetchBatchAsync(ranges, sizes, 3, places, starts, 1, 0, stream));
    REQUIRE(last_prefetch(ranges[2]) == cudaCpuDeviceId);
    ranges[1] = on_device<char>(4096);
    FAILS(cudaMemDiscardBatchAsync(ranges, sizes, 3, 0, stream));
    OK(cudaStreamSynchronize(stream));
}

int main() {
    stream = new_stream();
    copies();
    copies_in_three_dimensions();
    prefetches_and_discards();
    puts("ok");
}
