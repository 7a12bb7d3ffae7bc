// Level 3 and its batched and mixed forms, over random shapes, strides and transposes.
// FLAGS: -lcublas -O2
// ENV: CLEAVE_THREADS=1
// ENV: CLEAVE_THREADS=5
// ENV: CLEAVE_CHECK=all
#include "Inputs/arrays.h"

template <class In, class Out, class Scale> struct Product {
    int m, n, k, count;
    cublasOperation_t how_a = any_op(), how_b = any_op();
    Array<In> a, b;
    Array<Out> c;
    Scale alpha = any<Scale>(), beta = between(0, 2) ? any<Scale>() : Scale{};

    Product(int m, int n, int k, int count)
        : m(m), n(n), k(k), count(count), a(full(m, k, how_a, sizeof(In) == 1 ? 4 : 1), count),
          b(full(k, n, how_b, sizeof(In) == 1 ? 4 : 1), count), c(full(m, n), count) {}

    bool is_right() {
        return c.becomes([&](int i) {
            return alpha * (a.dense(i).op(how_a) * b.dense(i).op(how_b)) + beta * c.dense(i);
        });
    }
};

template <class T> void general(int m, int n, int k) {
    Product<T, T, T> p(m, n, k, 1);
    SUCCEEDS(BLAS(gemm)(blas, p.how_a, p.how_b, m, n, k, &p.alpha, p.a.data, p.a.step, p.b.data,
                        p.b.step, &p.beta, p.c.data, p.c.step));
    REQUIRE(p.is_right());
}

template <class T> void batched(int m, int n, int k) {
    Product<T, T, T> p(m, n, k, 3);
    SUCCEEDS(BLAS(gemmBatched_64)(blas, p.how_a, p.how_b, m, n, k, &p.alpha, p.a.pointers, p.a.step,
                                  p.b.pointers, p.b.step, &p.beta, p.c.pointers, p.c.step, 3));
    REQUIRE(p.is_right());
    SUCCEEDS(BLAS(gemmStridedBatched)(blas, p.how_a, p.how_b, m, n, k, &p.alpha, p.a.data, p.a.step,
                                      p.a.stride, p.b.data, p.b.step, p.b.stride, &p.beta, p.c.data,
                                      p.c.step, p.c.stride, 3));
    REQUIRE(p.is_right());
}

template <class In, class Out, class Scale>
void mixed(cudaDataType in, cudaDataType out, cublasComputeType_t compute) {
    for (int round = 0; round < 6; round++) {
        int m = between(1, 90), n = between(1, 90), k = round ? between(1, 20) : 600;
        Product<In, Out, Scale> p(m, n, k, 2), one(m, n, k, 1);
        SUCCEEDS(cublasGemmEx(blas, one.how_a, one.how_b, m, n, k, &one.alpha, one.a.data, in,
                              one.a.step, one.b.data, in, one.b.step, &one.beta, one.c.data, out,
                              one.c.step, compute, CUBLAS_GEMM_DEFAULT));
        REQUIRE(one.is_right());
        SUCCEEDS(cublasGemmStridedBatchedEx(blas, p.how_a, p.how_b, m, n, k, &p.alpha, p.a.data, in,
                                            p.a.step, p.a.stride, p.b.data, in, p.b.step,
                                            p.b.stride, &p.beta, p.c.data, out, p.c.step,
                                            p.c.stride, 2, compute, CUBLAS_GEMM_DEFAULT));
        REQUIRE(p.is_right());
        SUCCEEDS(cublasGemmBatchedEx(blas, p.how_a, p.how_b, m, n, k, &p.alpha,
                                     (void **)p.a.pointers, in, p.a.step, (void **)p.b.pointers, in,
                                     p.b.step, &p.beta, (void **)p.c.pointers, out, p.c.step, 2,
                                     compute, CUBLAS_GEMM_DEFAULT));
        REQUIRE(p.is_right());
    }
}

