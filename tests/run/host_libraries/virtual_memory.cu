// Mapped memory: an array across two mappings, two views of the same pages, and a library on them.
// FLAGS: -lcuda -lcublas
// PROBES: what the runtime refuses
#include <cublas_v2.h>
#include <cuda.h>
#include <unistd.h>

#include "Inputs/require.h"

__global__ void number(float *values) { values[threadIdx.x] = threadIdx.x; }

int main() {
    SUCCEEDS(cudaFree(nullptr));
    CUmemAllocationProp properties = {CU_MEM_ALLOCATION_TYPE_PINNED,
                                      CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR,
                                      {CU_MEM_LOCATION_TYPE_DEVICE, 0}};
    CUmemAccessDesc access = {properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    CUmemGenericAllocationHandle handles[3], retained;
    CUdeviceptr start;
    size_t size;
    int descriptor;
    SUCCEEDS(cuMemGetAllocationGranularity(&size, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM));
    REQUIRE(cuMemCreate(handles, size + 1, &properties, 0) == CUDA_ERROR_INVALID_VALUE);
    SUCCEEDS(cuMemCreate(handles, size, &properties, 0));
    SUCCEEDS(cuMemCreate(handles + 1, size, &properties, 0));
    SUCCEEDS(
        cuMemExportToShareableHandle(&descriptor, handles[1], properties.requestedHandleTypes, 0));
    SUCCEEDS(cuMemImportFromShareableHandle(handles + 2, (void *)long(descriptor),
                                            properties.requestedHandleTypes));
    close(descriptor);

    SUCCEEDS(cuMemAddressReserve(&start, 3 * size, 0, 0, 0));
    for (int i = 0; i < 3; i++) SUCCEEDS(cuMemMap(start + i * size, size, 0, handles[i], 0));
    REQUIRE(cuMemMap(start, size, 0, handles[1], 0) != CUDA_SUCCESS);
    for (auto handle : handles) SUCCEEDS(cuMemRelease(handle));
    SUCCEEDS(cuMemSetAccess(start, 3 * size, &access, 1));
    unsigned long long flags;
    REQUIRE(cuMemGetAccess(&flags, &access.location, start + size) == 0 && flags == access.flags);
    REQUIRE(cuMemRetainAllocationHandle(&retained, (void *)(start + 8)) == 0 &&
            retained == handles[0]);
    SUCCEEDS(cuMemRelease(retained));

    float *across = (float *)(start + size) - 32, sum, mirrored;
    cublasHandle_t blas;
    number<<<1, 64>>>(across);
    SUCCEEDS(cublasCreate(&blas));
    REQUIRE(cublasSasum(blas, 64, across, 1, &sum) == 0 && sum == 63 * 32);
    REQUIRE(cuMemcpyDtoH(&mirrored, start + 2 * size + 4, 4) == 0 && mirrored == 33);
    cublasDestroy(blas);

    REQUIRE(cuMemAddressFree(start, 3 * size) != CUDA_SUCCESS);
    SUCCEEDS(cuMemUnmap(start, 3 * size));
    SUCCEEDS(cuMemAddressFree(start, 3 * size));
    puts("ok");
}
