// Level 2, over random shapes, storage and increments, against dense products.
// FLAGS: -lcublas
// ENV: CLEAVE_THREADS=1
// ENV: CLEAVE_THREADS=5
// ENV: CLEAVE_CHECK=all
#include "Inputs/arrays.h"

template <class T> void general(int m, int n) {
    auto how = any_op();
    int below = between(0, m - 1), above = between(0, n - 1), count = 3;
    Array<T> a(full(m, n), count), band(banded(m, n, below, above));
    Array<T> x(spaced(how ? m : n), count), y(spaced(how ? n : m), count);
    T alpha = any<T>(), beta = any<T>();
    auto product = [&](int i) {
        return alpha * a.dense(i).op(how) * x.dense(i) + beta * y.dense(i);
    };
    SUCCEEDS(
        BLAS(gemv)(blas, how, m, n, &alpha, a.data, a.step, x.data, x.step, &beta, y.data, y.step));
    REQUIRE(y.becomes([&](int i) { return i ? y.dense(i) : product(0); }));
    SUCCEEDS(BLAS(gemvBatched)(blas, how, m, n, &alpha, a.pointers, a.step, x.pointers, x.step,
                               &beta, y.pointers, y.step, count));
    REQUIRE(y.becomes(product));
    SUCCEEDS(BLAS(gemvStridedBatched_64)(blas, how, m, n, &alpha, a.data, a.step, a.stride, x.data,
                                         x.step, x.stride, &beta, y.data, y.step, y.stride, count));
    REQUIRE(y.becomes(product));
    SUCCEEDS(BLAS(gbmv)(blas, how, m, n, below, above, &alpha, band.data, band.step, x.data, x.step,
                        &beta, y.data, y.step));
    REQUIRE(y.becomes([&](int i) {
        return i ? y.dense(i) : alpha * band.dense().op(how) * x.dense() + beta * y.dense();
    }));

    Array<T> c(full(m, n)), u(spaced(m)), v(spaced(n));
    SUCCEEDS(PICK(Sger, Dger, Cgeru, Zgeru)(blas, m, n, &alpha, u.data, u.step, v.data, v.step,
                                            c.data, c.step));
    REQUIRE(c.becomes(alpha * u.dense() * v.dense().op(CUBLAS_OP_T) + c.dense()));
    SUCCEEDS(PICK(Sger, Dger, Cgerc, Zgerc)(blas, m, n, &alpha, u.data, u.step, v.data, v.step,
                                            c.data, c.step));
    REQUIRE(c.becomes(alpha * u.dense() * v.dense().op(CUBLAS_OP_C) + c.dense()));
}

// One triangle, in each kind of storage.
template <class T> struct Halves {
    cublasFillMode_t fill = any_fill();
    int k;
    Array<T> whole, band, pack;

    explicit Halves(int n)
        : k(between(0, n - 1)), whole(full(n, n).half(fill)),
          band(banded(n, n, fill ? 0 : k, fill ? k : 0)), pack(packed(n, fill)) {}
};