void prefixed_and_grouped() {
    Product<__half, __half, __half> h(17, 9, 12, 1);
    SUCCEEDS(cublasHgemm(blas, h.how_a, h.how_b, 17, 9, 12, &h.alpha, h.a.data, h.a.step, h.b.data,
                         h.b.step, &h.beta, h.c.data, h.c.step));
    REQUIRE(h.is_right());
    Product<__half, float, float> s(17, 9, 12, 1);
    SUCCEEDS(cublasSgemmEx(blas, s.how_a, s.how_b, 17, 9, 12, &s.alpha, s.a.data, CUDA_R_16F,
                           s.a.step, s.b.data, CUDA_R_16F, s.b.step, &s.beta, s.c.data, CUDA_R_32F,
                           s.c.step));
    REQUIRE(s.is_right());

    // Two groups of the same shape, with different factors.
    Product<float, float, float> p(5, 6, 7, 3);
    cublasOperation_t how_a[] = {p.how_a, p.how_a}, how_b[] = {p.how_b, p.how_b};
    int m[] = {5, 5}, n[] = {6, 6}, k[] = {7, 7}, sizes[] = {2, 1};
    int lda[] = {p.a.step, p.a.step}, ldb[] = {p.b.step, p.b.step}, ldc[] = {p.c.step, p.c.step};
    float alphas[] = {1, 2}, betas[] = {0, 1};
    SUCCEEDS(cublasSgemmGroupedBatched(blas, how_a, how_b, m, n, k, alphas, p.a.pointers, lda,
                                       p.b.pointers, ldb, betas, p.c.pointers, ldc, 2, sizes));
    REQUIRE(p.c.becomes([&](int i) {
        return alphas[i / 2] * p.a.dense(i).op(p.how_a) * p.b.dense(i).op(p.how_b) +
               betas[i / 2] * p.c.dense(i);
    }));
}

template <class T> void symmetric(int m, int n) {
    auto side = any_side();
    auto fill = any_fill();
    T alpha = any<T>(), beta = any<T>();
    Array<T> a(full(side ? n : m, side ? n : m).half(fill)), b(full(m, n)), c(full(m, n));
    auto product = [&](bool conjugates) {
        Dense whole = a.dense().mirrored(conjugates);
        return alpha * (side ? b.dense() * whole : whole * b.dense()) + beta * c.dense();
    };
    SUCCEEDS(BLAS(symm)(blas, side, fill, m, n, &alpha, a.data, a.step, b.data, b.step, &beta,
                        c.data, c.step));
    REQUIRE(c.becomes(product(false)));
    SUCCEEDS(HERMITIAN(symm, hemm)(blas, side, fill, m, n, &alpha, a.data, a.step, b.data, b.step,
                                   &beta, c.data, c.step));
    REQUIRE(c.becomes(product(true)));
}

template <class T> void ranks(int n, int k) {
    auto fill = any_fill();
    auto plain = cublasOperation_t(between(0, 1)), conjugating = cublasOperation_t(2 * plain);
    T alpha = narrow<T>(Z(0.5, -0.25)), beta = any<T>();
    Real<T> real = 0.75, other = any<Real<T>>();
    Array<T> a(full(n, k, plain)), b(full(n, k, plain)), c(full(n, n).half(fill));
    auto outer = [&](Array<T> &x, Array<T> &y, int how) {
        return plain ? x.dense().op(how) * y.dense() : x.dense() * y.dense().op(how);
    };
    SUCCEEDS(BLAS(syrk)(blas, fill, plain, n, k, &alpha, a.data, a.step, &beta, c.data, c.step));
    REQUIRE(c.becomes(alpha * outer(a, a, 1) + beta * c.dense()));
    SUCCEEDS(BLAS(syrkx)(blas, fill, plain, n, k, &alpha, a.data, a.step, b.data, b.step, &beta,
                         c.data, c.step));
    REQUIRE(c.becomes(alpha * outer(a, b, 1) + beta * c.dense()));
    SUCCEEDS(BLAS(syr2k)(blas, fill, plain, n, k, &alpha, a.data, a.step, b.data, b.step, &beta,
                         c.data, c.step));
    REQUIRE(c.becomes(alpha * (outer(a, b, 1) + outer(b, a, 1)) + beta * c.dense()));
    SUCCEEDS(HERMITIAN(syrk, herk)(blas, fill, conjugating, n, k, &real, a.data, a.step, &other,
                                   c.data, c.step));
    REQUIRE(c.becomes(real * outer(a, a, 2) + other * c.dense().mirrored(true)));
    SUCCEEDS(HERMITIAN(syr2k, her2k)(blas, fill, conjugating, n, k, &alpha, a.data, a.step, b.data,
                                     b.step, &other, c.data, c.step));
    REQUIRE(c.becomes(alpha * outer(a, b, 2) + conj(widen(alpha)) * outer(b, a, 2) +
                      other * c.dense()));
}

