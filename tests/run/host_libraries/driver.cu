// The driver API: contexts, modules, launches, copies, graphs and textures, beside the runtime.
// FLAGS: -lcuda
// PROBES: what the runtime refuses
#include <cstring>
#include <initializer_list>
#include <thread>

#include <cuda.h>

#include "Inputs/add.h"
#include "Inputs/require.h"

__global__ void twice(int *value) { *value *= 2; }
__global__ void sample(cudaTextureObject_t texture, float *out) {
    *out = tex2D<float>(texture, 1.5f, 1.5f);
}

CUcontext current() {
    CUcontext context;
    SUCCEEDS(cuCtxGetCurrent(&context));
    return context;
}

int at(CUdeviceptr address) {
    int value;
    SUCCEEDS(cuMemcpyDtoH(&value, address, sizeof value));
    return value;
}

void start() {
    int count, major;
    const char *name;
    CUdeviceptr memory;
    REQUIRE(cuDeviceGetCount(&count) == CUDA_ERROR_NOT_INITIALIZED);
    SUCCEEDS(cuInit(0));
    REQUIRE(cuDeviceGetCount(&count) == 0 && count > 0);
    REQUIRE(cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 0) == 0 &&
            major >= 8);
    REQUIRE(cuMemAlloc(&memory, 4) == CUDA_ERROR_INVALID_CONTEXT && !current());
    REQUIRE(cuGetErrorName(CUDA_ERROR_INVALID_CONTEXT, &name) == 0 &&
            !strcmp(name, "CUDA_ERROR_INVALID_CONTEXT"));
    REQUIRE(cuGetErrorString(CUresult(12345), &name) == CUDA_ERROR_INVALID_VALUE && !name);
}

void contexts() {
    CUcontext primary, own, popped, owner;
    CUdeviceptr owned, base;
    int *shared;
    SUCCEEDS(cudaMalloc(&shared, 8));
    SUCCEEDS(cuDevicePrimaryCtxRetain(&primary, 0));
    REQUIRE(current() == primary);
    std::thread([] { REQUIRE(!current()); }).join();

    SUCCEEDS(cuCtxCreate(&own, nullptr, 0, 0));
    REQUIRE(current() == own && own != primary);
    SUCCEEDS(cuMemAlloc(&owned, 64));
    REQUIRE(cuPointerGetAttribute(&owner, CU_POINTER_ATTRIBUTE_CONTEXT, owned + 8) == 0 &&
            owner == own);
    REQUIRE(cuCtxPopCurrent(&popped) == 0 && popped == own && current() == primary);
    SUCCEEDS(cuCtxPushCurrent(own));
    SUCCEEDS(cuCtxDestroy(own));
    REQUIRE(current() == primary && cuMemGetAddressRange(&base, nullptr, owned) != CUDA_SUCCESS);

    // The runtime still holds the primary context, and the driver's errors are not its own.
    SUCCEEDS(cuDevicePrimaryCtxRelease(0));
    REQUIRE(cuMemGetAddressRange(&base, nullptr, CUdeviceptr(shared + 1)) == 0 &&
            base == CUdeviceptr(shared));
    SUCCEEDS(cudaGetLastError());
    SUCCEEDS(cuMemFree(base));
}

void modules(CUdeviceptr values) {
    CUmodule module;
    CUfunction add, other;
    CUdeviceptr bias;
    unsigned count;
    int amount = 5, grid, block;
    SUCCEEDS(cuModuleLoadData(&module, add_ptx));
    REQUIRE(cuModuleGetFunction(&add, module, "absent") == CUDA_ERROR_NOT_FOUND);
    REQUIRE(cuModuleGetFunctionCount(&count, module) == 0 && count == 2);
    SUCCEEDS(cuModuleGetFunction(&add, module, "add"));
    SUCCEEDS(cuMemsetD32(values, 1, 8));

    void *arguments[] = {&values, &amount};
    SUCCEEDS(cuLaunchKernel(add, 1, 1, 1, 8, 1, 1, 0, nullptr, arguments, nullptr));
    REQUIRE(at(values + 28) == 106);
    REQUIRE(cuLaunchKernel(add, 1, 1, 1, 2000, 1, 1, 0, nullptr, arguments, nullptr) ==
            CUDA_ERROR_INVALID_VALUE);
    SUCCEEDS(cuModuleGetGlobal(&bias, nullptr, module, "bias"));
    SUCCEEDS(cuMemsetD8(bias, 0, 4));
    struct {
        CUdeviceptr values;
        int amount;
    } buffer = {values, 4};
    size_t size = 12;
    void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &buffer, CU_LAUNCH_PARAM_BUFFER_SIZE, &size,
                     CU_LAUNCH_PARAM_END};
    SUCCEEDS(cuLaunchKernel(add, 1, 1, 1, 8, 1, 1, 0, nullptr, nullptr, extra));
    REQUIRE(at(values) == 110);
    REQUIRE(cuOccupancyMaxPotentialBlockSize(&grid, &block, add, nullptr, 0, 256) == 0 &&
            block == 256 && grid > 0);

    // The runtime's kernels and streams serve the driver too.
    cudaStream_t stream;
    SUCCEEDS(cudaStreamCreate(&stream));
    SUCCEEDS(cudaGetFuncBySymbol(&other, (void *)twice));
    CUlaunchConfig configuration = {1, 1, 1, 1, 1, 1, 0, stream};
    SUCCEEDS(cuLaunchKernelEx(&configuration, other, arguments, nullptr));
    REQUIRE(cuStreamSynchronize(stream) == 0 && at(values) == 220);

    CUgraph graph;
    CUgraphNode kernel, copy;
    CUgraphExec executable;
    CUDA_KERNEL_NODE_PARAMS launch = {add, 1, 1, 1, 1, 1, 1, 0, arguments}, found;
    CUDA_MEMCPY3D transfer = {}, read_back;
    transfer.srcMemoryType = transfer.dstMemoryType = CU_MEMORYTYPE_DEVICE;
    transfer.srcDevice = transfer.dstDevice = values;
    transfer.dstXInBytes = transfer.WidthInBytes = 4, transfer.dstPitch = 32,
    transfer.Height = transfer.Depth = 1;
    SUCCEEDS(cuGraphCreate(&graph, 0));
    SUCCEEDS(cuGraphAddKernelNode(&kernel, graph, nullptr, 0, &launch));
    SUCCEEDS(cuGraphAddMemcpyNode(&copy, graph, &kernel, 1, &transfer, current()));
    REQUIRE(cuGraphKernelNodeGetParams(kernel, &found) == 0 && found.func == add);
    REQUIRE(cuGraphMemcpyNodeGetParams(copy, &read_back) == 0 && read_back.dstXInBytes == 4);
    SUCCEEDS(cuGraphInstantiate(&executable, graph, 0));
    REQUIRE(cuGraphLaunch(executable, stream) == 0 && at(values + 4) == 225);
    cuGraphExecDestroy(executable), cuGraphDestroy(graph), cuStreamDestroy(stream);
    SUCCEEDS(cuModuleUnload(module));

    char log[200] = "";
    CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    void *settings[] = {log, (void *)sizeof log};
    const char *broken = ".version 7.0\n.target sm_70\n.address_size 64\n.entry (";
    REQUIRE(cuModuleLoadDataEx(&module, broken, 2, options, settings) == CUDA_ERROR_INVALID_PTX &&
            *log);
}

