// Linear, pitched, 3-D, pinned, registered and managed memory, and symbols.
// UNCHECKED: it makes bad copies and frees, to see their errors.
#include "../Inputs/host_checks.h"
#include <vector>

__constant__ int table[4] = {1, 2, 3, 4};
__managed__ int shared_with_host = 5;

__global__ void add(int *to, int amount) {
    to[threadIdx.x] += amount + table[3] * shared_with_host;
}

static cudaMemoryType type_of(const void *pointer) {
    cudaPointerAttributes attributes;
    OK(cudaPointerGetAttributes(&attributes, pointer));
    return attributes.type;
}

static void mistakes() {
    int host[8] = {}, *device = on_device<int>(8);
    void *memory;
    RETURNS(cudaMalloc(&memory, size_t(1) << 60), cudaErrorMemoryAllocation);
    RETURNS(cudaMemcpy(device + 1, host, sizeof host, cudaMemcpyHostToDevice),
            cudaErrorInvalidValue);
    RETURNS(cudaMemcpy(device, host, 4, cudaMemcpyKind(9)), cudaErrorInvalidMemcpyDirection);
    RETURNS(cudaMemcpy2D(device, 4, host, 8, 8, 2, cudaMemcpyDefault), cudaErrorInvalidPitchValue);
    RETURNS(cudaMemset(device, 0, 33), cudaErrorInvalidValue);
    RETURNS(cudaMemcpyToSymbol(table, host, 8, 12), cudaErrorInvalidValue);
    RETURNS(cudaMemcpyToSymbol(host, host, 4), cudaErrorInvalidSymbol);
    RETURNS(cudaFree(device + 1), cudaErrorInvalidValue);
    RETURNS(cudaFreeHost(device), cudaErrorInvalidValue);
    RETURNS(cudaHostUnregister(host), cudaErrorHostMemoryNotRegistered);
    OK(cudaMemcpy(nullptr, nullptr, 0, cudaMemcpyHostToDevice));
    OK(cudaFree(device));
    RETURNS(cudaFree(device), cudaErrorInvalidValue);
}

static void pitched() {
    char *rows, host[3][5] = {"abcd", "efgh", "ijkl"}, back[3][5] = {};
    size_t pitch;
    OK(cudaMallocPitch(&rows, &pitch, 5, 3));
    REQUIRE(pitch > 5);
    OK(cudaMemcpy2D(rows, pitch, host, 5, 5, 3, cudaMemcpyHostToDevice));
    OK(cudaMemset2D(rows + pitch + 1, pitch, '-', 2, 2));
    OK(cudaMemcpy2D(back, 5, rows, pitch, 5, 3, cudaMemcpyDeviceToHost));
    printf("%s %s %s\n", back[0], back[1], back[2]);
    // CHECK: abcd e--h i--l

    cudaPitchedPtr volume;
    OK(cudaMalloc3D(&volume, make_cudaExtent(4, 3, 3)));
    OK(cudaMemset3D(volume, '.', make_cudaExtent(4, 3, 3)));
    char source[] = "ABCDEFGH", whole[37] = {};
    cudaMemcpy3DParms in = {}, out = {};
    in.srcPtr = make_cudaPitchedPtr(source, 2, 2, 2);
    in.dstPtr = out.srcPtr = volume;
    in.dstPos = make_cudaPos(1, 1, 1);
    in.extent = make_cudaExtent(2, 2, 2);
    out.dstPtr = make_cudaPitchedPtr(whole, 4, 4, 3);
    out.extent = make_cudaExtent(4, 3, 3);
    in.kind = out.kind = cudaMemcpyDefault;
    OK(cudaMemcpy3D(&in));
    OK(cudaMemcpy3D(&out));
    puts(whole);
    // CHECK-NEXT: .................AB..CD......EF..GH.
}