template <class T> void triangular(int m, int n) {
    auto side = any_side();
    auto fill = any_fill();
    auto how = any_op();
    auto diagonal = any_diagonal();
    T two = narrow<T>(2), half = narrow<T>(0.5);
    Array<T> a(full(side ? n : m, side ? n : m).half(fill), 2), b(full(m, n), 2);
    a.tame();
    auto product = [&](int i) {
        Dense whole = a.dense(i).with_diagonal(diagonal).op(how);
        return two * (side ? b.dense(i) * whole : whole * b.dense(i));
    };
    Dense start[] = {b.dense(0), b.dense(1)};
    for (bool is_batched : {false, true}) {
        for (int i = 0; i < 2; i++)
            SUCCEEDS(BLAS(trmm)(blas, side, fill, how, diagonal, m, n, &two, a.data + i * a.stride,
                                a.step, b.data + i * b.stride, b.step, b.data + i * b.stride,
                                b.step));
        REQUIRE(b.becomes(product));
        if (is_batched)
            SUCCEEDS(BLAS(trsmBatched)(blas, side, fill, how, diagonal, m, n, &half, a.pointers,
                                       a.step, b.pointers, b.step, 2));
        for (int i = 0; i < 2 && !is_batched; i++)
            SUCCEEDS(BLAS(trsm)(blas, side, fill, how, diagonal, m, n, &half, a.data + i * a.stride,
                                a.step, b.data + i * b.stride, b.step));
        REQUIRE(b.becomes([&](int i) { return start[i]; }));
    }
}

template <class T> void elementwise(int m, int n) {
    auto how_a = any_op(), how_b = any_op();
    auto side = any_side();
    T alpha = any<T>(), beta = any<T>();
    Array<T> a(full(m, n, how_a)), b(full(m, n, how_b)), c(full(m, n)), x(spaced(side ? n : m));
    SUCCEEDS(BLAS(geam)(blas, how_a, how_b, m, n, &alpha, a.data, a.step, &beta, b.data, b.step,
                        c.data, c.step));
    REQUIRE(c.becomes(alpha * a.dense().op(how_a) + beta * b.dense().op(how_b)));
    SUCCEEDS(BLAS(dgmm)(blas, side, m, n, c.data, c.step, x.data, x.step, c.data, c.step));
    Dense old = c.dense(), factors = x.dense();
    REQUIRE(c.becomes({m, n, [&](int i, int j) { return old(i, j) * factors(side ? j : i, 0); }}));
}

