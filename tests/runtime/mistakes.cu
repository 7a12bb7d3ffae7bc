// Mistakes and corner cases in calls to the runtime. It prints each result, so that the GPU bundle
// can compare the two devices. An argument names the group to run, and without one they are listed.
//
// Here each group must get to its end, and find everything that it calls supported.
// RUN: cleavecc -std=c++17 -arch=sm_90 %s -o mistakes && ./mistakes > groups && test -s groups
// RUN: while read -r group; do ./mistakes "$group" > printed 2> messages || exit; \
// RUN:   tail -n 1 printed | grep -x end && not grep 'not supported' messages || exit; done < groups
#include "../run/Inputs/host_checks.h"
#include <cstring>

#define SHOW(...) show(#__VA_ARGS__, (__VA_ARGS__))
#define VALUE(...) printf("%s: %lld\n", #__VA_ARGS__, (long long)(__VA_ARGS__))
// Also shows whether the calls spoil a capture in `stream`.
#define CAPTURING(...)                                                                             \
    (cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal), SHOW(__VA_ARGS__),               \
     show("    the capture", cudaStreamEndCapture(stream, &graph)))

__device__ int variable[4];
__global__ void empty() {}
__global__ void __launch_bounds__(64) bounded() {}
__global__ void store(int *to) { *to = 1; }
__global__ void trap() { __trap(); }
__global__ void allocate(char *to) { *(void **)to = malloc(4); }
__global__ void print(int *results) {
    results[0] = printf("%d %s %5.2f %p %c|%*d|%%\n", 1, "x", 2.5, nullptr, 'c', 4, 7);
    results[1] = printf("plain\n");
    results[2] = printf("%hhd %zu %a %.*s\n", 300, size_t(5), 1.0, 2, "abc");
    results[3] = malloc(0) != nullptr;
}

static void on_host() {}

static cudaError_t launch(void (*kernel)(), dim3 grid, dim3 block, size_t shared = 0) {
    return cudaLaunchKernel((void *)kernel, grid, block, nullptr, shared);
}

static void show(const char *call, cudaError_t result) {
    printf("%s: %s\n", call, cudaGetErrorName(result));
    cudaGetLastError();
}

// What each group starts with. The allocations are 1,024 bytes long.
alignas(4096) static char host[8192];
static char *device, *pinned, *managed;
static cudaStream_t stream;
static cudaEvent_t event;
static const cudaMemLocation here = {cudaMemLocationTypeDevice, 0},
                             nowhere = {cudaMemLocationTypeDevice, 99};

// Where results go.
static void *memory;
static int number, second;
static unsigned flags;
static size_t size;
static float elapsed;
static cudaStream_t side;
static cudaEvent_t mark;
static cudaDeviceProp described;
static cudaPointerAttributes pointer;
static cudaFuncAttributes function;

static void queries() {
    SHOW(cudaGetDeviceCount(nullptr));
    SHOW(cudaGetDevice(nullptr));
    SHOW(cudaSetDevice(-1));
    SHOW(cudaSetDevice(99));
    SHOW(cudaGetDeviceProperties(nullptr, 0));
    SHOW(cudaGetDeviceProperties(&described, 99));
    SHOW(cudaDeviceGetAttribute(nullptr, cudaDevAttrWarpSize, 0));
    SHOW(cudaDeviceGetAttribute(&number, cudaDevAttrWarpSize, 99));
    SHOW(cudaDeviceGetAttribute(&number, cudaDeviceAttr(0), 0));
    SHOW(cudaChooseDevice(&number, nullptr));
    SHOW(cudaInitDevice(99, 0, 0));
    SHOW(cudaInitDevice(0, 0, 2));
    SHOW(cudaSetDeviceFlags(3));
    SHOW(cudaSetDeviceFlags(0x1000));
    SHOW(cudaSetDeviceFlags(cudaDeviceScheduleBlockingSync));
    SHOW(cudaGetDeviceFlags(&flags));
    VALUE(flags);
    SHOW(cudaDeviceGetLimit(&size, cudaLimitStackSize));
    VALUE(size);
    SHOW(cudaDeviceGetLimit(&size, cudaLimitPrintfFifoSize));
    VALUE(size);
    SHOW(cudaDeviceGetLimit(&size, cudaLimitMallocHeapSize));
    VALUE(size);
    SHOW(cudaDeviceGetLimit(&size, cudaLimitDevRuntimePendingLaunchCount));
    VALUE(size);
    SHOW(cudaDeviceGetLimit(&size, cudaLimitMaxL2FetchGranularity));
    VALUE(size);
    SHOW(cudaDeviceGetLimit(&size, cudaLimitDevRuntimeSyncDepth));
    SHOW(cudaDeviceGetLimit(&size, cudaLimit(99)));
    SHOW(cudaDeviceGetLimit(nullptr, cudaLimitStackSize));
    SHOW(cudaDeviceSetLimit(cudaLimit(99), 1));
    SHOW(cudaDeviceSetLimit(cudaLimitStackSize, 1 << 20));
    SHOW(cudaDeviceSetLimit(cudaLimitStackSize, 1025));
    SHOW(cudaDeviceGetLimit(&size, cudaLimitStackSize));
    VALUE(size);
    SHOW(cudaDeviceSetLimit(cudaLimitMaxL2FetchGranularity, 129));
    allocate<<<1, 1>>>(device);
    SHOW(cudaDeviceSynchronize());
    SHOW(cudaDeviceSetLimit(cudaLimitMallocHeapSize, 16 << 20));
    SHOW(cudaDeviceSetCacheConfig(cudaFuncCache(9)));
    SHOW(cudaDeviceGetStreamPriorityRange(&number, &second));
    VALUE(number);
    VALUE(second);
    SHOW(cudaDeviceGetStreamPriorityRange(nullptr, nullptr));
    SHOW(cudaDeviceCanAccessPeer(&number, 0, 0));
    VALUE(number);
    SHOW(cudaDeviceCanAccessPeer(&number, 0, 99));
    SHOW(cudaDeviceEnablePeerAccess(0, 0));
    SHOW(cudaDeviceDisablePeerAccess(0));
    SHOW(cudaDeviceGetP2PAttribute(&number, cudaDevP2PAttrAccessSupported, 0, 0));
    SHOW(cudaDeviceGetByPCIBusId(&number, "nonsense"));
    SHOW(cudaDeviceGetByPCIBusId(&number, "00ee:ee:1e.0"));
    SHOW(cudaDeviceGetPCIBusId(host, 4, 0));
    SHOW(cudaDeviceGetPCIBusId(host, 0, 0));
    SHOW(cudaRuntimeGetVersion(nullptr));
    SHOW(cudaDriverGetVersion(nullptr));
}

