// Calls take their turn in a stream, can be captured, and refuse bad arguments with cuBLAS's statuses.
// FLAGS: -lcublas
// UNCHECKED: it passes a wrong leading dimension on purpose
#include "Inputs/arrays.h"

__global__ void add_one(float *value) { *value += 1; }

void order_and_capture() {
    Array<float> x(spaced(1)), alpha(spaced(1));
    x.host[0] = 1, alpha.host[0] = 1, x.upload(), alpha.upload();
    cudaStream_t stream, found;
    SUCCEEDS(cudaStreamCreate(&stream));
    SUCCEEDS(cublasSetStream(blas, stream));
    REQUIRE(cublasGetStream(blas, &found) == 0 && found == stream);

    // A factor on the host is read at the call, and one on the device in its turn.
    float factor = 10;
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    SUCCEEDS(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    SUCCEEDS(cublasSscal(blas, 1, &factor, x.data, 1));
    add_one<<<1, 1, 0, stream>>>(alpha.data);
    SUCCEEDS(cublasSetPointerMode(blas, CUBLAS_POINTER_MODE_DEVICE));
    SUCCEEDS(cublasSscal(blas, 1, alpha.data, x.data, 1));
    SUCCEEDS(cublasSetPointerMode(blas, CUBLAS_POINTER_MODE_HOST));
    SUCCEEDS(cudaStreamEndCapture(stream, &graph));
    factor = 0;
    REQUIRE(x.fetch().host[0] == 1);
    SUCCEEDS(cudaGraphInstantiate(&executable, graph));
    for (int round = 0; round < 2; round++) SUCCEEDS(cudaGraphLaunch(executable, stream));
    float sum = 0;
    SUCCEEDS(cublasSasum(blas, 1, x.data, 1, &sum));
    REQUIRE(sum == 10 * 2 * 10 * 3);
    cudaGraphExecDestroy(executable), cudaGraphDestroy(graph);

    // A result for the host cannot wait for a graph.
    SUCCEEDS(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    REQUIRE(cublasSasum(blas, 1, x.data, 1, &sum) != CUBLAS_STATUS_SUCCESS);
    REQUIRE(cudaStreamEndCapture(stream, &graph) == cudaErrorStreamCaptureInvalidated);
    cudaGetLastError();
    SUCCEEDS(cublasSetStream(blas, nullptr));
    cudaStreamDestroy(stream);
}

void zeros_hide_what_they_multiply() {
    Array<float> a(full(2, 2)), c(full(2, 2));
    c.each([&](int, int, long at) { c.host[at] = NAN; });
    c.upload();
    float zero = 0, one = 1;
    SUCCEEDS(cublasSgemm(blas, CUBLAS_OP_N, CUBLAS_OP_N, 2, 2, 2, &one, a.data, a.step, a.data,
                         a.step, &zero, c.data, c.step));
    REQUIRE(c.becomes(a.dense() * a.dense()));
    SUCCEEDS(cublasSgeam(blas, CUBLAS_OP_T, CUBLAS_OP_N, 2, 2, &one, a.data, a.step, &zero, nullptr,
                         2, c.data, c.step));
    REQUIRE(c.becomes(a.dense().op(CUBLAS_OP_T)));
}

void statuses() {
    Array<float> a(full(4, 4));
    float one = 1, *p = a.data;
    auto n = CUBLAS_OP_N;
    REQUIRE(cublasSgemm(nullptr, n, n, 4, 4, 4, &one, p, 4, p, 4, &one, p, 4) ==
            CUBLAS_STATUS_NOT_INITIALIZED);
    REQUIRE(cublasSgemm(blas, n, n, 4, 4, 4, &one, p, 3, p, 4, &one, p, 4) ==
            CUBLAS_STATUS_INVALID_VALUE);
    REQUIRE(cublasSgemm(blas, n, n, 4, -1, 4, &one, p, 4, p, 4, &one, p, 4) ==
            CUBLAS_STATUS_INVALID_VALUE);
    REQUIRE(cublasSgemm(blas, cublasOperation_t(7), n, 4, 4, 4, &one, p, 4, p, 4, &one, p, 4) ==
            CUBLAS_STATUS_INVALID_VALUE);
    REQUIRE(cublasSgemv(blas, n, 4, 4, &one, p, 4, p, 0, &one, p, 1) ==
            CUBLAS_STATUS_INVALID_VALUE);
    REQUIRE(cublasGemmEx(blas, n, n, 2, 2, 2, &one, p, CUDA_R_32F, 2, p, CUDA_R_32F, 2, &one, p,
                         CUDA_R_16F, 2, CUBLAS_COMPUTE_32F,
                         CUBLAS_GEMM_DEFAULT) == CUBLAS_STATUS_NOT_SUPPORTED);
    REQUIRE(cublasSetPointerMode(blas, cublasPointerMode_t(2)) == CUBLAS_STATUS_INVALID_VALUE);
    REQUIRE(a.becomes(a.dense()) && cudaGetLastError() == cudaSuccess);

    cublasMath_t mode;
    SUCCEEDS(cublasSetMathMode(blas, CUBLAS_TF32_TENSOR_OP_MATH));
    REQUIRE(cublasGetMathMode(blas, &mode) == 0 && mode == CUBLAS_TF32_TENSOR_OP_MATH);
    REQUIRE(strcmp(cublasGetStatusName(CUBLAS_STATUS_INVALID_VALUE),
                   "CUBLAS_STATUS_INVALID_VALUE") == 0);
}

int main() {
    SUCCEEDS(cublasCreate(&blas));
    order_and_capture();
    zeros_hide_what_they_multiply();
    statuses();
    SUCCEEDS(cublasDestroy(blas));
    puts("ok");
}
