// Runs the cases through the CUDA runtime.

class Backend {
  public:
    Backend(const char *, const float *a, const float *b) {
        for (float *&buffer : buffers) check(cudaMalloc(&buffer, BYTES));
        check(cudaMemcpy(buffers[0], a, BYTES, cudaMemcpyHostToDevice));
        check(cudaMemcpy(buffers[1], b, BYTES, cudaMemcpyHostToDevice));
    }

    void clear() {
        check(cudaMemset(buffers[2], 0, BYTES));
        check(cudaDeviceSynchronize());
    }

    void run(const Case &each) {
        dim3 grid(each.threads.x / each.block.x, each.threads.y / each.block.y);
        each.kernel<<<grid, each.block>>>(buffers[0], buffers[1], buffers[2], each.n);
        check(cudaGetLastError());
        check(cudaDeviceSynchronize());
    }

    void read(float *out) { check(cudaMemcpy(out, buffers[2], BYTES, cudaMemcpyDeviceToHost)); }

  private:
    static void check(cudaError_t status) {
        if (status == cudaSuccess) return;
        std::fprintf(stderr, "%s\n", cudaGetErrorString(status));
        std::exit(1);
    }

    float *buffers[3] = {};
};