void textures(CUdeviceptr out) {
    CUarray array;
    CUtexObject texture;
    CUDA_ARRAY_DESCRIPTOR shape = {2, 2, CU_AD_FORMAT_UNSIGNED_INT8, 1}, found;
    unsigned char texels[] = {0, 0, 9, 0, 51, 9};
    CUDA_MEMCPY2D copy = {};
    SUCCEEDS(cuArrayCreate(&array, &shape));
    REQUIRE(cuArrayGetDescriptor(&found, array) == 0 && found.Format == shape.Format &&
            found.Height == 2);
    copy.srcMemoryType = CU_MEMORYTYPE_HOST, copy.srcHost = texels, copy.srcPitch = 3;
    copy.dstMemoryType = CU_MEMORYTYPE_ARRAY, copy.dstArray = array,
    copy.WidthInBytes = copy.Height = 2;
    SUCCEEDS(cuMemcpy2D(&copy));
    CUDA_RESOURCE_DESC resource = {CU_RESOURCE_TYPE_ARRAY};
    CUDA_TEXTURE_DESC sampling = {};
    resource.res.array.hArray = array;
    SUCCEEDS(cuTexObjectCreate(&texture, &resource, &sampling, nullptr));
    sample<<<1, 1>>>(texture, (float *)out);
    float value;
    REQUIRE(cuMemcpyDtoH(&value, out, 4) == 0 && fabs(value - 0.2) < 1e-4);
    cuTexObjectDestroy(texture), cuArrayDestroy(array);
}

void entry_points() {
    void *old, *latest, *through_runtime;
    CUdriverProcAddressQueryResult result;
    SUCCEEDS(cuGetProcAddress("cuCtxSynchronize", &old, 12000, 0, &result));
    SUCCEEDS(cuGetProcAddress("cuCtxSynchronize", &latest, 13000, 0, &result));
    REQUIRE(old != latest && ((CUresult (*)())old)() == 0 &&
            ((CUresult (*)(CUcontext))latest)(current()) == 0);
    cuGetProcAddress("cuNoSuchFunction", &latest, 13000, 0, &result);
    REQUIRE(!latest && result == CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND);
    SUCCEEDS(cudaGetDriverEntryPointByVersion("cuCtxGetCurrent", &through_runtime, 13000,
                                              cudaEnableDefault));
    CUcontext context;
    REQUIRE(((CUresult (*)(CUcontext *))through_runtime)(&context) == 0 && context == current());
}

// A library belongs to no context, and so outlasts a reset.
void libraries() {
    cudaLibrary_t library;
    cudaKernel_t add;
    SUCCEEDS(cudaLibraryLoadData(&library, add_ptx, nullptr, nullptr, 0, nullptr, nullptr, 0));
    SUCCEEDS(cudaLibraryGetKernel(&add, library, "add"));
    for (int amount : {1, 2}) {
        int *value;
        SUCCEEDS(cudaMallocManaged(&value, 4));
        *value = 0;
        void *arguments[] = {&value, &amount};
        SUCCEEDS(cudaLaunchKernel(add, 1, 1, arguments));
        REQUIRE(cudaDeviceSynchronize() == 0 && *value == 100 + amount);
        cudaFree(value), cudaDeviceReset();
    }
    SUCCEEDS(cudaLibraryUnload(library));
}

int main() {
    start();
    contexts();
    CUdeviceptr values;
    SUCCEEDS(cuMemAlloc(&values, 32));
    modules(values);
    textures(values);
    SUCCEEDS(cuMemFree(values));
    entry_points();
    libraries();
    puts("ok");
}