static void allocation() {
    SHOW(cudaMalloc(nullptr, 4));
    SHOW(cudaMalloc(&memory, 0));
    VALUE(memory == nullptr);
    memory = host;
    SHOW(cudaMalloc(&memory, size_t(1) << 60));
    VALUE(memory == nullptr);
    SHOW(cudaMalloc(&memory, ~size_t(0)));
    SHOW(cudaMallocManaged(&memory, 0));
    SHOW(cudaMallocManaged(&memory, 4, 0));
    SHOW(cudaMallocManaged(&memory, 4, cudaMemAttachSingle));
    SHOW(cudaMallocHost(&memory, 0));
    SHOW(cudaMallocHost((void **)nullptr, 4));
    SHOW(cudaHostAlloc(&memory, 4, 0x80));
    SHOW(cudaMallocPitch(&memory, &size, 1, 1));
    VALUE(size);
    SHOW(cudaMallocPitch(&memory, &size, 513, 2));
    VALUE(size);
    SHOW(cudaMallocPitch(&memory, &size, 0, 2));
    VALUE(size);
    SHOW(cudaMallocPitch(&memory, &size, 5, 0));
    VALUE(size);
    SHOW(cudaMallocPitch(&memory, nullptr, 5, 5));
    SHOW(cudaMallocPitch(&memory, &size, size_t(1) << 40, size_t(1) << 40));
    SHOW(cudaMalloc3D(nullptr, {1, 1, 1}));
    SHOW(cudaFree(host));
    SHOW(cudaFree(pinned));
    SHOW(cudaFree(device + 1));
    SHOW(cudaFreeHost(host));
    SHOW(cudaFreeHost(device));
    SHOW(cudaFreeHost(pinned + 1));
    SHOW(cudaFreeHost(managed));
    SHOW(cudaFreeHost(nullptr));
    SHOW(cudaGetSymbolAddress(&memory, variable));
    SHOW(cudaFree(memory));
    SHOW(cudaGetSymbolAddress(&memory, host));
    SHOW(cudaGetSymbolAddress(&memory, (const void *)nullptr));
    SHOW(cudaGetSymbolSize(&size, (const void *)nullptr));
    SHOW(cudaGetSymbolSize(nullptr, variable));
    SHOW(cudaMemGetInfo(nullptr, nullptr));
    SHOW(cudaHostGetFlags(&flags, pinned));
    VALUE(flags);
    SHOW(cudaHostGetFlags(&flags, host));
    SHOW(cudaHostGetFlags(&flags, device));
    SHOW(cudaHostGetDevicePointer(&memory, host, 0));
    SHOW(cudaHostGetDevicePointer(&memory, device, 0));
    SHOW(cudaHostGetDevicePointer(&memory, managed, 0));
    SHOW(cudaHostGetDevicePointer(&memory, pinned, 1));
    SHOW(cudaHostGetDevicePointer(&memory, pinned + 1, 0));
    SHOW(cudaHostRegister(nullptr, 4096, 0));
    SHOW(cudaHostRegister(host, 0, 0));
    SHOW(cudaHostRegister(host, 4096, 0x100));
    SHOW(cudaHostRegister(pinned, 64, 0));
    SHOW(cudaHostRegister(device, 64, 0));
    SHOW(cudaHostRegister(host, 256, 0));
    SHOW(cudaHostGetFlags(&flags, host));
    VALUE(flags);
    SHOW(cudaHostRegister(host + 128, 256, 0));
    SHOW(cudaMemcpy(device, host + 128, 256, cudaMemcpyHostToDevice));
    SHOW(cudaFreeHost(host));
    SHOW(cudaHostUnregister(host + 1));
    SHOW(cudaHostUnregister(host));
    SHOW(cudaHostUnregister(host));
    SHOW(cudaHostUnregister(nullptr));
    SHOW(cudaHostUnregister(pinned));
    SHOW(cudaHostUnregister(device));
    SHOW(cudaPointerGetAttributes(nullptr, device));
    SHOW(cudaPointerGetAttributes(&pointer, nullptr));
    VALUE(pointer.type);
    VALUE(pointer.device);
    SHOW(cudaPointerGetAttributes(&pointer, host));
    VALUE(pointer.device);
    VALUE(pointer.hostPointer == host);
    VALUE(pointer.devicePointer == nullptr);
    SHOW(cudaPointerGetAttributes(&pointer, device + 5));
    VALUE(pointer.devicePointer == device + 5);
    VALUE(pointer.hostPointer == nullptr);
    SHOW(cudaPointerGetAttributes(&pointer, device + 1024));
    VALUE(pointer.type);
}