template <class T> void factors(int n) {
    Array<T> a(full(n, n), 2), b(full(n, 3), 2), inverse(full(n, n), 2);
    Array<int> pivots(spaced(2 * n, 1)), info(spaced(2, 1));
    // With its rows in reverse, it needs exchanges.
    a.tame();
    for (int i = 0; i < 2; i++)
        for (int j = 0; j < n; j++)
            std::reverse(&a.host[i * a.stride + a.place(0, j)],
                         &a.host[i * a.stride + a.place(0, j)] + n);
    a.upload();
    Dense matrix = a.dense(1), sides = b.dense(1),
          identity(n, n, [](int i, int j) { return i == j; });
    auto how = any_op();
    int status = 1;
    SUCCEEDS(BLAS(matinvBatched)(blas, n, a.pointers, a.step, inverse.pointers, inverse.step,
                                 info.data, 2));
    REQUIRE(is_near(inverse.fetch().dense(1) * matrix, identity, a.tolerance));
    SUCCEEDS(BLAS(getrfBatched)(blas, n, a.pointers, a.step, pivots.data, info.data, 2));
    REQUIRE(info.fetch().host[1] == 0 && pivots.fetch().host[n] == n);
    SUCCEEDS(BLAS(getrsBatched)(blas, how, n, 3, a.pointers, a.step, pivots.data, b.pointers,
                                b.step, &status, 2));
    REQUIRE(status == 0 && is_near(matrix.op(how) * b.fetch().dense(1), sides, a.tolerance));
    cudaMemset2D(inverse.data + inverse.stride, sizeof(T), 0, sizeof(T), n);
    SUCCEEDS(BLAS(getriBatched)(blas, n, a.pointers, a.step, pivots.data, inverse.pointers,
                                inverse.step, info.data, 2));
    REQUIRE(is_near(inverse.fetch().dense(1) * matrix, identity, a.tolerance));

    // R keeps the inner products of the columns, and the residual is at right angles to them.
    Array<T> tall(full(n + 4, n), 2), other(full(n + 4, n), 2), reflections(spaced(n, 1), 2),
        c(full(n + 4, 1), 2);
    other.tame();
    Dense before = tall.dense(1), columns = other.dense(1), target = c.dense(1);
    SUCCEEDS(BLAS(geqrfBatched)(blas, n + 4, n, tall.pointers, tall.step, reflections.pointers,
                                &status, 2));
    Dense after = tall.fetch().dense(1),
          r(n, n, [&](int i, int j) { return i <= j ? after(i, j) : 0; });
    REQUIRE(is_near(r.op(2) * r, before.op(2) * before, a.tolerance));
    SUCCEEDS(BLAS(gelsBatched)(blas, CUBLAS_OP_N, n + 4, n, 1, other.pointers, other.step,
                               c.pointers, c.step, &status, nullptr, 2));
    Dense solved = c.fetch().dense(1), x(n, 1, solved);
    REQUIRE(is_near(columns.op(2) * (columns * x), columns.op(2) * target, a.tolerance));
}

template <class T> void all() {
    general<T>(530, 70, 30), general<T>(3, 600, 520), general<T>(4, 5, 0);
    for (int round = 0; round < 24; round++) {
        auto size = [most = round < 8 ? 3 : round < 22 ? 40 : 150] { return between(1, most); };
        general<T>(size(), size(), size()), batched<T>(size(), size(), size());
        symmetric<T>(size(), size()), ranks<T>(size(), size()), triangular<T>(size(), size());
        elementwise<T>(size(), size()), factors<T>(between(1, 20));
    }
}

int main() {
    SUCCEEDS(cublasCreate(&blas));
    IN_EACH_PRECISION(all);
    mixed<__half, __half, float>(CUDA_R_16F, CUDA_R_16F, CUBLAS_COMPUTE_32F);
    mixed<__half, float, float>(CUDA_R_16F, CUDA_R_32F, CUBLAS_COMPUTE_32F);
    mixed<__nv_bfloat16, __nv_bfloat16, float>(CUDA_R_16BF, CUDA_R_16BF, CUBLAS_COMPUTE_32F);
    mixed<int8_t, int, int>(CUDA_R_8I, CUDA_R_32I, CUBLAS_COMPUTE_32I);
    mixed<float, float, float>(CUDA_R_32F, CUDA_R_32F, CUBLAS_COMPUTE_32F_FAST_TF32);
    mixed<cuComplex, cuComplex, cuComplex>(CUDA_C_32F, CUDA_C_32F, CUBLAS_COMPUTE_32F);
    prefixed_and_grouped();
    SUCCEEDS(cublasDestroy(blas));
    puts("ok");
}
