// What each host library makes of seeded input, one line for each call. The input is small integers,
// so that a sum is exact in any order.
#include <cmath>
#include <vector>

#include <cublasLt.h>
#include <cublas_v2.h>
#include <cuda_bf16.h>
#include <cufft.h>
#include <curand.h>

const int M = 24, N = 16, K = 32, SIZE = 4096;

template <class T> T *seeded(unsigned state) {
    T *values;
    if (cudaMallocManaged(&values, SIZE * sizeof(T))) exit(1);
    for (int i = 0; i < SIZE; i++) values[i] = T(int((state = state * 1664525 + 7) >> 29) - 4);
    return values;
}

// Prints the status, a digest of the values to the nearest 1/16, and the first few.
template <class T> void show(const char *name, int status, const T *values, int count = SIZE) {
    if (cudaDeviceSynchronize()) exit(1);
    unsigned digest = 0;
    for (int i = 0; i < count; i++) digest = digest * 31 + llround(double(values[i]) * 16);
    printf("%s: status %d, digest %08x,", name, status, digest);
    for (int i = 0; i < min(count, 4); i++) printf(" %.3f", double(values[i]) + 0.0);
    puts("");
}
#define SHOW(result, function, ...) show(#function, function(__VA_ARGS__), result)

void blas() {
    cublasHandle_t h;
    if (cublasCreate(&h)) exit(1);
    float *a = seeded<float>(1), *b = seeded<float>(2), *c = seeded<float>(3), two = 2, one = 1;
    const auto n = CUBLAS_OP_N, t = CUBLAS_OP_T;
    const auto lower = CUBLAS_FILL_MODE_LOWER;
    SHOW(c, cublasSaxpy, h, K, &two, a, 3, c, -2);
    SHOW(c, cublasSdot, h, K, a, 1, b, 2, c);
    int largest;
    show("cublasIsamax", cublasIsamax(h, K, a, 2, &largest), &largest, 1);
    SHOW(c, cublasSgemv, h, t, M, N, &two, a, K, b, 2, &one, c, 1);
    SHOW(c, cublasSgbmv, h, n, M, N, 2, 3, &two, a, K, b, 1, &one, c, 1);
    SHOW(c, cublasSspr2, h, lower, N, &two, a, 1, b, 1, c);
    SHOW(c, cublasSgemm, h, n, t, M, N, K, &two, a, K, b, K, &one, c, K);
    SHOW(c, cublasSgemm, h, n, t, M, N, K, &two, a, M - 1, b, K, &one, c, K);
    SHOW(c, cublasSsyrk, h, lower, t, N, K, &two, a, K, &one, c, K);
    SHOW(c, cublasSgemmStridedBatched, h, t, n, M, N, K, &two, a, K, 800, b, K, 0, &one, c, M, 400,
         3);
    SHOW(b, cublasStrsm, h, CUBLAS_SIDE_LEFT, lower, n, CUBLAS_DIAG_UNIT, 4, N, &two, a, K, b, K);

    double *x = seeded<double>(4), *y = seeded<double>(5);
    cuDoubleComplex scale = {1, -2}, *left = reinterpret_cast<cuDoubleComplex *>(x);
    SHOW(y, cublasZgemm, h, CUBLAS_OP_C, n, M, N, K, &scale, left, K, left, K, &scale,
         reinterpret_cast<cuDoubleComplex *>(y), M);
    __nv_bfloat16 *halves = seeded<__nv_bfloat16>(6);
    SHOW(c, cublasGemmEx, h, t, n, M, N, K, &two, halves, CUDA_R_16BF, K, halves, CUDA_R_16BF, K,
         &one, c, CUDA_R_32F, M, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);
    int8_t *bytes = seeded<int8_t>(7);
    int *sums = seeded<int>(8), unit = 1;
    SHOW(sums, cublasGemmEx, h, t, n, M, N, K, &unit, bytes, CUDA_R_8I, K, bytes, CUDA_R_8I, K,
         &unit, sums, CUDA_R_32I, M, CUBLAS_COMPUTE_32I, CUBLAS_GEMM_DEFAULT);
}

void blas_lt(cublasLtEpilogue_t epilogue) {
    float *a = seeded<float>(1), *bias = seeded<float>(2), *d = seeded<float>(3), one = 1, zero = 0;
    cublasLtHandle_t handle;
    cublasLtMatmulDesc_t product;
    cublasLtMatrixLayout_t left, right, result;
    cublasLtCreate(&handle);
    cublasLtMatmulDescCreate(&product, CUBLAS_COMPUTE_32F, CUDA_R_32F);
    cublasLtMatmulDescSetAttribute(product, CUBLASLT_MATMUL_DESC_EPILOGUE, &epilogue, 4);
    cublasLtMatmulDescSetAttribute(product, CUBLASLT_MATMUL_DESC_BIAS_POINTER, &bias, 8);
    cublasLtMatrixLayoutCreate(&left, CUDA_R_32F, M, K, M);
    cublasLtMatrixLayoutCreate(&right, CUDA_R_32F, K, N, K);
    cublasLtMatrixLayoutCreate(&result, CUDA_R_32F, M, N, M);
    printf("epilogue %d, ", epilogue);
    SHOW(d, cublasLtMatmul, handle, product, &one, a, left, a, right, &zero, d, result, d, result,
         nullptr, nullptr, 0, nullptr);
    show("its bias", 0, bias);
}

void fft() {
    double *signal = seeded<double>(1), *spectrum = seeded<double>(2);
    auto *in = reinterpret_cast<cufftDoubleComplex *>(signal);
    auto *out = reinterpret_cast<cufftDoubleComplex *>(spectrum);
    cufftHandle plan;
    cufftPlan1d(&plan, 35, CUFFT_Z2Z, 3);
    SHOW(spectrum, cufftExecZ2Z, plan, in, out, CUFFT_INVERSE);
    cufftPlan3d(&plan, 3, 5, 8, CUFFT_D2Z);
    SHOW(spectrum, cufftExecD2Z, plan, signal, out);
    cufftPlan3d(&plan, 3, 5, 8, CUFFT_Z2D);
    SHOW(signal, cufftExecZ2D, plan, out, signal);
}

void random(curandRngType_t kind) {
    curandGenerator_t generator;
    unsigned *bits = seeded<unsigned>(1);
    double *reals = seeded<double>(2);
    printf("generator %d: status %d\n", kind, curandCreateGenerator(&generator, kind));
    curandSetPseudoRandomGeneratorSeed(generator, 42);
    curandSetGeneratorOffset(generator, 10);
    SHOW(bits, curandGenerate, generator, bits, SIZE);
    SHOW(reals, curandGenerateUniformDouble, generator, reals, SIZE);
    SHOW(reals, curandGenerateNormalDouble, generator, reals, SIZE, 1, 2);
}

int main() {
    blas();
    for (auto epilogue : {CUBLASLT_EPILOGUE_BIAS, CUBLASLT_EPILOGUE_RELU_BIAS,
                          CUBLASLT_EPILOGUE_GELU_BIAS, CUBLASLT_EPILOGUE_BGRADA})
        blas_lt(epilogue);
    fft();
    for (auto kind : {CURAND_RNG_PSEUDO_XORWOW, CURAND_RNG_PSEUDO_MRG32K3A,
                      CURAND_RNG_PSEUDO_PHILOX4_32_10, CURAND_RNG_QUASI_SOBOL32})
        random(kind);
}