static void copies() {
    SHOW(cudaMemcpy(nullptr, host, 4, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy(device, nullptr, 4, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy(nullptr, device, 4, cudaMemcpyDeviceToHost));
    SHOW(cudaMemcpy(nullptr, nullptr, 0, cudaMemcpyKind(9)));
    SHOW(cudaMemcpy(device, host, 1025, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy(host, device, 1025, cudaMemcpyDeviceToHost));
    SHOW(cudaMemcpy(device, pinned, 4, cudaMemcpyDeviceToHost));
    SHOW(cudaMemcpy(device, host, 4, cudaMemcpyDeviceToHost));
    SHOW(cudaMemcpy(host, device, 4, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy(pinned, device, 4, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy(device, host, 4, cudaMemcpyDeviceToDevice));
    SHOW(cudaMemcpy(host, device, 4, cudaMemcpyDeviceToDevice));
    SHOW(cudaMemcpy(device, pinned, 4, cudaMemcpyDeviceToDevice));
    SHOW(cudaMemcpy(device, device + 8, 4, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy(device, device + 8, 4, cudaMemcpyDeviceToHost));
    SHOW(cudaMemcpy(host, host + 8, 4, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy(host, host + 8, 4, cudaMemcpyDeviceToHost));
    SHOW(cudaMemcpy(host, host + 8, 4, cudaMemcpyDeviceToDevice));
    SHOW(cudaMemcpy(device, host, 4, cudaMemcpyHostToHost));
    SHOW(cudaMemcpy(device, pinned + 1020, 8, cudaMemcpyDefault));
    SHOW(cudaMemcpy(device, device + 1, 64, cudaMemcpyDefault));
    SHOW(cudaMemcpy2D(device, 4, host, 8, 8, 1, cudaMemcpyDefault));
    SHOW(cudaMemcpy2D(device, 0, host, 0, 8, 1, cudaMemcpyDefault));
    SHOW(cudaMemcpy2D(device, 4, host, 8, 8, 0, cudaMemcpyDefault));
    SHOW(cudaMemcpy2D(device, 512, host, 8, 8, 3, cudaMemcpyDefault));
    SHOW(cudaMemcpy2D(device, size_t(1) << 32, host, 8, 8, 1, cudaMemcpyDefault));
    SHOW(cudaMemcpy3D(nullptr));
    cudaMemcpy3DParms copy = {};
    SHOW(cudaMemcpy3D(&copy));
    copy.srcPtr = {host, 8, 8, 2};
    copy.dstPtr = {device, 8, 8, 2};
    copy.kind = cudaMemcpyDefault;
    SHOW(cudaMemcpy3D(&copy));
    copy.extent = {9, 1, 1};
    SHOW(cudaMemcpy3D(&copy));
    copy.extent = {9, 2, 1};
    SHOW(cudaMemcpy3D(&copy));
    copy.extent = {8, 3, 2};
    SHOW(cudaMemcpy3D(&copy));
    copy.extent = {8, 3, 1};
    SHOW(cudaMemcpy3D(&copy));
    copy.extent = {8, 2, 2};
    copy.dstPos = {1, 0, 0};
    SHOW(cudaMemcpy3D(&copy));
    SHOW(cudaMemcpyPeer(device, 0, device + 8, 0, 4));
    SHOW(cudaMemcpyPeer(device, 99, device + 8, 0, 4));
    SHOW(cudaMemcpyToSymbol(variable, host, 17));
    SHOW(cudaMemcpyToSymbol(variable, host, 0, 17));
    SHOW(cudaMemcpyToSymbol(variable, host, 4, 0, cudaMemcpyDeviceToHost));
    SHOW(cudaMemcpyToSymbol(variable, host, 4, 0, cudaMemcpyHostToHost));
    SHOW(cudaMemcpyToSymbol(host, host, 0));
    SHOW(cudaMemcpyFromSymbol(host, variable, 4, 0, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpyFromSymbol(nullptr, variable, 4));
    SHOW(cudaMemset(nullptr, 0, 4));
    SHOW(cudaMemset(nullptr, 0, 0));
    SHOW(cudaMemset(host, 0, 4));
    SHOW(cudaMemset(pinned, 0, 4));
    SHOW(cudaMemset(device, 0, 1025));
    SHOW(cudaMemset2D(device, 4, 0, 8, 2));
    SHOW(cudaMemset2D(device, 4, 0, 8, 1));
    SHOW(cudaMemset2D(device, 512, 0, 8, 3));
    SHOW(cudaMemset3D({device, 8, 8, 2}, 0, {8, 3, 2}));
    SHOW(cudaDeviceSynchronize());
}

static void advice() {
    SHOW(cudaMemAdvise(device, 4, cudaMemAdviseSetReadMostly, here));
    SHOW(cudaMemAdvise(managed, 0, cudaMemAdviseSetReadMostly, here));
    SHOW(cudaMemAdvise(managed, 4, cudaMemoryAdvise(99), here));
    SHOW(cudaMemAdvise(managed, 4, cudaMemAdviseSetPreferredLocation, nowhere));
    SHOW(cudaMemPrefetchAsync(device, 4, here, 0));
    SHOW(cudaMemPrefetchAsync(managed, 0, here, 0));
    SHOW(cudaMemPrefetchAsync(managed, 4, here, 1));
    SHOW(cudaMemPrefetchAsync(managed, 4, nowhere, 0));
    SHOW(cudaMemRangeGetAttribute(&number, 4, cudaMemRangeAttributePreferredLocation, managed, 4));
    VALUE(number);
    SHOW(cudaMemRangeGetAttribute(&number, 4, cudaMemRangeAttributePreferredLocationType, managed,
                                  4));
    VALUE(number);
    SHOW(
        cudaMemRangeGetAttribute(&number, 4, cudaMemRangeAttributePreferredLocationId, managed, 4));
    VALUE(number);
    SHOW(cudaMemAdvise(managed, 1024, cudaMemAdviseSetPreferredLocation, here));
    SHOW(cudaMemRangeGetAttribute(&number, 4, cudaMemRangeAttributePreferredLocationType, managed,
                                  4));
    VALUE(number);
    SHOW(
        cudaMemRangeGetAttribute(&number, 4, cudaMemRangeAttributePreferredLocationId, managed, 4));
    VALUE(number);
    SHOW(cudaMemPrefetchAsync(managed, 1024, {cudaMemLocationTypeHost, 0}, 0));
    SHOW(cudaMemRangeGetAttribute(&number, 4, cudaMemRangeAttributeLastPrefetchLocationType,
                                  managed, 4));
    VALUE(number);
    SHOW(cudaMemRangeGetAttribute(&number, 4, cudaMemRangeAttributeLastPrefetchLocationId, managed,
                                  4));
    VALUE(number);
    SHOW(cudaMemRangeGetAttribute(&size, 8, cudaMemRangeAttributeReadMostly, managed, 4));
    SHOW(cudaMemRangeGetAttribute(&number, 4, cudaMemRangeAttributeReadMostly, device, 4));
    SHOW(cudaStreamAttachMemAsync(stream, managed, 4));
    SHOW(cudaStreamAttachMemAsync(stream, managed + 4, 0));
    SHOW(cudaStreamAttachMemAsync(stream, device, 0));
    SHOW(cudaStreamAttachMemAsync(0, managed, 0, cudaMemAttachSingle));
    SHOW(cudaStreamAttachMemAsync(stream, managed, 0, 0));
}

static void streams() {
    SHOW(cudaStreamCreate(nullptr));
    SHOW(cudaStreamCreateWithFlags(&side, 2));
    SHOW(cudaStreamDestroy(0));
    SHOW(cudaStreamGetFlags(0, &flags));
    VALUE(flags);
    SHOW(cudaStreamGetFlags(cudaStreamPerThread, &flags));
    VALUE(flags);
    SHOW(cudaStreamGetFlags(stream, nullptr));
    SHOW(cudaStreamGetPriority(stream, nullptr));
    SHOW(cudaStreamGetId(stream, nullptr));
    SHOW(cudaStreamCreateWithPriority(&side, 0, 7));
    SHOW(cudaStreamGetPriority(side, &number));
    VALUE(number);
    cudaLaunchAttributeValue value = {};
    SHOW(cudaStreamGetAttribute(stream, cudaLaunchAttributeID(99), &value));
    SHOW(cudaStreamSetAttribute(stream, cudaLaunchAttributeID(99), &value));
    SHOW(cudaStreamGetAttribute(stream, cudaLaunchAttributeCooperative, &value));
    SHOW(cudaStreamSetAttribute(stream, cudaLaunchAttributeCooperative, &value));
    SHOW(cudaStreamGetAttribute(stream, cudaLaunchAttributeSynchronizationPolicy, &value));
    VALUE(value.syncPolicy);
    SHOW(cudaStreamGetAttribute(stream, cudaLaunchAttributeAccessPolicyWindow, &value));
    SHOW(cudaStreamGetAttribute(stream, cudaLaunchAttributeMemSyncDomain, &value));
    SHOW(cudaStreamGetAttribute(stream, cudaLaunchAttributeMemSyncDomainMap, &value));
    SHOW(cudaStreamAddCallback(stream, nullptr, nullptr, 0));
    SHOW(cudaStreamAddCallback(stream, [](cudaStream_t, cudaError_t, void *) {}, nullptr, 1));
    SHOW(cudaEventCreate(nullptr));
    SHOW(cudaEventCreateWithFlags(&mark, 0x80));
    SHOW(cudaEventCreateWithFlags(&mark, cudaEventInterprocess));
    SHOW(cudaEventDestroy(nullptr));
    SHOW(cudaEventRecord(nullptr));
    SHOW(cudaEventQuery(nullptr));
    SHOW(cudaEventSynchronize(nullptr));
    SHOW(cudaStreamWaitEvent(stream, nullptr));
    SHOW(cudaStreamWaitEvent(stream, event, 2));
    SHOW(cudaEventSynchronize(event));
    SHOW(cudaEventRecordWithFlags(event, stream, 2));
    SHOW(cudaEventRecordWithFlags(event, stream, cudaEventRecordExternal));
    SHOW(cudaEventRecord(event, stream));
    SHOW(cudaStreamWaitEvent(stream, event, cudaEventWaitExternal));
    SHOW(cudaEventSynchronize(event));
    SHOW(cudaEventElapsedTime(nullptr, event, event));
    SHOW(cudaEventElapsedTime(&elapsed, event, nullptr));
    SHOW(cudaEventElapsedTime(&elapsed, event, event));
    VALUE(elapsed == 0);
    SHOW(cudaLaunchHostFunc(stream, [](void *to) { *(int *)to = cudaStreamQuery(0); }, &number));
    SHOW(cudaLaunchHostFunc(
        stream, [](void *to) { *(int *)to = cudaGetDevice((int *)to); }, &second));
    SHOW(cudaStreamSynchronize(stream));
    VALUE(number);
    VALUE(second);
}

static void own_streams() {
    SHOW(cudaStreamDestroy(cudaStreamLegacy));
    SHOW(cudaStreamDestroy(cudaStreamPerThread));
    SHOW(cudaLaunchHostFunc(stream, nullptr, nullptr));
}

static void launches() {
    SHOW(launch(empty, 0, 1));
    SHOW(launch(empty, 1, 0));
    SHOW(launch(empty, 1, 1025));
    SHOW(launch(empty, 1, {32, 33}));
    SHOW(launch(empty, 1, {1, 1, 65}));
    SHOW(launch(empty, {1, 65536}, 1));
    SHOW(launch(empty, 0x80000000u, 1));
    SHOW(launch(empty, 1, 1, 48 << 10));
    SHOW(launch(empty, 1, 1, (48 << 10) + 1));
    SHOW(launch(empty, 1, 1, size_t(1) << 32));
    SHOW(launch(bounded, 1, 65));
    SHOW(empty<<<0, 1>>>(), cudaGetLastError());
    SHOW(empty<<<1, 1025>>>(), cudaGetLastError());
    SHOW(bounded<<<1, 65>>>(), cudaGetLastError());
    SHOW(launch(nullptr, 1, 1));
    SHOW(launch(on_host, 1, 1));
    SHOW(cudaLaunchKernelExC(nullptr, (void *)empty, nullptr));
    SHOW(cudaLaunchCooperativeKernel(empty, 1 << 20, 1024, nullptr));
    SHOW(cudaLaunchCooperativeKernel(empty, 0, 1, nullptr));
    cudaLaunchAttribute unknown = {cudaLaunchAttributeID(99)};
    cudaLaunchConfig_t configuration = {1, 1, 0, 0, &unknown, 1};
    SHOW(cudaLaunchKernelEx(&configuration, empty));
    SHOW(cudaFuncGetAttributes(nullptr, empty));
    SHOW(cudaFuncGetAttributes(&function, (void *)nullptr));
    SHOW(cudaFuncGetAttributes(&function, on_host));
    SHOW(cudaFuncGetAttributes(&function, empty));
    VALUE(function.maxDynamicSharedSizeBytes);
    VALUE(function.preferredShmemCarveout);
    VALUE(function.maxThreadsPerBlock);
    VALUE(function.binaryVersion);
    SHOW(cudaFuncSetAttribute(empty, cudaFuncAttribute(99), 0));
    SHOW(cudaFuncSetAttribute(empty, cudaFuncAttributeMaxDynamicSharedMemorySize, -1));
    SHOW(cudaFuncSetAttribute(empty, cudaFuncAttributeMaxDynamicSharedMemorySize, (227 << 10) + 1));
    SHOW(cudaFuncSetAttribute(empty, cudaFuncAttributePreferredSharedMemoryCarveout, 101));
    SHOW(cudaFuncSetAttribute(on_host, cudaFuncAttributePreferredSharedMemoryCarveout, 1));
    SHOW(cudaFuncSetCacheConfig(empty, cudaFuncCache(9)));
    SHOW(cudaFuncGetParamInfo((void *)empty, 0, &size, &size));
    SHOW(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&number, empty, 0, 0));
    SHOW(cudaOccupancyMaxActiveBlocksPerMultiprocessor(nullptr, empty, 32, 0));
    SHOW(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&number, empty, 1025, 0));
    VALUE(number);
    SHOW(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&number, bounded, 128, 0));
    VALUE(number);
    SHOW(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&number, empty, 97, 0));
    VALUE(number);
    SHOW(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&number, empty, 96, 0));
    VALUE(number);
    SHOW(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&number, empty, 32, 20000));
    VALUE(number);
    SHOW(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&number, empty, 32, 50000));
    VALUE(number);
    SHOW(cudaOccupancyAvailableDynamicSMemPerBlock(&size, empty, 8, 64));
    VALUE(size);
    SHOW(cudaOccupancyAvailableDynamicSMemPerBlock(&size, empty, 1, 64));
    VALUE(size);
    SHOW(cudaOccupancyAvailableDynamicSMemPerBlock(&size, empty, 33, 64));
    SHOW(cudaFuncSetAttribute(empty, cudaFuncAttributeMaxDynamicSharedMemorySize, 100));
    SHOW(launch(empty, 1, 1, 101));
    SHOW(cudaDeviceSynchronize());
    SHOW(cudaLaunchKernel(store, 1, 1, nullptr));
}

static void pools() {
    cudaMemPool_t pool;
    cudaMemPoolProps properties = {};
    SHOW(cudaMallocAsync((void **)nullptr, 4, stream));
    SHOW(cudaMallocAsync(&memory, 0, stream));
    VALUE(memory == nullptr);
    SHOW(cudaMallocAsync(&memory, size_t(1) << 60, stream));
    SHOW(cudaFreeAsync(nullptr, stream));
    SHOW(cudaFreeAsync(host, stream));
    SHOW(cudaFreeAsync(pinned, stream));
    SHOW(cudaFreeAsync(managed, stream));
    SHOW(cudaFreeAsync(device, stream));
    SHOW(cudaMallocAsync(&memory, 100, stream));
    SHOW(cudaFreeAsync((char *)memory + 1, stream));
    SHOW(cudaDeviceGetDefaultMemPool(&pool, 99));
    SHOW(cudaDeviceGetDefaultMemPool(&pool, 0));
    SHOW(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrUsedMemCurrent, &size));
    VALUE(size);
    SHOW(cudaFree(memory));
    SHOW(cudaMemPoolGetAttribute(pool, cudaMemPoolAttr(99), &size));
    SHOW(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrUsedMemCurrent, &size));
    SHOW(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrUsedMemHigh, &size));
    SHOW(cudaMemPoolDestroy(pool));
    SHOW(cudaMemPoolDestroy(nullptr));
    SHOW(cudaMemPoolTrimTo(nullptr, 0));
    SHOW(cudaMallocFromPoolAsync(&memory, 4, nullptr, stream));
    SHOW(cudaDeviceSetMemPool(0, nullptr));
    SHOW(cudaMemPoolCreate(&pool, &properties));
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location = nowhere;
    SHOW(cudaMemPoolCreate(&pool, &properties));
    cudaMemAccessDesc none = {here, cudaMemAccessFlagsProtNone};
    SHOW(cudaMemPoolSetAccess(pool, &none, 1));
}

