// Stands in for NVIDIA's libcudart, and prints the calls that reach it. MOCK_STATUS is what its
// cudaGetDeviceCount returns.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    unsigned x, y, z;
} dim3;

static void *own_handle;
static const void *registered_stub;
static struct {
    dim3 grid, block;
    size_t shared;
    void *stream;
} pushed;

static const char *whose(void **handle) {
    return handle == &own_handle ? "own handle" : "wrong handle";
}

int cudaGetDeviceCount(int *count) {
    *count = 1;
    return getenv("MOCK_STATUS") ? atoi(getenv("MOCK_STATUS")) : 0;
}

const char *cudaGetErrorString(int status) { return status ? "the mock's reason" : "no error"; }

void **__cudaRegisterFatBinary(const uint64_t *wrapper) {
    printf("fatbin: wrapper %lx, magic %x\n", wrapper[0], *(const uint32_t *)wrapper[1]);
    return &own_handle;
}

void __cudaRegisterFunction(void **handle, const void *stub, char *unused, const char *name,
                            int limit) {
    printf("function: %s, %s, limit %d\n", whose(handle), name, limit);
    registered_stub = stub;
}

void __cudaRegisterVar(void **handle, char *shadow, char *unused, const char *name, int external,
                       size_t size, int constant, int global) {
    printf("variable: %s, %s, %zu bytes, constant %d\n", whose(handle), name, size, constant);
}

void __cudaRegisterFatBinaryEnd(void **handle) { printf("end: %s\n", whose(handle)); }

void __cudaUnregisterFatBinary(void **handle) { printf("unregister: %s\n", whose(handle)); }

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared, void *stream) {
    pushed.grid = grid, pushed.block = block, pushed.shared = shared, pushed.stream = stream;
    return 0;
}

int __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared, void **stream) {
    *grid = pushed.grid, *block = pushed.block, *shared = pushed.shared, *stream = pushed.stream;
    return 0;
}

int cudaLaunchKernel(const void *stub, dim3 grid, dim3 block, unsigned char **arguments,
                     size_t shared, void *stream) {
    printf("launch: %s stub, %ux%ux%u, %ux%ux%u, %zu, %p\n",
           stub == registered_stub ? "registered" : "unknown", grid.x, grid.y, grid.z, block.x,
           block.y, block.z, shared, stream);
    const int sizes[] = {1, 12, 8};
    for (int i = 0; i < 3; i++) {
        printf("argument: ");
        for (int byte = 0; byte < sizes[i]; byte++) printf("%02x", arguments[i][byte]);
        puts("");
    }
    return 0;
}

// As NVIDIA's does, it shuts down in a handler that it registers when it is loaded.
static int is_unloading;

static void shut_down(void) { is_unloading = 1; }

__attribute__((constructor)) static void start(void) { atexit(shut_down); }

int cudaDeviceSynchronize(void) { return is_unloading ? 4 : 1234; }
