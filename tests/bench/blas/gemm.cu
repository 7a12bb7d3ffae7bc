// `make bench-blas`: our cuBLAS against OpenBLAS on the same cores. Each time is the least of several
// runs, which take turns.
// FLAGS: -lcublas -lopenblas
#include <algorithm>
#include <random>
#include <vector>

#include <cblas.h>
#include <cublas_v2.h>

#include "seconds.h"

template <class T, class Ours, class Theirs>
double compare(const char *name, Ours ours, Theirs theirs, int m, int n, int k, bool flips_a,
               bool flips_b) {
    T *a, *b, *c, *expected, one = 1, zero = 0;
    cublasHandle_t handle;
    std::minstd_rand engine;
    for (auto [array, size] :
         {std::pair(&a, m * k), {&b, k * n}, {&c, m * n}, {&expected, m * n}}) {
        if (cudaMallocManaged(array, size * sizeof(T))) exit(1);
        std::generate_n(*array, size, [&] { return T(engine() % 9) - 4; });
    }
    cublasCreate(&handle);
    int lda = flips_a ? k : m, ldb = flips_b ? n : k;
    double own = INFINITY, peer = INFINITY;
    for (int round = 0; round < 8; round++) {
        own = std::min(own, seconds([&] {
                           ours(handle, cublasOperation_t(flips_a), cublasOperation_t(flips_b), m,
                                n, k, &one, a, lda, b, ldb, &zero, c, m);
                           cudaDeviceSynchronize();
                       }));
        peer = std::min(peer, seconds([&] {
                            theirs(CblasColMajor, flips_a ? CblasTrans : CblasNoTrans,
                                   flips_b ? CblasTrans : CblasNoTrans, m, n, k, one, a, lda, b,
                                   ldb, zero, expected, m);
                        }));
    }
    // Sums of small integers are exact in any order.
    if (!std::equal(c, c + m * n, expected)) puts("the results differ"), exit(1);
    double operations = 2e-9 * m * n * k;
    printf("| %s %c%c | %d × %d × %d | %.0f | %.0f | %.2f |\n", name, "NT"[flips_a], "NT"[flips_b],
           m, n, k, operations / own, operations / peer, peer / own);
    for (T *array : {a, b, c, expected}) cudaFree(array);
    return peer / own;
}

int main() {
    printf("OpenBLAS's kernels for %s, on %d threads\n\n", openblas_get_corename(),
           openblas_get_num_threads());
    puts("| Product | m × n × k | Ours, GFLOP/s | OpenBLAS | Ratio |\n|---|---|---|---|---|");
    auto single = [](auto... shape) {
        return compare<float>("SGEMM", cublasSgemm, cblas_sgemm, shape...);
    };
    std::vector<double> ratios = {
        single(1024, 1024, 1024, false, false),
        single(1024, 1024, 1024, true, false),
        single(1024, 1024, 1024, false, true),
        single(256, 256, 256, false, false),
        single(3072, 256, 768, true, false),
        single(4096, 16, 4096, true, false),
        compare<double>("DGEMM", cublasDgemm, cblas_dgemm, 1024, 1024, 1024, false, false),
    };
    double logarithms = 0;
    for (double ratio : ratios) logarithms += log(ratio);
    printf("\nGeometric mean %.2f, worst %.2f\n", exp(logarithms / ratios.size()),
           *std::min_element(ratios.begin(), ratios.end()));
}