static void graphs() {
    cudaGraph_t graph, other;
    cudaGraphNode_t a, b, c, two[2];
    cudaGraphExec_t executable;
    SHOW(cudaGraphCreate(nullptr, 0));
    SHOW(cudaGraphCreate(&graph, 1));
    SHOW(cudaGraphCreate(&graph, 0));
    SHOW(cudaGraphCreate(&other, 0));
    SHOW(cudaGraphDestroy(nullptr));
    SHOW(cudaGraphExecDestroy(nullptr));
    SHOW(cudaGraphDestroyNode(nullptr));
    SHOW(cudaGraphLaunch(nullptr, stream));
    SHOW(cudaGraphInstantiate(&executable, nullptr));
    SHOW(cudaGraphInstantiate(&executable, graph, 0x100));
    SHOW(cudaGraphInstantiate(&executable, graph, cudaGraphInstantiateFlagUpload));
    SHOW(cudaGraphInstantiate(&executable, graph));
    SHOW(cudaGraphLaunch(executable, stream));
    SHOW(cudaGraphAddEmptyNode(&a, graph, nullptr, 1));
    SHOW(cudaGraphAddEmptyNode(&a, graph, nullptr, 0));
    SHOW(cudaGraphAddEmptyNode(&c, other, &a, 1));
    two[0] = two[1] = a;
    SHOW(cudaGraphAddEmptyNode(&b, graph, two, 2));
    SHOW(cudaGraphAddEmptyNode(&b, graph, &a, 1));
    SHOW(cudaGraphAddDependencies(graph, &a, &b, nullptr, 1));
    SHOW(cudaGraphAddDependencies(graph, &a, &a, nullptr, 1));
    SHOW(cudaGraphRemoveDependencies(graph, &b, &a, nullptr, 1));
    size = 1;
    SHOW(cudaGraphGetNodes(graph, two, &size));
    VALUE(size);
    size = 0;
    SHOW(cudaGraphGetNodes(graph, two, &size));
    VALUE(size);
    SHOW(cudaGraphGetNodes(graph, nullptr, nullptr));
    SHOW(cudaGraphNodeFindInClone(&c, a, other));
    SHOW(cudaGraphNodeSetEnabled(executable, a, 0));
    cudaKernelNodeParams kernel = {(void *)empty, 0, 1};
    SHOW(cudaGraphKernelNodeGetParams(a, &kernel));
    SHOW(cudaGraphAddKernelNode(&c, other, nullptr, 0, &kernel));
    cudaMemsetParams fill = {device, 0, 0, 3, 4, 1};
    SHOW(cudaGraphAddMemsetNode(&c, other, nullptr, 0, &fill));
    fill = {device, 0, 0, 1, 0, 1};
    SHOW(cudaGraphAddMemsetNode(&c, other, nullptr, 0, &fill));
    fill = {device, 0, 256, 1, 4, 1};
    SHOW(cudaGraphAddMemsetNode(&c, other, nullptr, 0, &fill));
    SHOW(cudaGraphAddMemcpyNode1D(&c, other, nullptr, 0, device, host, 0, cudaMemcpyDefault));
    SHOW(cudaGraphAddMemcpyNode1D(&c, other, nullptr, 0, device, host, 4, cudaMemcpyDefault));
    SHOW(cudaGraphAddMemFreeNode(&c, other, nullptr, 0, device));
    SHOW(cudaGraphAddChildGraphNode(&c, other, nullptr, 0, other));
    SHOW(cudaGraphAddChildGraphNode(&c, other, nullptr, 0, graph));
    cudaGraph_t child;
    SHOW(cudaGraphChildGraphNodeGetGraph(c, &child));
    cudaGraphExecUpdateResultInfo info;
    SHOW(cudaGraphExecUpdate(executable, graph, &info));
    VALUE(info.result);
    SHOW(cudaGraphAddDependencies(graph, &b, &a, nullptr, 1));
    SHOW(cudaGraphInstantiate(&executable, graph));
    SHOW(cudaGraphInstantiate(&executable, child));
    cudaGraphNode_t from[] = {b, a}, to[] = {a, a};
    SHOW(cudaGraphRemoveDependencies(graph, from, to, nullptr, 2));
    SHOW(cudaGraphGetEdges(graph, nullptr, nullptr, nullptr, &size));
    VALUE(size);
    kernel.gridDim = 1;
    SHOW(cudaGraphCreate(&graph, 0));
    SHOW(cudaGraphAddKernelNode(&a, graph, nullptr, 0, &kernel));
    SHOW(cudaGraphInstantiate(&executable, graph));
    SHOW(cudaGraphDestroy(child));
    SHOW(cudaGraphDestroyNode(a));
    SHOW(cudaGraphExecKernelNodeSetParams(executable, a, &kernel));
}

