// Fast approximations, arithmetic and conversions in a chosen rounding mode, and bit casts.
#pragma once

// The C library has declared most of these names already, so it is too late to give them a label.
#define CLEAVE_FAST(Result, name, parameters, arguments)                                           \
    __device__ Result __nv_fast_##name parameters noexcept;                                        \
    CLEAVE_DEVICE Result __##name parameters noexcept { return __nv_fast_##name arguments; }

#define CLEAVE_ROUNDED(Result, name, ...)                                                          \
    CLEAVE_INTRINSIC(Result, name##_rn, __VA_ARGS__);                                              \
    CLEAVE_INTRINSIC(Result, name##_rz, __VA_ARGS__);                                              \
    CLEAVE_INTRINSIC(Result, name##_ru, __VA_ARGS__);                                              \
    CLEAVE_INTRINSIC(Result, name##_rd, __VA_ARGS__)

extern "C" {
CLEAVE_FAST(float, sinf, (float x), (x));
CLEAVE_FAST(float, cosf, (float x), (x));
CLEAVE_FAST(float, tanf, (float x), (x));
CLEAVE_FAST(float, tanhf, (float x), (x));
CLEAVE_FAST(void, sincosf, (float x, float *sine, float *cosine), (x, sine, cosine));
CLEAVE_FAST(float, expf, (float x), (x));
CLEAVE_FAST(float, exp10f, (float x), (x));
CLEAVE_FAST(float, logf, (float x), (x));
CLEAVE_FAST(float, log2f, (float x), (x));
CLEAVE_FAST(float, log10f, (float x), (x));
CLEAVE_FAST(float, powf, (float x, float y), (x, y));
CLEAVE_FAST(float, fdividef, (float x, float y), (x, y));

// Under --use_fast_math the division itself is the approximate one.
CLEAVE_DEVICE float fdividef(float x, float y) { return x / y; }
CLEAVE_DEVICE double fdivide(double x, double y) { return x / y; }

CLEAVE_INTRINSIC(float, saturatef, float);
CLEAVE_INTRINSIC(float, frsqrt_rn, float);

CLEAVE_ROUNDED(float, fadd, float, float);
CLEAVE_ROUNDED(float, fsub, float, float);
CLEAVE_ROUNDED(float, fmul, float, float);
CLEAVE_ROUNDED(float, fdiv, float, float);
CLEAVE_ROUNDED(float, fmaf, float, float, float);
CLEAVE_ROUNDED(float, fmaf_ieee, float, float, float);
CLEAVE_ROUNDED(float, frcp, float);
CLEAVE_ROUNDED(float, fsqrt, float);

CLEAVE_ROUNDED(double, dadd, double, double);
CLEAVE_ROUNDED(double, dsub, double, double);
CLEAVE_ROUNDED(double, dmul, double, double);
CLEAVE_ROUNDED(double, ddiv, double, double);
CLEAVE_ROUNDED(double, fma, double, double, double);
CLEAVE_ROUNDED(double, drcp, double);
CLEAVE_ROUNDED(double, dsqrt, double);

CLEAVE_ROUNDED(int, float2int, float);
CLEAVE_ROUNDED(unsigned, float2uint, float);
CLEAVE_ROUNDED(long long, float2ll, float);
CLEAVE_ROUNDED(unsigned long long, float2ull, float);
CLEAVE_ROUNDED(int, double2int, double);
CLEAVE_ROUNDED(unsigned, double2uint, double);
CLEAVE_ROUNDED(long long, double2ll, double);
CLEAVE_ROUNDED(unsigned long long, double2ull, double);
CLEAVE_ROUNDED(float, int2float, int);
CLEAVE_ROUNDED(float, uint2float, unsigned);
CLEAVE_ROUNDED(float, ll2float, long long);
CLEAVE_ROUNDED(float, ull2float, unsigned long long);
CLEAVE_ROUNDED(float, double2float, double);
CLEAVE_ROUNDED(double, ll2double, long long);
CLEAVE_ROUNDED(double, ull2double, unsigned long long);
CLEAVE_INTRINSIC(double, int2double_rn, int);
CLEAVE_INTRINSIC(double, uint2double_rn, unsigned);

CLEAVE_INTRINSIC(int, float_as_int, float);
CLEAVE_INTRINSIC(unsigned, float_as_uint, float);
CLEAVE_INTRINSIC(float, int_as_float, int);
CLEAVE_INTRINSIC(float, uint_as_float, unsigned);
CLEAVE_INTRINSIC(long long, double_as_longlong, double);
CLEAVE_INTRINSIC(double, longlong_as_double, long long);
CLEAVE_INTRINSIC(int, double2hiint, double);
CLEAVE_INTRINSIC(int, double2loint, double);
CLEAVE_INTRINSIC(double, hiloint2double, int high, int low);
}

// The same operations with the rounding mode as an argument.
#define CLEAVE_IN_MODE(name, ...)                                                                  \
    (mode == cudaRoundZero     ? __##name##_rz(__VA_ARGS__)                                        \
     : mode == cudaRoundPosInf ? __##name##_ru(__VA_ARGS__)                                        \
     : mode == cudaRoundMinInf ? __##name##_rd(__VA_ARGS__)                                        \
                               : __##name##_rn(__VA_ARGS__))

#define CLEAVE_ARITHMETIC_IN_MODE(name)                                                            \
    CLEAVE_DEVICE double name(double a, double b, cudaRoundMode mode = cudaRoundNearest) {         \
        return CLEAVE_IN_MODE(name, a, b);                                                         \
    }

#define CLEAVE_CONVERSION_IN_MODE(To, name, From, usual_mode)                                      \
    CLEAVE_DEVICE To name(From a, cudaRoundMode mode = usual_mode) {                               \
        return CLEAVE_IN_MODE(name, a);                                                            \
    }

CLEAVE_ARITHMETIC_IN_MODE(dadd);
CLEAVE_ARITHMETIC_IN_MODE(dsub);
CLEAVE_ARITHMETIC_IN_MODE(dmul);
CLEAVE_CONVERSION_IN_MODE(int, double2int, double, cudaRoundZero);
CLEAVE_CONVERSION_IN_MODE(unsigned, double2uint, double, cudaRoundZero);
CLEAVE_CONVERSION_IN_MODE(long long, double2ll, double, cudaRoundZero);
CLEAVE_CONVERSION_IN_MODE(unsigned long long, double2ull, double, cudaRoundZero);
CLEAVE_CONVERSION_IN_MODE(double, ll2double, long long, cudaRoundNearest);
CLEAVE_CONVERSION_IN_MODE(double, ull2double, unsigned long long, cudaRoundNearest);
CLEAVE_DEVICE double fma(double a, double b, double c, cudaRoundMode mode) {
    return CLEAVE_IN_MODE(fma, a, b, c);
}

// These are exact in every mode.
CLEAVE_DEVICE double int2double(int a, cudaRoundMode = cudaRoundNearest) { return a; }
CLEAVE_DEVICE double uint2double(unsigned a, cudaRoundMode = cudaRoundNearest) { return a; }
CLEAVE_DEVICE double float2double(float a, cudaRoundMode = cudaRoundNearest) { return a; }

// Pairs of floats. sm_100 has an instruction for each, with the same result as two scalar ones.
#define CLEAVE_PAIRED(mode)                                                                        \
    CLEAVE_DEVICE float2 __fadd2_##mode(float2 a, float2 b) {                                      \
        return {__fadd_##mode(a.x, b.x), __fadd_##mode(a.y, b.y)};                                 \
    }                                                                                              \
    CLEAVE_DEVICE float2 __fmul2_##mode(float2 a, float2 b) {                                      \
        return {__fmul_##mode(a.x, b.x), __fmul_##mode(a.y, b.y)};                                 \
    }                                                                                              \
    CLEAVE_DEVICE float2 __ffma2_##mode(float2 a, float2 b, float2 c) {                            \
        return {__fmaf_##mode(a.x, b.x, c.x), __fmaf_##mode(a.y, b.y, c.y)};                       \
    }

CLEAVE_PAIRED(rn);
CLEAVE_PAIRED(rz);
CLEAVE_PAIRED(ru);
CLEAVE_PAIRED(rd);
