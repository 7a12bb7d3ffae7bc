// What the runtime's reference promises of calls that programs seldom make.
// PROBES: calls that the reference forbids
#include "../Inputs/host_checks.h"
#include <cstring>
#include <string>

__global__ void store(int *to, int value) { *to = value; }
__global__ void copy(int *to, const int *from) { *to = *from; }
__global__ void fetch(int *to, cudaTextureObject_t texture) { *to = tex1D<int>(texture, 9); }

static void delay(cudaStream_t stream) {
    OK(cudaLaunchHostFunc(stream, [](void *) { usleep(20000); }, nullptr));
}

static void a_bus_id_has_three_forms() {
    char whole[16];
    OK(cudaDeviceGetPCIBusId(whole, sizeof whole, 0));
    std::string id = whole;
    for (auto form : {id, id.substr(0, id.find('.')), id.substr(id.find(':') + 1)}) {
        int device = -1;
        OK(cudaDeviceGetByPCIBusId(&device, form.c_str()));
        REQUIRE(device == 0);
    }
}

static void a_peer_copy_is_ordered_against_every_stream() {
    int *numbers = on_device<int>(3);
    cudaStream_t before = new_stream(), after = new_stream();
    wait_for_device();
    delay(before);
    store<<<1, 1, 0, before>>>(numbers, 7);
    OK(cudaMemcpyPeer(numbers + 1, 0, numbers, 0, sizeof(int)));
    copy<<<1, 1, 0, after>>>(numbers + 2, numbers + 1);
    wait_for_device();
    REQUIRE(read_back(numbers + 2) == 7);
}

static void rows_stay_within_their_pitch() {
    char *device = on_device<char>(256);
    cudaMemcpy3DParms rows = {};
    rows.srcPtr = {device, 16, 16, 2};
    rows.dstPtr = {device + 128, 16, 16, 2};
    rows.kind = cudaMemcpyDefault;
    rows.extent = {8, 2, 2};
    rows.dstPos = {8, 0, 0};
    OK(cudaMemcpy3D(&rows));
    rows.dstPos = {9, 0, 0};
    FAILS(cudaMemcpy3D(&rows));
    rows.dstPos = {0, 1, 0};
    FAILS(cudaMemcpy3D(&rows));
    char host[8];
    FAILS(cudaMemcpy2D(device, 8, host, size_t(1) << 31, 8, 2, cudaMemcpyDefault));
}

static void advice_is_about_pages() {
    char *memory;
    OK(cudaMallocManaged(&memory, 3 * 4096));
    auto ask = [&](cudaMemRangeAttribute attribute, size_t offset, size_t size) {
        int value;
        OK(cudaMemRangeGetAttribute(&value, 4, attribute, memory + offset, size));
        return value;
    };
    cudaMemLocation node = {cudaMemLocationTypeHostNuma, 0};
    OK(cudaMemAdvise(memory + 4095, 2, cudaMemAdviseSetReadMostly, node));
    REQUIRE(ask(cudaMemRangeAttributeReadMostly, 0, 8192) == 1);
    REQUIRE(ask(cudaMemRangeAttributeReadMostly, 0, 8193) == 0);
    OK(cudaMemAdvise(memory, 4096, cudaMemAdviseSetPreferredLocation, node));
    REQUIRE(ask(cudaMemRangeAttributePreferredLocationType, 0, 8) == cudaMemLocationTypeHostNuma);
    REQUIRE(ask(cudaMemRangeAttributePreferredLocationId, 0, 8) == 0);
    REQUIRE(ask(cudaMemRangeAttributePreferredLocation, 0, 8) == cudaCpuDeviceId);
    FAILS(cudaMemAdvise(memory, 4096, cudaMemAdviseSetAccessedBy, node));
    node.id = 100000;
    FAILS(cudaMemAdvise(memory, 4096, cudaMemAdviseSetPreferredLocation, node));
}

