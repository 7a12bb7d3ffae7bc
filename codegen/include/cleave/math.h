// The math functions that CUDA adds to C's.
//
// C's own, and their std:: overloads, are the host's declarations: in device code the compiler
// turns a call of the C function f into one of libdevice's __nv_f.
#pragma once

// `name` takes doubles and `name`f floats; `parameters` makes the list from either type.
#define CLEAVE_DEVICE_MATH(name, parameters)                                                       \
    __device__ double name parameters(double) CLEAVE_LIBDEVICE(#name);                             \
    __device__ float name##f parameters(float) CLEAVE_LIBDEVICE(#name "f")
#define CLEAVE_ONE(Real) (Real)
#define CLEAVE_TWO(Real) (Real, Real)
#define CLEAVE_THREE(Real) (Real, Real, Real)
#define CLEAVE_FOUR(Real) (Real, Real, Real, Real)
#define CLEAVE_ARRAY(Real) (int count, const Real *)

extern "C" {
CLEAVE_DEVICE_MATH(cyl_bessel_i0, CLEAVE_ONE);
CLEAVE_DEVICE_MATH(cyl_bessel_i1, CLEAVE_ONE);
CLEAVE_DEVICE_MATH(rhypot, CLEAVE_TWO);
CLEAVE_DEVICE_MATH(norm3d, CLEAVE_THREE);
CLEAVE_DEVICE_MATH(rnorm3d, CLEAVE_THREE);
CLEAVE_DEVICE_MATH(norm4d, CLEAVE_FOUR);
CLEAVE_DEVICE_MATH(rnorm4d, CLEAVE_FOUR);
CLEAVE_DEVICE_MATH(norm, CLEAVE_ARRAY);
CLEAVE_DEVICE_MATH(rnorm, CLEAVE_ARRAY);
}

CLEAVE_DEVICE float cyl_bessel_i0(float x) { return cyl_bessel_i0f(x); }
CLEAVE_DEVICE float cyl_bessel_i1(float x) { return cyl_bessel_i1f(x); }

// Single-precision overloads of functions that the C library has and <cmath> does not.
CLEAVE_HOST_DEVICE float exp10(float x) { return exp10f(x); }
CLEAVE_HOST_DEVICE float j0(float x) { return j0f(x); }
CLEAVE_HOST_DEVICE float j1(float x) { return j1f(x); }
CLEAVE_HOST_DEVICE float jn(int order, float x) { return jnf(order, x); }
CLEAVE_HOST_DEVICE float y0(float x) { return y0f(x); }
CLEAVE_HOST_DEVICE float y1(float x) { return y1f(x); }
CLEAVE_HOST_DEVICE float yn(int order, float x) { return ynf(order, x); }
CLEAVE_HOST_DEVICE void sincos(float x, float *sine, float *cosine) { sincosf(x, sine, cosine); }

// The C library declares these, and libdevice knows them by other names or not at all.
#define CLEAVE_CLASSIFY(name, builtin)                                                             \
    CLEAVE_HOST_DEVICE int name(double x) noexcept { return builtin(x); }                          \
    CLEAVE_HOST_DEVICE int name##f(float x) noexcept { return builtin(x); }                        \
    CLEAVE_HOST_DEVICE int name##l(long double x) noexcept { return builtin(x); }

extern "C" {
CLEAVE_CLASSIFY(__finite, __builtin_isfinite);
CLEAVE_CLASSIFY(__isinf, __builtin_isinf_sign);
CLEAVE_CLASSIFY(__isnan, __builtin_isnan);
CLEAVE_CLASSIFY(__signbit, __builtin_signbit);
}

#define CLEAVE_MIN_MAX(prefix, Result, Left, Right)                                                \
    CLEAVE_HOST_DEVICE Result prefix##min(Left a, Right b) {                                       \
        return __builtin_elementwise_min((Result)a, (Result)b);                                    \
    }                                                                                              \
    CLEAVE_HOST_DEVICE Result prefix##max(Left a, Right b) {                                       \
        return __builtin_elementwise_max((Result)a, (Result)b);                                    \
    }

// Two types, alone and mixed. A mixed pair converts to the second.
#define CLEAVE_MIN_MAX_PAIR(First, Second)                                                         \
    CLEAVE_MIN_MAX(, First, First, First)                                                          \
    CLEAVE_MIN_MAX(, Second, First, Second)                                                        \
    CLEAVE_MIN_MAX(, Second, Second, First)                                                        \
    CLEAVE_MIN_MAX(, Second, Second, Second)

CLEAVE_MIN_MAX_PAIR(int, unsigned);
CLEAVE_MIN_MAX_PAIR(long, unsigned long);
CLEAVE_MIN_MAX_PAIR(long long, unsigned long long);
CLEAVE_MIN_MAX_PAIR(float, double);
CLEAVE_MIN_MAX(u, unsigned, unsigned, unsigned);
CLEAVE_MIN_MAX(ll, long long, long long, long long);
CLEAVE_MIN_MAX(ull, unsigned long long, unsigned long long, unsigned long long);
