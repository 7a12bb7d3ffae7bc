// The checker sees what a library reads and writes, and reports it at the call.
// FLAGS: -lcublas -lcufft -lcurand
#include <initializer_list>

#include <cublas_v2.h>
#include <cufft.h>
#include <curand.h>

__global__ void fill(float *values) { values[threadIdx.x] = 1; }

int main() {
    float *a, *c, *fresh, one = 1, zero = 0;
    for (float **each : {&a, &c, &fresh}) cudaMalloc(each, 16 * sizeof(float));
    cudaMemset(a, 0, 16 * sizeof(float));
    cublasHandle_t h;
    cublasCreate(&h);
    auto N = CUBLAS_OP_N;
    // clang-format off
    cublasSgemm(h, N, N, 4, 4, 4, &one, a, 5, a, 4, &zero, c, 4); // FAULT: reads A outside its allocation
    cublasSgemm(h, N, N, 4, 4, 4, &one, a, 4, a, 4, &zero, c, 8); // FAULT: C spans 112 bytes
    cublasSgemm(h, N, N, 4, 4, 4, &one, a, 4, a, 3, &zero, c, 4); // FAULT: of B is 3, and must be at least 4
    cublasSgemm(h, N, N, 4, 4, 4, &one, a, 4, a, 4, &one, fresh, 4); // FAULT: a part of C that nothing wrote
    cublasSscal(h, 1, &one, &zero, 1); // FAULT: cublasSscal_v2 writes x outside
    // clang-format on

    // Only one triangle is written, and only that is read.
    cudaFree(c), cudaMalloc(&c, 16 * sizeof(float));
    cublasSsyrk(h, CUBLAS_FILL_MODE_LOWER, N, 4, 4, &one, a, 4, &zero, c, 4);
    cublasStrmv(h, CUBLAS_FILL_MODE_LOWER, N, CUBLAS_DIAG_NON_UNIT, 4, c, 4, a, 1);
    cublasSasum(h, 16, c, 1, &zero); // FAULT: a part of x that nothing wrote

    cufftHandle plan;
    curandGenerator_t generator;
    cufftPlan1d(&plan, 16, CUFFT_R2C, 1);
    cufftExecR2C(plan, a, (cufftComplex *)c); // FAULT: odata spans 72 bytes
    curandCreateGenerator(&generator, CURAND_RNG_PSEUDO_DEFAULT);
    curandGenerateUniform(generator, c, 17); // FAULT: its end by 4 bytes
    cudaDeviceSynchronize();

    cudaStream_t stream;
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    fill<<<1, 16, 0, stream>>>(a);
    cublasScopy(h, 16, a, 1, c, 1); // FAULT: by a call of cublasScopy_v2
    cudaDeviceSynchronize();
    for (float *each : {a, c, fresh}) cudaFree(each);
}
