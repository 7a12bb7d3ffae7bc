// Random matrices on the device in any storage, and plain arithmetic on the host to compare them with.
#pragma once
#include <algorithm>
#include <complex>
#include <cstring>
#include <functional>
#include <random>
#include <tuple>
#include <vector>

#include <cuComplex.h>
#include <cublas_v2.h>

#include "require.h"

using Z = std::complex<double>;

inline int between(int least, int most) {
    static std::mt19937 engine(1);
    return least + int(engine() % (most - least + 1));
}

inline int increment() { return between(1, 3) * (between(0, 1) ? 1 : -1); }

template <class T>
constexpr bool is_complex = std::is_same_v<T, cuComplex> || std::is_same_v<T, cuDoubleComplex>;
template <class T>
constexpr bool is_double = std::is_same_v<T, double> || std::is_same_v<T, cuDoubleComplex>;
template <class T> using Real = std::conditional_t<is_double<T>, double, float>;

template <class T> Z widen(T value) {
    if constexpr (is_complex<T>)
        return {value.x, value.y};
    else if constexpr (sizeof(T) == 2)
        return float(value);
    else
        return double(value);
}

template <class T> T narrow(Z value) {
    if constexpr (is_complex<T>)
        return {Real<T>(value.real()), Real<T>(value.imag())};
    else
        return T(value.real());
}

// Every type holds it exactly.
template <class T> T any() {
    double scale = std::is_integral_v<T> ? 1 : 0.125;
    return narrow<T>(Z(between(-8, 8), between(-8, 8)) * scale);
}