static void a_function_outranks_its_kernel() {
    const auto carveout = cudaFuncAttributePreferredSharedMemoryCarveout;
    const auto policy = cudaFuncAttributeClusterSchedulingPolicyPreference;
    cudaKernel_t kernel;
    cudaFuncAttributes found;
    OK(cudaGetKernel(&kernel, copy));
    OK(cudaFuncSetAttribute(copy, carveout, 50));
    OK(cudaKernelSetAttributeForDevice(kernel, carveout, 25, 0));
    OK(cudaKernelSetAttributeForDevice(kernel, policy, cudaClusterSchedulingPolicySpread, 0));
    OK(cudaFuncGetAttributes(&found, copy));
    REQUIRE(found.preferredShmemCarveout == 50);
    REQUIRE(found.clusterSchedulingPolicyPreference == cudaClusterSchedulingPolicySpread);
}

static void a_launch_has_known_attributes_and_untimed_events() {
    int *number = on_device<int>();
    cudaLaunchAttribute attribute = {cudaLaunchAttributeIgnore};
    cudaLaunchConfig_t launch = {1, 1, 0, 0, &attribute, 1};
    OK(cudaLaunchKernelEx(&launch, store, number, 1));
    attribute.id = cudaLaunchAttributeID(99);
    FAILS(cudaLaunchKernelEx(&launch, store, number, 2));
    attribute.id = cudaLaunchAttributeLaunchCompletionEvent;
    OK(cudaEventCreate(&attribute.val.launchCompletionEvent.event));
    FAILS(cudaLaunchKernelEx(&launch, store, number, 3));
    REQUIRE(read_back(number) == 1);
}

static void arrays_have_the_reported_limits() {
    cudaDeviceProp device;
    OK(cudaGetDeviceProperties(&device, 0));
    cudaArray_t array;
    cudaMipmappedArray_t mipmap;
    cudaChannelFormatDesc word = cudaCreateChannelDesc<int>();
    cudaExtent deep = {1, 1, size_t(device.maxTexture3DAlt[2])};
    OK(cudaMalloc3DArray(&array, &word, deep));
    FAILS(cudaMalloc3DArray(&array, &word, deep, cudaArraySurfaceLoadStore));
    FAILS(cudaMallocArray(&array, &word, device.maxSurface1D + 1, 0, cudaArraySurfaceLoadStore));
    FAILS(cudaMallocMipmappedArray(&mipmap, &word, {device.maxTexture1DMipmap + 1u, 0, 0}, 1));
}

static void textures_take_their_description_at_its_word() {
    cudaChannelFormatDesc word = cudaCreateChannelDesc<int>();
    cudaResourceDesc resource = {cudaResourceTypeArray};
    int texels[4] = {}, *found = on_device<int>(), border = -12345678;
    OK(cudaMallocArray(&resource.res.array.array, &word, 4));
    OK(cudaMemcpy2DToArray(resource.res.array.array, 0, 0, texels, 16, 16, 1, cudaMemcpyDefault));
    cudaTextureDesc sampling = {{cudaAddressModeBorder}};
    memcpy(sampling.borderColor, &border, sizeof border);
    cudaResourceViewDesc view = {cudaResViewFormatSignedInt1, 4};
    cudaTextureObject_t texture;
    OK(cudaCreateTextureObject(&texture, &resource, &sampling, &view));
    fetch<<<1, 1>>>(found, texture);
    REQUIRE(read_back(found) == border);
    view.width = 2;
    FAILS(cudaCreateTextureObject(&texture, &resource, &sampling, &view));
    sampling.seamlessCubemap = 1;
    FAILS(cudaCreateTextureObject(&texture, &resource, &sampling, nullptr));
}

static void plain_transfers_wait_on_request() {
    int *numbers = on_device<int>(2);
    OK(cudaSetDeviceFlags(cudaDeviceSyncMemops));
    delay(0);
    OK(cudaMemset(numbers, 1, sizeof(int)));
    OK(cudaStreamQuery(0));
    delay(0);
    OK(cudaMemcpy(numbers + 1, numbers, sizeof(int), cudaMemcpyDeviceToDevice));
    OK(cudaStreamQuery(0));
}

int main() {
    a_bus_id_has_three_forms();
    a_peer_copy_is_ordered_against_every_stream();
    rows_stay_within_their_pitch();
    advice_is_about_pages();
    a_function_outranks_its_kernel();
    a_launch_has_known_attributes_and_untimed_events();
    arrays_have_the_reported_limits();
    textures_take_their_description_at_its_word();
    plain_transfers_wait_on_request();
    puts("ok");
}