template <class T> void symmetric(int n) {
    Halves<T> halves(n);
    auto fill = halves.fill;
    Array<T> x(spaced(n)), y(spaced(n)), &a = halves.whole, &band = halves.band,
                                         &pack = halves.pack;
    T alpha = narrow<T>(Z(0.5, -0.25)), beta = any<T>();
    auto product = [&](Array<T> &of, bool conjugates) {
        return alpha * of.dense().mirrored(conjugates) * x.dense() + beta * y.dense();
    };
    SUCCEEDS(
        BLAS(symv)(blas, fill, n, &alpha, a.data, a.step, x.data, x.step, &beta, y.data, y.step));
    REQUIRE(y.becomes(product(a, false)));
    SUCCEEDS(HERMITIAN(symv, hemv)(blas, fill, n, &alpha, a.data, a.step, x.data, x.step, &beta,
                                   y.data, y.step));
    REQUIRE(y.becomes(product(a, true)));
    SUCCEEDS(HERMITIAN(sbmv, hbmv)(blas, fill, n, halves.k, &alpha, band.data, band.step, x.data,
                                   x.step, &beta, y.data, y.step));
    REQUIRE(y.becomes(product(band, true)));
    SUCCEEDS(HERMITIAN(spmv, hpmv)(blas, fill, n, &alpha, pack.data, x.data, x.step, &beta, y.data,
                                   y.step));
    REQUIRE(y.becomes(product(pack, true)));

    Real<T> real = 0.75;
    Dense u = x.dense(), v = y.dense(), once = real * u * u.op(CUBLAS_OP_C);
    Dense twice = alpha * u * v.op(CUBLAS_OP_C) + conj(widen(alpha)) * v * u.op(CUBLAS_OP_C);
    SUCCEEDS(BLAS(syr)(blas, fill, n, &alpha, x.data, x.step, a.data, a.step));
    REQUIRE(a.becomes(alpha * u * u.op(CUBLAS_OP_T) + a.dense()));
    SUCCEEDS(BLAS(syr2)(blas, fill, n, &alpha, x.data, x.step, y.data, y.step, a.data, a.step));
    REQUIRE(a.becomes(alpha * (u * v.op(CUBLAS_OP_T) + v * u.op(CUBLAS_OP_T)) + a.dense()));
    SUCCEEDS(HERMITIAN(syr, her)(blas, fill, n, &real, x.data, x.step, a.data, a.step));
    REQUIRE(a.becomes(once + a.dense().mirrored(true)));
    SUCCEEDS(HERMITIAN(syr2, her2)(blas, fill, n, &alpha, x.data, x.step, y.data, y.step, a.data,
                                   a.step));
    REQUIRE(a.becomes(twice + a.dense()));
    SUCCEEDS(
        HERMITIAN(spr2, hpr2)(blas, fill, n, &alpha, x.data, x.step, y.data, y.step, pack.data));
    REQUIRE(pack.becomes(twice + pack.dense().mirrored(true)));
    SUCCEEDS(HERMITIAN(spr, hpr)(blas, fill, n, &real, x.data, x.step, pack.data));
    REQUIRE(pack.becomes(once + pack.dense()));

    SUCCEEDS(BLAS(trttp)(blas, fill, n, a.data, a.step, pack.data));
    REQUIRE(pack.becomes(a.dense()));
    Array<T> unpacked(full(n, n).half(fill));
    SUCCEEDS(BLAS(tpttr)(blas, fill, n, pack.data, unpacked.data, unpacked.step));
    REQUIRE(unpacked.becomes(a.dense()));
}

// Each solution undoes the product before it.
template <class T> void triangular(int n) {
    Halves<T> halves(n);
    auto fill = halves.fill;
    auto how = any_op();
    auto diagonal = any_diagonal();
    Array<T> x(spaced(n)), &a = halves.whole, &band = halves.band, &pack = halves.pack;
    a.tame(), band.tame(), pack.tame();
    Dense start = x.dense();
    auto product = [&](Array<T> &of) { return of.dense().with_diagonal(diagonal).op(how) * start; };
    SUCCEEDS(BLAS(trmv)(blas, fill, how, diagonal, n, a.data, a.step, x.data, x.step));
    REQUIRE(x.becomes(product(a)));
    SUCCEEDS(BLAS(trsv)(blas, fill, how, diagonal, n, a.data, a.step, x.data, x.step));
    REQUIRE(x.becomes(start));
    SUCCEEDS(
        BLAS(tbmv)(blas, fill, how, diagonal, n, halves.k, band.data, band.step, x.data, x.step));
    REQUIRE(x.becomes(product(band)));
    SUCCEEDS(
        BLAS(tbsv)(blas, fill, how, diagonal, n, halves.k, band.data, band.step, x.data, x.step));
    REQUIRE(x.becomes(start));
    SUCCEEDS(BLAS(tpmv)(blas, fill, how, diagonal, n, pack.data, x.data, x.step));
    REQUIRE(x.becomes(product(pack)));
    SUCCEEDS(BLAS(tpsv)(blas, fill, how, diagonal, n, pack.data, x.data, x.step));
    REQUIRE(x.becomes(start));
}

template <class T> void all() {
    for (int round = 0; round < 30; round++) {
        int most = round < 15 ? 4 : 80;
        general<T>(between(1, most), between(1, most));
        symmetric<T>(between(1, most));
        triangular<T>(between(1, most));
    }
}

void halves_into_floats() {
    Array<__nv_bfloat16> a(full(9, 20), 2), x(spaced(20), 2);
    Array<float> y(spaced(9), 2);
    float alpha = 2, beta = -1;
    SUCCEEDS(cublasTSSgemvBatched(blas, CUBLAS_OP_N, 9, 20, &alpha, a.pointers, a.step, x.pointers,
                                  x.step, &beta, y.pointers, y.step, 2));
    REQUIRE(y.becomes([&](int i) { return alpha * a.dense(i) * x.dense(i) + beta * y.dense(i); }));
}

int main() {
    SUCCEEDS(cublasCreate(&blas));
    IN_EACH_PRECISION(all);
    halves_into_floats();
    SUCCEEDS(cublasDestroy(blas));
    puts("ok");
}
