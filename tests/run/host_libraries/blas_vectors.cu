// Level 1, over random lengths and increments, against plain loops.
// FLAGS: -lcublas
// ENV: CLEAVE_THREADS=1
// ENV: CLEAVE_THREADS=5
// ENV: CLEAVE_CHECK=all
#include "Inputs/arrays.h"

template <class T> bool is_near(T found, Z expected) {
    return abs(widen(found) - expected) <= Array<T>::tolerance * (1 + abs(expected));
}

template <class T> void reductions(int n) {
    Array<T> x(spaced(n, between(1, 3))), y(spaced(n));
    double sum = 0, squares = 0;
    int most = 0, least = 0, index;
    auto size = [v = x.dense()](int i) { return fabs(v(i, 0).real()) + fabs(v(i, 0).imag()); };
    for (int i = 0; i < n; i++) {
        sum += size(i), squares += norm(widen(x.host[x.place(i, 0)]));
        if (!most || size(i) > size(most - 1)) most = i + 1;
        if (!least || size(i) < size(least - 1)) least = i + 1;
    }
    Real<T> real;
    SUCCEEDS(PICK(Sasum, Dasum, Scasum, Dzasum)(blas, n, x.data, x.step, &real));
    REQUIRE(is_near(real, sum));
    SUCCEEDS(PICK(Snrm2, Dnrm2, Scnrm2, Dznrm2)(blas, n, x.data, x.step, &real));
    REQUIRE(is_near(real, sqrt(squares)));
    SUCCEEDS(PICK(Isamax, Idamax, Icamax, Izamax)(blas, n, x.data, x.step, &index));
    REQUIRE(index == most);
    int64_t wide = -1;
    SUCCEEDS(PICK(Isamin_64, Idamin_64, Icamin_64, Izamin_64)(blas, n, x.data, x.step, &wide));
    REQUIRE(wide == least);
    T dot;
    SUCCEEDS(PICK(Sdot, Ddot, Cdotu, Zdotu)(blas, n, x.data, x.step, y.data, y.step, &dot));
    REQUIRE(is_near(dot, (x.dense().op(CUBLAS_OP_T) * y.dense())(0, 0)));
    SUCCEEDS(PICK(Sdot, Ddot, Cdotc, Zdotc)(blas, n, x.data, x.step, y.data, y.step, &dot));
    REQUIRE(is_near(dot, (x.dense().op(CUBLAS_OP_C) * y.dense())(0, 0)));
}

template <class T> void updates(int n) {
    Array<T> x(spaced(n, between(1, 3))), y(spaced(n));
    T alpha = any<T>();
    Real<T> c = any<Real<T>>(), s = any<Real<T>>();
    SUCCEEDS(BLAS(axpy)(blas, n, &alpha, x.data, x.step, y.data, y.step));
    REQUIRE(y.becomes(alpha * x.dense() + y.dense()));
    SUCCEEDS(BLAS(scal_64)(blas, n, &alpha, x.data, x.step));
    REQUIRE(x.becomes(alpha * x.dense()));
    SUCCEEDS(PICK(Sscal, Dscal, Csscal, Zdscal)(blas, n, &c, x.data, x.step));
    REQUIRE(x.becomes(c * x.dense()));
    Dense a = x.dense(), b = y.dense();
    SUCCEEDS(BLAS(swap)(blas, n, x.data, x.step, y.data, y.step));
    REQUIRE(x.becomes(b) && y.becomes(a));
    SUCCEEDS(BLAS(rot)(blas, n, y.data, y.step, x.data, x.step, &c, &alpha));
    REQUIRE(y.becomes(c * a + alpha * b) && x.becomes(c * b + -conj(widen(alpha)) * a));
    a = x.dense(), b = y.dense();
    SUCCEEDS(PICK(Srot, Drot, Csrot, Zdrot)(blas, n, x.data, x.step, y.data, y.step, &c, &s));
    REQUIRE(x.becomes(c * a + s * b) && y.becomes(c * b + -s * a));
    SUCCEEDS(BLAS(copy)(blas, n, x.data, x.step, y.data, y.step));
    REQUIRE(y.becomes(x.dense()));
}

template <class T> void all() {
    for (int n : {0, 1, 7, 100, 20000}) reductions<T>(n), updates<T>(n);
    for (int round = 0; round < 50; round++) {
        T a = any<T>(), b = any<T>(), r = a, z = b, s;
        Real<T> c;
        SUCCEEDS(BLAS(rotg)(blas, &r, &z, &c, &s));
        REQUIRE(is_near(r, double(c) * widen(a) + widen(s) * widen(b)));
        REQUIRE(is_near(T{}, double(c) * widen(b) - conj(widen(s)) * widen(a)));
        REQUIRE(is_near(c * c, 1 - norm(widen(s))));
    }
}

// The rotation zeroes the second element, and keeps the weighted length.
void modified_rotations() {
    for (int round = 0; round < 100; round++) {
        double d1 = ldexp(1, between(-30, 30)), d2 = ldexp(1, between(-30, 30)), parameters[5];
        Array<double> x(spaced(1)), y(spaced(1));
        double x1 = x.host[0], y1 = y.host[0], weighted = d1 * x1 * x1 + d2 * y1 * y1;
        SUCCEEDS(cublasDrotmg(blas, &d1, &d2, &x1, &y1, parameters));
        SUCCEEDS(cublasDrotm(blas, 1, x.data, 1, y.data, 1, parameters));
        REQUIRE(is_near(x.fetch().host[0], x1) && fabs(y.fetch().host[0]) < 1e-9);
        REQUIRE(fabs(d1 * x1 * x1 - weighted) <= 1e-12 * weighted);
    }
}

void other_types_and_places() {
    Array<__half> x(spaced(50, 1)), y(spaced(50, 2));
    float alpha = 0.5f;
    SUCCEEDS(cublasAxpyEx(blas, 50, &alpha, CUDA_R_32F, x.data, CUDA_R_16F, 1, y.data, CUDA_R_16F,
                          2, CUDA_R_32F));
    REQUIRE(y.becomes(alpha * x.dense() + y.dense()));

    Array<__half> result(spaced(1));
    SUCCEEDS(cublasSetPointerMode(blas, CUBLAS_POINTER_MODE_DEVICE));
    SUCCEEDS(cublasDotEx(blas, 50, x.data, CUDA_R_16F, 1, y.data, CUDA_R_16F, 2, result.data,
                         CUDA_R_16F, CUDA_R_32F));
    REQUIRE(result.becomes(x.dense().op(CUBLAS_OP_T) * y.dense()));
    SUCCEEDS(cublasSetPointerMode(blas, CUBLAS_POINTER_MODE_HOST));

    // Its squares would overflow.
    Array<double> large(spaced(2, 3));
    double given[] = {3e200, 4e200}, length, back[4] = {};
    SUCCEEDS(cublasSetVector(2, sizeof(double), given, 1, large.data, 3));
    SUCCEEDS(cublasDnrm2(blas, 2, large.data, 3, &length));
    SUCCEEDS(cublasGetVector(2, sizeof(double), large.data, 3, back, 2));
    REQUIRE(is_near(length, 5e200) && back[0] == 3e200 && back[1] == 0 && back[2] == 4e200);
}

int main() {
    SUCCEEDS(cublasCreate(&blas));
    IN_EACH_PRECISION(all);
    modified_rotations();
    other_types_and_places();
    SUCCEEDS(cublasDestroy(blas));
    puts("ok");
}