static void host_memory() {
    std::vector<int> own(1024, 1);
    int *pinned = mapped<int>(), *alias;
    REQUIRE(type_of(pinned) == cudaMemoryTypeHost &&
            type_of(own.data()) == cudaMemoryTypeUnregistered);
    OK(cudaHostRegister(own.data(), 4096, cudaHostRegisterMapped));
    RETURNS(cudaHostRegister(own.data(), 4096, 0), cudaErrorHostMemoryAlreadyRegistered);
    OK(cudaHostGetDevicePointer(&alias, own.data(), 0));
    int factor = 10;
    OK(cudaMemcpyToSymbol(table, &factor, 4, 12));
    shared_with_host++;
    add<<<1, 1024>>>(alias, 3);
    wait_for_device();
    OK(cudaHostUnregister(own.data()));
    REQUIRE(own[0] == 64 && own[1023] == 64);
    OK(cudaMemcpyFromSymbol(&factor, shared_with_host, 4));
    REQUIRE(factor == 6 && type_of(&shared_with_host) == cudaMemoryTypeManaged);

    // An asynchronous copy takes pageable memory as it is at the call.
    cudaStream_t stream = new_stream();
    int *device = on_device<int>();
    wait_for_device();
    Gate gate(stream);
    OK(cudaMemcpyAsync(device, &factor, 4, cudaMemcpyHostToDevice, stream));
    factor = 0;
    gate.open();
    OK(cudaMemcpyAsync(&factor, device, 4, cudaMemcpyDeviceToHost, stream));
    REQUIRE(factor == 6 && type_of(device) == cudaMemoryTypeDevice);
}

static void advice() {
    const size_t size = 1 << 20;
    char *managed;
    int value;
    cudaMemLocation device = {cudaMemLocationTypeDevice, 0}, host = {cudaMemLocationTypeHost, 0};
    OK(cudaMallocManaged(&managed, 2 * size));
    OK(cudaMemAdvise(managed, size, cudaMemAdviseSetReadMostly, device));
    OK(cudaMemPrefetchAsync(managed, size, device, 0));
    OK(cudaMemRangeGetAttribute(&value, 4, cudaMemRangeAttributeReadMostly, managed, size));
    REQUIRE(value == 1);
    OK(cudaMemRangeGetAttribute(&value, 4, cudaMemRangeAttributeReadMostly, managed, 2 * size));
    REQUIRE(value == 0);
    OK(cudaMemRangeGetAttribute(&value, 4, cudaMemRangeAttributeLastPrefetchLocation, managed,
                                size));
    REQUIRE(value == 0);
    auto read = [&](cudaMemRangeAttribute attribute) {
        OK(cudaMemRangeGetAttribute(&value, 4, attribute, managed, size));
        return value;
    };
    REQUIRE(read(cudaMemRangeAttributeLastPrefetchLocationType) == cudaMemLocationTypeDevice);
    REQUIRE(read(cudaMemRangeAttributeLastPrefetchLocationId) == 0);
    REQUIRE(read(cudaMemRangeAttributePreferredLocationType) == cudaMemLocationTypeInvalid);
    OK(cudaMemAdvise(managed, size, cudaMemAdviseSetPreferredLocation, host));
    REQUIRE(read(cudaMemRangeAttributePreferredLocationType) == cudaMemLocationTypeHost);
    OK(cudaMemAdvise(managed, size, cudaMemAdviseSetPreferredLocation, device));
    REQUIRE(read(cudaMemRangeAttributePreferredLocationId) == 0);

    // Only a whole allocation can be attached, and not to the legacy stream alone.
    OK(cudaStreamAttachMemAsync(new_stream(), managed, 2 * size));
    RETURNS(cudaStreamAttachMemAsync(new_stream(), managed, size), cudaErrorInvalidValue);
    RETURNS(cudaStreamAttachMemAsync(0, managed, 0, cudaMemAttachSingle), cudaErrorInvalidValue);
}

int main() {
    mistakes();
    pitched();
    host_memory();
    advice();
    puts("ok");
}