static void graph_memory() {
    cudaGraph_t graph, clone;
    cudaGraphNode_t node;
    cudaGraphExec_t first, again;
    SHOW(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    SHOW(cudaMallocAsync(&memory, 64, stream));
    SHOW(cudaStreamEndCapture(stream, &graph));
    SHOW(cudaGraphClone(&clone, graph));
    SHOW(cudaGraphInstantiate(&first, graph));
    SHOW(cudaGraphInstantiate(&again, graph));
    SHOW(cudaGraphLaunch(first, stream));
    SHOW(cudaGraphLaunch(first, stream));
    SHOW(cudaFree(memory));
    SHOW(cudaGraphLaunch(first, stream));
    size = 1;
    SHOW(cudaGraphGetNodes(graph, &node, &size));
    SHOW(cudaGraphDestroyNode(node));
}

static void capture() {
    cudaGraph_t graph;
    cudaStreamCaptureStatus status;
    SHOW(cudaStreamBeginCapture(0, cudaStreamCaptureModeGlobal));
    SHOW(cudaStreamBeginCapture(stream, cudaStreamCaptureMode(9)));
    SHOW(cudaStreamEndCapture(stream, &graph));
    SHOW(cudaStreamIsCapturing(stream, nullptr));
    SHOW(cudaStreamUpdateCaptureDependencies(stream, nullptr, nullptr, 0));
    SHOW(cudaStreamCreate(&side));
    SHOW(cudaEventCreate(&mark));
    SHOW(cudaEventRecordWithFlags(mark, side, cudaEventRecordExternal));
    SHOW(cudaEventRecord(mark, side));
    SHOW(cudaStreamWaitEvent(stream, mark, cudaEventWaitExternal));
    CAPTURING(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    CAPTURING(cudaStreamSynchronize(stream));
    CAPTURING(cudaStreamQuery(stream));
    CAPTURING(cudaStreamSynchronize(side));
    CAPTURING(cudaStreamQuery(side));
    CAPTURING(cudaStreamSynchronize(0));
    CAPTURING(cudaStreamIsCapturing(0, &status));
    CAPTURING(cudaDeviceSynchronize());
    CAPTURING(cudaEventSynchronize(mark));
    CAPTURING(cudaEventQuery(mark));
    CAPTURING(cudaDeviceSetLimit(cudaLimitPersistingL2CacheSize, 1 << 10));
    CAPTURING(cudaStreamWaitEvent(stream, mark));
    CAPTURING(cudaMalloc(&memory, 4));
    CAPTURING(cudaMallocHost(&memory, 4));
    CAPTURING(cudaMallocManaged(&memory, 4));
    CAPTURING(cudaFree(nullptr));
    CAPTURING(cudaFree(memory));
    CAPTURING(cudaHostRegister(host + 2048, 64, 0));
    CAPTURING(cudaMemcpy(device, host, 4, cudaMemcpyDefault));
    CAPTURING(cudaMemset(device, 0, 4));
    CAPTURING(cudaMemcpyAsync(device, host, 4, cudaMemcpyDefault, stream));
    CAPTURING(cudaMemcpyAsync(device, host, 2000, cudaMemcpyDefault, stream));
    CAPTURING(cudaMemPrefetchAsync(managed, 4, here, 0, stream));
    CAPTURING(cudaStreamAttachMemAsync(stream, managed));
    CAPTURING(cudaStreamAddCallback(stream, [](cudaStream_t, cudaError_t, void *) {}, nullptr, 0));
    CAPTURING(cudaFreeAsync(device, stream));
    CAPTURING(cudaMallocAsync(&memory, 4, 0));
    CAPTURING(cudaMallocAsync(&memory, 4, side));
    CAPTURING(cudaStreamGetCaptureInfo(stream, &status, nullptr, &graph), cudaGraphDestroy(graph));
    CAPTURING(cudaStreamGetFlags(stream, &flags));
    CAPTURING(cudaDeviceSetLimit(cudaLimitStackSize, 2048));
    CAPTURING(launch(empty, 1, 1));
    CAPTURING(cudaLaunchKernel(empty, 0, 1, nullptr, 0, stream));
    CAPTURING(cudaEventRecord(event, stream), cudaEventQuery(event));
    CAPTURING(cudaEventRecord(event, stream), cudaEventElapsedTime(&elapsed, event, event));
    CAPTURING(cudaEventRecord(event, stream), cudaStreamWaitEvent(0, event));
    CAPTURING(cudaEventRecord(event, stream), cudaStreamWaitEvent(side, event));
    CAPTURING(cudaEventRecord(event, stream), cudaStreamWaitEvent(side, event),
              cudaStreamEndCapture(side, &graph));
    CAPTURING(cudaEventRecord(event, stream), cudaStreamWaitEvent(side, event),
              cudaMemsetAsync(device, 0, 4, side));
    SHOW(cudaEventQuery(event));
    SHOW(cudaEventSynchronize(event));
    SHOW(cudaStreamWaitEvent(side, event));
}

static void arrays() {
    cudaArray_t array;
    cudaMipmappedArray_t mipmap;
    cudaTextureObject_t texture;
    cudaSurfaceObject_t surface;
    cudaChannelFormatDesc word = cudaCreateChannelDesc<int>(),
                          three = {8, 8, 8, 0, cudaChannelFormatKindSigned},
                          tiny = {8, 0, 0, 0, cudaChannelFormatKindFloat};
    SHOW(cudaMallocArray(nullptr, &word, 4));
    SHOW(cudaMallocArray(&array, nullptr, 4));
    SHOW(cudaMallocArray(&array, &three, 4));
    SHOW(cudaMallocArray(&array, &tiny, 4));
    SHOW(cudaMallocArray(&array, &word, 0));
    SHOW(cudaMallocArray(&array, &word, 131073));
    SHOW(cudaMallocArray(&array, &word, 4, 4, 0x8000));
    SHOW(cudaMallocArray(&array, &word, 4, 4, cudaArrayLayered));
    SHOW(cudaMallocArray(&array, &word, 4, 0, cudaArrayTextureGather));
    SHOW(cudaMalloc3DArray(&array, &word, {4, 0, 4}));
    SHOW(cudaMalloc3DArray(&array, &word, {4, 5, 6}, cudaArrayCubemap));
    SHOW(cudaMalloc3DArray(&array, &word, {4, 4, 12}, cudaArrayCubemap));
    SHOW(cudaMalloc3DArray(&array, &word, {4, 4, 20000}));
    SHOW(cudaMallocMipmappedArray(&mipmap, &word, {4, 4, 0}, 0));
    SHOW(cudaMallocMipmappedArray(&mipmap, &word, {4, 4, 0}, 9));
    SHOW(cudaGetMipmappedArrayLevel(&array, mipmap, 3));
    SHOW(cudaGetMipmappedArrayLevel(&array, nullptr, 0));
    SHOW(cudaFreeArray(nullptr));
    SHOW(cudaFreeMipmappedArray(nullptr));
    SHOW(cudaGetChannelDesc(&three, nullptr));
    SHOW(cudaArrayGetInfo(&three, nullptr, nullptr, nullptr));
    SHOW(cudaMallocArray(&array, &word, 4, 4));
    SHOW(cudaMemcpy2DToArray(array, 0, 0, host, 32, 20, 1, cudaMemcpyDefault));
    SHOW(cudaMemcpy2DToArray(array, 1, 0, host, 32, 4, 1, cudaMemcpyDefault));
    SHOW(cudaMemcpy2DToArray(array, 0, 0, host, 32, 3, 1, cudaMemcpyDefault));
    SHOW(cudaMemcpy2DToArray(array, 0, 0, host, 4, 8, 2, cudaMemcpyDefault));
    SHOW(cudaMemcpy2DToArray(array, 0, 0, host, 8, 8, 2, cudaMemcpyDeviceToHost));
    SHOW(cudaMemcpy2DToArray(nullptr, 0, 0, host, 8, 8, 2, cudaMemcpyDefault));
    cudaResourceDesc resource = {cudaResourceTypeArray};
    cudaTextureDesc sampling = {};
    SHOW(cudaCreateTextureObject(&texture, &resource, &sampling, nullptr));
    resource.res.array.array = array;
    SHOW(cudaCreateSurfaceObject(&surface, &resource));
    SHOW(cudaCreateTextureObject(&texture, nullptr, &sampling, nullptr));
    SHOW(cudaCreateTextureObject(&texture, &resource, &sampling, nullptr));
    cudaResourceViewDesc view;
    SHOW(cudaGetTextureObjectResourceViewDesc(&view, texture));
    SHOW(cudaDestroyTextureObject(texture));
    SHOW(cudaDestroyTextureObject(texture));
    SHOW(cudaDestroyTextureObject(0));
    SHOW(cudaDestroySurfaceObject(0));
    sampling.readMode = cudaReadModeNormalizedFloat;
    SHOW(cudaCreateTextureObject(&texture, &resource, &sampling, nullptr));
    sampling = {};
    view = {cudaResViewFormatSignedInt1};
    SHOW(cudaCreateTextureObject(&texture, &resource, &sampling, &view));
    resource.resType = cudaResourceTypeMipmappedArray;
    resource.res.mipmap.mipmap = mipmap;
    SHOW(cudaCreateTextureObject(&texture, &resource, &sampling, nullptr));
    resource.resType = cudaResourceTypeLinear;
    resource.res.linear = {device + 4, word, 64};
    SHOW(cudaCreateTextureObject(&texture, &resource, &sampling, nullptr));
    resource.res.linear = {device + 32, word, 64};
    SHOW(cudaCreateTextureObject(&texture, &resource, &sampling, nullptr));
    resource.res.linear = {device, word, 0};
    SHOW(cudaCreateTextureObject(&texture, &resource, &sampling, nullptr));
    resource.res.linear = {device, word, 2048};
    SHOW(cudaCreateTextureObject(&texture, &resource, &sampling, nullptr));
    resource.res.linear = {nullptr, word, 64};
    SHOW(cudaCreateTextureObject(&texture, &resource, &sampling, nullptr));
    SHOW(cudaCreateSurfaceObject(&surface, &resource));
    resource.resType = cudaResourceTypePitch2D;
    resource.res.pitch2D = {device, word, 4, 4, 16};
    SHOW(cudaCreateTextureObject(&texture, &resource, &sampling, nullptr));
    resource.res.pitch2D = {device, word, 16, 4, 32};
    SHOW(cudaCreateTextureObject(&texture, &resource, &sampling, nullptr));
    SHOW(cudaCreateTextureObject(&texture, &resource, nullptr, nullptr));
}

static void after_a_fault() {
    store<<<1, 1>>>((int *)(device + 1));
    SHOW(cudaDeviceSynchronize());
    SHOW(cudaGetLastError());
    SHOW(cudaGetLastError());
    SHOW(cudaPeekAtLastError());
    SHOW(cudaGetDeviceCount(&number));
    SHOW(cudaGetDevice(&number));
    SHOW(cudaSetDevice(0));
    SHOW(cudaGetDeviceProperties(&described, 0));
    SHOW(cudaDeviceGetAttribute(&number, cudaDevAttrWarpSize, 0));
    SHOW(cudaGetDeviceFlags(&flags));
    SHOW(cudaDeviceGetLimit(&size, cudaLimitStackSize));
    SHOW(cudaMemGetInfo(&size, &size));
    SHOW(cudaPointerGetAttributes(&pointer, device));
    SHOW(cudaFuncGetAttributes(&function, store));
    SHOW(cudaMalloc(&memory, 4));
    SHOW(cudaFree(nullptr));
    SHOW(cudaFree(device));
    SHOW(cudaFreeHost(pinned));
    SHOW(cudaStreamQuery(stream));
    SHOW(cudaStreamCreate(&side));
    SHOW(cudaStreamDestroy(stream));
    SHOW(cudaEventQuery(event));
    SHOW(cudaEventDestroy(event));
    SHOW(launch(empty, 1, 1));
    SHOW(cudaDeviceReset());
    SHOW(cudaGetLastError());
    SHOW(cudaMalloc(&memory, 4));
    SHOW(cudaDeviceSynchronize());
}

static void reset() {
    VALUE(cudaSetDevice(99));
    VALUE(cudaDeviceReset());
    VALUE(cudaGetLastError());
    SHOW(cudaFree(device));
}

static void trapping() {
    trap<<<1, 1>>>();
    SHOW(cudaDeviceSynchronize());
}

static void printing() {
    print<<<1, 1>>>((int *)pinned);
    SHOW(cudaDeviceSynchronize());
    VALUE(((int *)pinned)[0]);
    VALUE(((int *)pinned)[1]);
    VALUE(((int *)pinned)[2]);
    VALUE(((int *)pinned)[3]);
    SHOW(cudaDeviceSetLimit(cudaLimitPrintfFifoSize, 2 << 20));
}

static void attributes() {
    for (int attribute = 0; attribute < 150; attribute++) {
        number = 0;
        cudaError_t result = cudaDeviceGetAttribute(&number, cudaDeviceAttr(attribute), 0);
        printf("attribute %d: %d, %s\n", attribute, number, cudaGetErrorName(result));
    }
}

#define GROUP(name) {#name, name}

const struct {
    const char *name;
    void (*run)();
} GROUPS[] = {GROUP(queries),       GROUP(allocation),   GROUP(copies),   GROUP(advice),
              GROUP(streams),       GROUP(own_streams),  GROUP(launches), GROUP(pools),
              GROUP(graphs),        GROUP(graph_memory), GROUP(capture),  GROUP(arrays),
              GROUP(after_a_fault), GROUP(reset),        GROUP(trapping), GROUP(printing),
              GROUP(attributes)};

int main(int count, char **arguments) {
    // NVIDIA's runtime may crash on a mistake, and what came before must not be lost.
    setbuf(stdout, nullptr);
    for (auto [name, run] : GROUPS) {
        if (count == 1) puts(name);
        if (count == 1 || strcmp(name, arguments[1])) continue;
        device = on_device<char>(1024);
        pinned = mapped<char>(1024);
        stream = new_stream(cudaStreamDefault);
        OK(cudaMallocManaged(&managed, 1024));
        OK(cudaEventCreate(&event));
        run();
        puts("end");
    }
}
