// Runs the cases on the first OpenCL platform. Each is built on its first launch, as ours are.

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>

#include <fstream>
#include <iterator>
#include <map>

class Backend {
  public:
    Backend(const char *kernels, float *a, float *b) {
        std::ifstream file(kernels);
        source.assign(std::istreambuf_iterator<char>(file), {});
        cl_platform_id platform;
        check(clGetPlatformIDs(1, &platform, nullptr));
        check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, &device, nullptr));
        context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
        queue = clCreateCommandQueueWithProperties(context, device, nullptr, nullptr);
        buffers[0] = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, BYTES, a, nullptr);
        buffers[1] = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, BYTES, b, nullptr);
        buffers[2] = clCreateBuffer(context, CL_MEM_READ_WRITE, BYTES, nullptr, nullptr);
    }

    void clear() {
        float zero = 0;
        check(clEnqueueFillBuffer(queue, buffers[2], &zero, sizeof zero, 0, BYTES, 0, nullptr,
                                  nullptr));
        check(clFinish(queue));
    }

    void run(const Case &each) {
        cl_kernel &kernel = built[each.name];
        if (!kernel) kernel = build(each);
        size_t threads[] = {each.threads.x, each.threads.y}, block[] = {each.block.x, each.block.y};
        cl_uint axes = each.threads.y > 1 ? 2 : 1;
        check(clEnqueueNDRangeKernel(queue, kernel, axes, nullptr, threads, block, 0, nullptr,
                                     nullptr));
        check(clFinish(queue));
    }

    void read(float *out) {
        check(clEnqueueReadBuffer(queue, buffers[2], CL_TRUE, 0, BYTES, out, 0, nullptr, nullptr));
    }

  private:
    cl_kernel build(const Case &each) {
        // The macros and this one kernel, so that the first launch pays for no other.
        std::string text = source, own = std::string("\nKERNEL(") + each.name + ")";
        size_t start = text.find(own), end = text.find("\n}\n", start);
        text = text.substr(0, text.find("\nKERNEL(")) + text.substr(start, end + 3 - start);
        const char *start_of_text = text.c_str();
        cl_program program =
            clCreateProgramWithSource(context, 1, &start_of_text, nullptr, nullptr);
        check(clBuildProgram(program, 1, &device, "-cl-std=CL3.0", nullptr, nullptr));
        cl_kernel kernel = clCreateKernel(program, each.name, nullptr);
        for (cl_uint i = 0; i < 3; i++)
            check(clSetKernelArg(kernel, i, sizeof(cl_mem), &buffers[i]));
        check(clSetKernelArg(kernel, 3, sizeof each.n, &each.n));
        return kernel;
    }

    static void check(cl_int status) {
        if (status == CL_SUCCESS) return;
        std::fprintf(stderr, "OpenCL error %d\n", status);
        std::exit(1);
    }

    std::string source;
    cl_device_id device = nullptr;
    cl_context context;
    cl_command_queue queue;
    cl_mem buffers[3];
    std::map<std::string, cl_kernel> built;
};
