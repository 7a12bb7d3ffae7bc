// Host versions of the math functions that CUDA offers on both sides and the C library lacks. They
// work in long double, which leaves the double result good to its last bit or so.
#pragma once

namespace __cleave {
namespace host {

typedef long double Real;
constexpr Real pi = 3.14159265358979323846264338327950288L;
constexpr Real root_pi = 1.77245385090551602729816748334114518L;
constexpr Real root_two = 1.41421356237309504880168872420969808L;

inline Real rsqrt(Real x) { return 1 / sqrtl(x); }
inline Real rcbrt(Real x) { return 1 / cbrtl(x); }

// The argument is reduced exactly, before pi's rounding error can enter.
inline Real sinpi(Real x) {
    Real reduced = remainderl(x, 2);
    if (fabsl(reduced) > 0.5L) reduced = copysignl(1, reduced) - reduced;
    return reduced == 0 ? copysignl(0, x) : sinl(pi * reduced);
}

inline Real cospi(Real x) { return sinl(pi * (0.5L - fabsl(remainderl(x, 2)))); }

// Refines an estimate of the x at which `error`, whose derivative is that of erf, is zero.
inline Real halley_step(Real x, Real error) {
    return x - error / (2 / root_pi * expl(-x * x) + x * error);
}

inline Real erfinv_near_zero(Real y) {
    Real x = y * root_pi / 2;
    for (int step = 0; step < 3 && y != 0; step++) x = halley_step(x, erfl(x) - y);
    return x;
}

inline Real erfcinv(Real y) {
    if (y > 1.5L) return -erfcinv(2 - y);
    if (y >= 0.5L) return erfinv_near_zero(1 - y);
    if (y == 0) return HUGE_VALL;
    // The first term of erfc's asymptotic series, solved for x.
    Real x = sqrtl(-logl(y * root_pi * sqrtl(-logl(y))));
    for (int step = 0; step < 5; step++) x = halley_step(x, y - erfcl(x));
    return x;
}

inline Real erfinv(Real y) {
    return fabsl(y) <= 0.5L ? erfinv_near_zero(y) : copysignl(erfcinv(1 - fabsl(y)), y);
}

inline Real erfcx(Real x) {
    if (!(x > 25)) return expl(x * x) * erfcl(x);
    Real sum = 1;
    for (int odd = 17; odd > 0; odd -= 2) sum = 1 - sum * odd / (2 * x * x);
    return sum / (x * root_pi);
}

inline Real normcdf(Real x) { return erfcl(-x / root_two) / 2; }
inline Real normcdfinv(Real y) { return -root_two * erfcinv(2 * y); }

} // namespace host
} // namespace __cleave

// The device module drops the body of such a function and calls libdevice's.
#define CLEAVE_HOST_VERSION extern "C" inline __attribute__((annotate("cleave.libdevice")))

#define CLEAVE_HOST_MATH(name)                                                                     \
    CLEAVE_HOST_VERSION double name(double x) { return __cleave::host::name(x); }                  \
    CLEAVE_HOST_VERSION float name##f(float x) { return __cleave::host::name(x); }

#define CLEAVE_FLOAT_OVERLOAD(name)                                                                \
    CLEAVE_HOST_DEVICE float name(float x) { return name##f(x); }

// C23 took over these three.
#if !__GLIBC_PREREQ(2, 41)
CLEAVE_HOST_MATH(sinpi);
CLEAVE_HOST_MATH(cospi);
#endif
#if !__GLIBC_PREREQ(2, 42)
CLEAVE_HOST_MATH(rsqrt);
#endif
CLEAVE_HOST_MATH(rcbrt);
CLEAVE_HOST_MATH(erfinv);
CLEAVE_HOST_MATH(erfcinv);
CLEAVE_HOST_MATH(erfcx);
CLEAVE_HOST_MATH(normcdf);
CLEAVE_HOST_MATH(normcdfinv);

CLEAVE_FLOAT_OVERLOAD(sinpi);
CLEAVE_FLOAT_OVERLOAD(cospi);
CLEAVE_FLOAT_OVERLOAD(rsqrt);
CLEAVE_FLOAT_OVERLOAD(rcbrt);
CLEAVE_FLOAT_OVERLOAD(erfinv);
CLEAVE_FLOAT_OVERLOAD(erfcinv);
CLEAVE_FLOAT_OVERLOAD(erfcx);
CLEAVE_FLOAT_OVERLOAD(normcdf);
CLEAVE_FLOAT_OVERLOAD(normcdfinv);

CLEAVE_HOST_VERSION void sincospi(double x, double *sine, double *cosine) {
    *sine = sinpi(x);
    *cosine = cospi(x);
}

CLEAVE_HOST_VERSION void sincospif(float x, float *sine, float *cosine) {
    *sine = sinpif(x);
    *cosine = cospif(x);
}

CLEAVE_HOST_DEVICE void sincospi(float x, float *sine, float *cosine) {
    sincospif(x, sine, cosine);
}