// The function of T's precision.
#define BLAS(name) PICK(S##name, D##name, C##name, Z##name)
#define PICK(s, d, c, z)                                                                           \
    std::get<2 * is_complex<T> + is_double<T>>(                                                    \
        std::make_tuple(cublas##s, cublas##d, cublas##c, cublas##z))
// Real numbers have only the symmetric one.
#define HERMITIAN(symmetric, hermitian) PICK(S##symmetric, D##symmetric, C##hermitian, Z##hermitian)
#define IN_EACH_PRECISION(test)                                                                    \
    (test<float>(), test<double>(), test<cuComplex>(), test<cuDoubleComplex>())

struct Dense {
    int rows, columns;
    std::vector<Z> values;

    Dense(int rows, int columns, const std::function<Z(int, int)> &element)
        : rows(rows), columns(columns) {
        for (int j = 0; j < columns; j++)
            for (int i = 0; i < rows; i++) values.push_back(element(i, j));
    }

    Z operator()(int i, int j) const { return values[i + size_t(j) * rows]; }

    Dense op(int how) const {
        if (how == CUBLAS_OP_N) return *this;
        return {columns, rows, [&](int i, int j) {
                    return how == CUBLAS_OP_C ? conj((*this)(j, i)) : (*this)(j, i);
                }};
    }

    // Of one stored triangle.
    Dense mirrored(bool is_hermitian) const {
        Dense other = op(is_hermitian ? CUBLAS_OP_C : CUBLAS_OP_T);
        return {rows, rows,
                [&](int i, int j) { return ((*this)(i, j) + other(i, j)) / (i == j ? 2. : 1.); }};
    }

    Dense with_diagonal(int diagonal) const {
        bool is_unit = diagonal == CUBLAS_DIAG_UNIT;
        return {rows, rows, [&](int i, int j) { return is_unit && i == j ? 1 : (*this)(i, j); }};
    }
};

inline Dense operator*(const Dense &a, const Dense &b) {
    return {a.rows, b.columns, [&](int i, int j) {
                double real = 0, imaginary = 0;
                for (int k = 0; k < a.columns; k++) {
                    Z x = a(i, k), y = b(k, j);
                    real += x.real() * y.real() - x.imag() * y.imag();
                    imaginary += x.real() * y.imag() + x.imag() * y.real();
                }
                return Z(real, imaginary);
            }};
}

inline Dense operator+(const Dense &a, const Dense &b) {
    return {a.rows, a.columns, [&](int i, int j) { return a(i, j) + b(i, j); }};
}

template <class T> Dense operator*(T factor, const Dense &a) {
    return {a.rows, a.columns, [&](int i, int j) {
                if constexpr (std::is_same_v<T, Z>)
                    return factor * a(i, j);
                else
                    return widen(factor) * a(i, j);
            }};
}

inline bool is_near(const Dense &a, const Dense &b, double tolerance) {
    for (size_t i = 0; i < a.values.size(); i++)
        if (!(abs(a.values[i] - b.values[i]) <= tolerance * (1 + abs(b.values[i])))) return false;
    return true;
}

// Where each element is stored, or -1.
struct Storage {
    int rows, columns, step;
    std::function<long(int, int)> place;

    Storage half(int fill) const {
        auto kept = [fill, all = place](int i, int j) {
            return (fill == CUBLAS_FILL_MODE_UPPER ? i <= j : i >= j) ? all(i, j) : -1;
        };
        return {rows, columns, step, kept};
    }
};

inline Storage full(int rows, int columns, int how = CUBLAS_OP_N, int unit = 1) {
    if (how != CUBLAS_OP_N) std::swap(rows, columns);
    int step = (std::max(rows, 1) + between(0, 3) + unit - 1) / unit * unit;
    return {rows, columns, step, [=](int i, int j) { return i + long(j) * step; }};
}

inline Storage spaced(int length, int step = increment()) {
    return {length, 1, step,
            [=](int i, int) { return long(step < 0 ? i + 1 - length : i) * step; }};
}

inline Storage banded(int rows, int columns, int below, int above) {
    int step = below + above + between(1, 3);
    return {rows, columns, step, [=](int i, int j) {
                return i - j <= below && j - i <= above ? above + i - j + long(j) * step : -1;
            }};
}

inline Storage packed(int n, int fill) {
    auto place = [=](int i, int j) {
        return long(i) + (fill == CUBLAS_FILL_MODE_UPPER ? j * (j + 1) : j * (2 * n - j - 1)) / 2;
    };
    return Storage{n, n, 0, place}.half(fill);
}

// A batch of matrices, with random numbers in the gaps too.
template <class T> struct Array : Storage {
    int count;
    long stride = 4;
    std::vector<T> host;
    T *data = nullptr, **pointers = nullptr;

    Array(const Storage &storage, int count = 1) : Storage(storage), count(count) {
        each([&](int, int, long at) { stride = std::max(stride, at / 8 * 8 + 8); });
        for (long i = 0; i < stride * count; i++) host.push_back(any<T>());
        REQUIRE(cudaMalloc(&data, host.size() * sizeof(T)) == cudaSuccess);
        REQUIRE(cudaMalloc(&pointers, count * sizeof data) == cudaSuccess);
        std::vector<T *> starts;
        for (int index = 0; index < count; index++) starts.push_back(data + index * stride);
        cudaMemcpy(pointers, starts.data(), count * sizeof data, cudaMemcpyHostToDevice);
        upload();
    }
    Array(const Array &) = delete;
    ~Array() { cudaFree(data), cudaFree(pointers); }

    void each(const std::function<void(int, int, long)> &visit) const {
        for (int j = 0; j < columns; j++)
            for (int i = 0; i < rows; i++)
                if (long at = place(i, j); at >= 0) visit(i, j, at);
    }

    void upload() {
        cudaMemcpy(data, host.data(), host.size() * sizeof(T), cudaMemcpyHostToDevice);
    }

    // Makes a triangle easy to solve with, whether its diagonal counts or not.
    void tame() {
        for (int index = 0; index < count; index++)
            each([&](int i, int j, long at) {
                T &value = host[index * stride + at];
                value = narrow<T>(widen(value) / double(rows) + (i == j ? 2. : 0.));
            });
        upload();
    }

    // As it was at the last `fetch`.
    Dense dense(int index = 0) const {
        return {rows, columns, [&](int i, int j) {
                    return place(i, j) < 0 ? 0 : widen(host[index * stride + place(i, j)]);
                }};
    }

    // Takes over what the device has, and checks that no gap has changed.
    const Array &fetch() {
        std::vector<T> old = host;
        REQUIRE(cudaMemcpy(host.data(), data, host.size() * sizeof(T), cudaMemcpyDeviceToHost) ==
                cudaSuccess);
        for (long start = 0; start < stride * count; start += stride)
            each([&](int, int, long at) { old[start + at] = host[start + at]; });
        REQUIRE(memcmp(old.data(), host.data(), host.size() * sizeof(T)) == 0);
        return *this;
    }

    static constexpr double tolerance = is_double<T> ? 1e-11 : sizeof(T) == 2 ? 2e-2 : 1e-4;

    // `expected` makes each matrix from the arrays as they were before the call.
    bool becomes(const std::function<Dense(int)> &expected) {
        std::vector<Dense> wanted;
        for (int index = 0; index < count; index++) {
            Dense all = expected(index);
            wanted.push_back(
                {rows, columns, [&](int i, int j) { return place(i, j) < 0 ? 0 : all(i, j); }});
        }
        fetch();
        for (int index = 0; index < count; index++)
            if (!is_near(dense(index), wanted[index], tolerance)) return false;
        return true;
    }

    bool becomes(const Dense &expected) {
        return becomes([&](int) { return expected; });
    }
};

inline cublasHandle_t blas;

inline cublasOperation_t any_op() { return cublasOperation_t(between(0, 2)); }
inline cublasFillMode_t any_fill() { return cublasFillMode_t(between(0, 1)); }
inline cublasDiagType_t any_diagonal() { return cublasDiagType_t(between(0, 1)); }
inline cublasSideMode_t any_side() { return cublasSideMode_t(between(0, 1)); }
