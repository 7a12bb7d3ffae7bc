// NVRTC: headers from memory, name expressions, options, the log, PTX and cubin.
// FLAGS: -lnvrtc -lcuda
// ENV: CLEAVE_THREADS=2
#include <string>
#include <vector>

#include <cuda.h>
#include <nvrtc.h>

#include "Inputs/require.h"

const char *source = R"(#include "scale/by.h"
#include <../outside.h>
#include <cuda_fp16.h>
#ifndef __CUDACC_RTC__
#error "not compiled at run time"
#endif
typedef long long int64_t;
int unmarked(int x) { return x + PAIR(1, 2); }
namespace space {
__device__ int64_t offset = OUTSIDE;
template <class T, int N> __global__ void run(T *out) { *out = scale(unmarked(N)) + offset + int(__half(2.f)); }
}
)";

std::string read(nvrtcProgram program, nvrtcResult (*measure)(nvrtcProgram, size_t *),
                 nvrtcResult (*get)(nvrtcProgram, char *)) {
    size_t size;
    SUCCEEDS(measure(program, &size));
    std::string text(size, '?');
    SUCCEEDS(get(program, text.data()));
    return text;
}

bool has(const std::string &text, const char *part) { return text.find(part) != text.npos; }

void runs(const std::string &image, const char *kernel, const char *variable) {
    CUmodule module;
    CUfunction function;
    size_t size;
    int *out;
    void *arguments[] = {&out};
    SUCCEEDS(cudaMallocManaged(&out, sizeof *out));
    SUCCEEDS(cuModuleLoadData(&module, image.data()));
    SUCCEEDS(cuModuleGetFunction(&function, module, kernel));
    REQUIRE(cuModuleGetGlobal(nullptr, &size, module, variable) == 0 && size == 8);
    SUCCEEDS(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr));
    REQUIRE(cuCtxSynchronize() == 0 && *out == 10 * (4 + 3) + 500 + 2);
    cuModuleUnload(module), cudaFree(out);
}

void fails(const char *text, const char *option, nvrtcResult status, const char *message) {
    nvrtcProgram program;
    SUCCEEDS(nvrtcCreateProgram(&program, text, "my kernel.cu", 0, nullptr, nullptr));
    REQUIRE(nvrtcCompileProgram(program, 1, &option) == status);
    REQUIRE(has(read(program, nvrtcGetProgramLogSize, nvrtcGetProgramLog), message));
    SUCCEEDS(nvrtcDestroyProgram(&program));
}

int main() {
    cudaDeviceProp device;
    SUCCEEDS(cudaGetDeviceProperties(&device, 0));
    std::string architecture =
        "--gpu-architecture=sm_" + std::to_string(10 * device.major + device.minor);
    const char *headers[] = {"__device__ int scale(int x) { return 10 * x; }",
                             "#define OUTSIDE 500"};
    const char *names[] = {"scale/by.h", "../outside.h"}, *kernel, *variable;
    const char *options[] = {architecture.c_str(), "-DPAIR(a,b)=(a+b)", "--std=c++17",
                             "-default-device"};
    nvrtcProgram program;
    SUCCEEDS(nvrtcCreateProgram(&program, source, nullptr, 2, headers, names));
    SUCCEEDS(nvrtcAddNameExpression(program, "space::run<int, 2 + 2>"));
    SUCCEEDS(nvrtcAddNameExpression(program, "&space::offset"));
    REQUIRE(nvrtcGetLoweredName(program, "&space::offset", &variable) ==
            NVRTC_ERROR_NO_LOWERED_NAMES_BEFORE_COMPILATION);
    nvrtcResult status = nvrtcCompileProgram(program, 4, options);
    fputs(read(program, nvrtcGetProgramLogSize, nvrtcGetProgramLog).c_str(), stdout);
    SUCCEEDS(status);
    SUCCEEDS(nvrtcGetLoweredName(program, "space::run<int, 2 + 2>", &kernel));
    SUCCEEDS(nvrtcGetLoweredName(program, "&space::offset", &variable));
    REQUIRE(std::string(kernel) == "_ZN5space3runIiLi4EEEvPT_");
    REQUIRE(nvrtcGetLoweredName(program, "other", &kernel) ==
            NVRTC_ERROR_NAME_EXPRESSION_NOT_VALID);
    runs(read(program, nvrtcGetPTXSize, nvrtcGetPTX), kernel, variable);
    runs(read(program, nvrtcGetCUBINSize, nvrtcGetCUBIN), kernel, variable);
    SUCCEEDS(nvrtcDestroyProgram(&program));

    fails("\n__global__ void k() { missing(); }", "-w", NVRTC_ERROR_COMPILATION, "my kernel.cu");
    fails("int f();\n__global__ void k() { f(); }", "-w", NVRTC_ERROR_COMPILATION, "error");
    fails("", "--no-such-option", NVRTC_ERROR_INVALID_OPTION, "--no-such-option");
    fails("", "-arch=sm_1000", NVRTC_ERROR_INVALID_OPTION, "arch");
    puts("ok");
}
