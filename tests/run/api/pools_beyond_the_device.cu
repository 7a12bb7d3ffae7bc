// Pools of pinned and of managed memory.
// PROBES: calls that the reference forbids
#include "../Inputs/host_checks.h"
#include <initializer_list>

static cudaStream_t stream;
static cudaMemLocation device = {cudaMemLocationTypeDevice, 0}, host = {cudaMemLocationTypeHost},
                       node = {cudaMemLocationTypeHostNuma, 0}, nowhere = {cudaMemLocationTypeNone};

__global__ void twice(int *number) { *number *= 2; }

static void serves_both_sides(cudaMemPool_t pool, cudaMemoryType type) {
    for (int round = 1; round <= 3; round++) {
        int *number;
        OK(cudaMallocFromPoolAsync(&number, sizeof *number, pool, stream));
        OK(cudaStreamSynchronize(stream));
        cudaPointerAttributes found;
        OK(cudaPointerGetAttributes(&found, number));
        REQUIRE(found.type == type);
        *number = round;
        twice<<<1, 1, 0, stream>>>(number);
        OK(cudaStreamSynchronize(stream));
        REQUIRE(*number == 2 * round);
        OK(round == 1 ? cudaFree(number) : cudaFreeAsync(number, stream));
        // Device memory may not take its place.
        OK(cudaMallocAsync(&number, sizeof *number, stream));
        OK(cudaPointerGetAttributes(&found, number));
        REQUIRE(found.type == cudaMemoryTypeDevice);
        OK(cudaFreeAsync(number, stream));
    }
    unsigned long long used;
    OK(cudaStreamSynchronize(stream));
    OK(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrUsedMemCurrent, &used));
    REQUIRE(used == 0);
}

static cudaMemAccessFlags access_of(cudaMemPool_t pool, cudaMemLocation location) {
    cudaMemAccessFlags flags;
    OK(cudaMemPoolGetAccess(&flags, pool, &location));
    return flags;
}

int main() {
    stream = new_stream();
    cudaMemPool_t pool, found;
    cudaMemPoolProps properties = {cudaMemAllocationTypePinned};
    for (cudaMemLocation location : {host, node}) {
        properties.location = location;
        OK(cudaMemPoolCreate(&pool, &properties));
        REQUIRE(access_of(pool, location) == cudaMemAccessFlagsProtReadWrite);
        REQUIRE(access_of(pool, device) == cudaMemAccessFlagsProtNone);
        cudaMemAccessDesc grant = {device, cudaMemAccessFlagsProtReadWrite};
        OK(cudaMemPoolSetAccess(pool, &grant, 1));
        REQUIRE(access_of(pool, device) == cudaMemAccessFlagsProtReadWrite);
        serves_both_sides(pool, cudaMemoryTypeHost);

        FAILS(cudaDeviceSetMemPool(0, pool));
        RETURNS(cudaMemSetMemPool(&location, cudaMemAllocationTypeManaged, pool),
                cudaErrorInvalidValue);
        OK(cudaMemSetMemPool(&location, cudaMemAllocationTypePinned, pool));
        OK(cudaMemGetMemPool(&found, &location, cudaMemAllocationTypePinned));
        REQUIRE(found == pool);
        OK(cudaMemPoolDestroy(pool));
        OK(cudaMemGetMemPool(&found, &location, cudaMemAllocationTypePinned));
        OK(cudaMemGetDefaultMemPool(&pool, &location, cudaMemAllocationTypePinned));
        REQUIRE(found == pool);
        FAILS(cudaMemPoolDestroy(pool));
    }
    for (cudaMemLocation location : {nowhere, device}) {
        OK(cudaMemGetDefaultMemPool(&pool, &location, cudaMemAllocationTypeManaged));
        serves_both_sides(pool, cudaMemoryTypeManaged);
    }
    RETURNS(cudaMemGetDefaultMemPool(&pool, &nowhere, cudaMemAllocationTypePinned),
            cudaErrorInvalidValue);
    properties.location = {cudaMemLocationTypeHostNumaCurrent};
    RETURNS(cudaMemPoolCreate(&pool, &properties), cudaErrorInvalidValue);
    properties.location = host;
    properties.handleTypes = cudaMemHandleTypePosixFileDescriptor;
    RETURNS(cudaMemPoolCreate(&pool, &properties), cudaErrorInvalidValue);
    puts("ok");
}
