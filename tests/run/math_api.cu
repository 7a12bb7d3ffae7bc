// Every function of the math API agrees with the host's in double precision, in its C, float and
// std:: forms. The functions that only CUDA has give known values, on both sides.
#include "Inputs/expect.h"

// clang-format off
#define STANDARD(X)                                                                                \
    X(acos, x) X(asin, x) X(atan, x) X(atan2, x, y) X(cos, y) X(sin, y) X(tan, y) X(acosh, y)      \
    X(asinh, y) X(atanh, x) X(cosh, y) X(sinh, y) X(tanh, x) X(exp, y) X(exp2, y) X(expm1, x)      \
    X(log, y) X(log2, y) X(log10, y) X(log1p, x) X(logb, y) X(ilogb, x) X(sqrt, y) X(cbrt, -y)     \
    X(pow, y, x) X(hypot, x, y) X(erf, x) X(erfc, y) X(lgamma, y) X(tgamma, y) X(fabs, -y)         \
    X(ceil, -y) X(floor, -y) X(trunc, -y) X(round, y) X(rint, y) X(nearbyint, y) X(lround, -y)     \
    X(llround, y) X(lrint, -y) X(llrint, y) X(fmod, -y, x) X(remainder, y, x) X(copysign, x, -y)   \
    X(fdim, y, x) X(fmax, x, y) X(fmin, x, y) X(fma, x, y, y) X(ldexp, x, n) X(scalbn, y, -n)      \
    X(scalbln, y, long(n)) X(nextafter, x, y)
#define POSIX(X) X(exp10, y) X(j0, x) X(j1, y) X(jn, n, y) X(y0, x) X(y1, x) X(yn, n, y)
// clang-format on

#define REFERENCE(name, ...) *want++ = name(__VA_ARGS__);
#define OVERLOADED(name, ...)                                                                      \
    EXPECT_NEAR(name(__VA_ARGS__), *want, tolerance);                                              \
    want++;
#define QUALIFIED(name, ...)                                                                       \
    EXPECT_NEAR(std::name(__VA_ARGS__), *want, tolerance);                                         \
    OVERLOADED(name, __VA_ARGS__)
#define SUFFIXED(name, ...) OVERLOADED(name##f, __VA_ARGS__)

template <class Real> __host__ __device__ void cuda_only(double tolerance) {
    auto at = [](double value) { return opaque(Real(value)); };
    EXPECT_NEAR(rsqrt(at(6.25)), 0.4, tolerance);
    EXPECT_NEAR(rcbrt(at(-125)), -0.2, tolerance);
    EXPECT_NEAR(sinpi(at(1026.125)), 0.38268343236508977, tolerance);
    EXPECT_NEAR(cospi(at(-3.125)), -0.92387953251128676, tolerance);
    EXPECT(sinpi(at(7)), 0);
    EXPECT(cospi(at(2.5)), 0);
    EXPECT_NEAR(erfinv(at(0.25)), 0.2253120550121781, tolerance);
    EXPECT_NEAR(erfinv(at(-0.875)), -1.0847870400692831, tolerance);
    EXPECT(erfinv(at(-1)), -INFINITY);
    EXPECT(isnan(erfinv(at(1.5))), true);
    EXPECT_NEAR(erfcinv(at(0x1p-100)), 8.163048919217452, tolerance);
    EXPECT_NEAR(erfcinv(at(31.0 / 64)), 0.4944679650856978, tolerance);
    EXPECT_NEAR(erfcinv(at(1.75)), -0.81341984759761854, tolerance);
    EXPECT_NEAR(erfcx(at(-1)), 5.0089800807622835, tolerance);
    EXPECT_NEAR(erfcx(at(40)), 0.014100335983377814, tolerance);
    EXPECT_NEAR(normcdf(at(-1.5)), 0.066807201268858066, tolerance);
    EXPECT_NEAR(normcdfinv(at(0.125)), -1.1503493803760082, tolerance);
    Real sine, cosine;
    sincospi(at(0.125), &sine, &cosine);
    EXPECT_NEAR(sine, 0.38268343236508977, tolerance);
    EXPECT_NEAR(cosine, 0.92387953251128676, tolerance);
    static_assert(sizeof(rsqrt(sine)) == sizeof(Real), "a float stays a float");
}

template <class Real>
__global__ void overloads(const double *want, Real x, Real y, int n, double tolerance) {
    STANDARD(QUALIFIED) POSIX(OVERLOADED) cuda_only<Real>(tolerance);
    EXPECT_NEAR(cyl_bessel_i0(y - 1), 1.6467231897728908, tolerance);
    EXPECT_NEAR(cyl_bessel_i1(y - 1), 0.98166642857790759, tolerance);

    Real whole;
    int quotient;
    EXPECT(modf(-y, &whole), -0.5);
    EXPECT(whole, -2);
    EXPECT(remquo(y, x, &quotient), -0.125);
    EXPECT(quotient & 7, 7);
    EXPECT(nextafter(x, y) > x, true);
    EXPECT(scalbln(y, opaque(1L << 40)), INFINITY);
    EXPECT(isinf(y / (x - x)) && !isfinite(y / (x - x)) && signbit(-x) && isnormal(x), true);
}

__global__ void suffixes(const double *want, float x, float y, int n, double tolerance) {
    STANDARD(SUFFIXED) POSIX(SUFFIXED) const float sides[] = {opaque(1.f), 2, 2, 4};
    EXPECT_NEAR(rhypotf(3 * sides[0], 4), 0.2, tolerance);
    EXPECT_NEAR(norm3df(sides[0], 2, 2) * rnorm4d(sides[0], 2, 2, 4), 0.6, tolerance);
    EXPECT_NEAR(normf(4, sides) * rnormf(3, sides), 5.0 / 3, tolerance);
    EXPECT(isnan(nanf("")) && __isnanf(opaque(NAN)) && __finite(x) && __signbitf(-x), true);
    EXPECT(labs(opaque(-(5L << 32))) + llabs(opaque(-3LL)) + abs(-n), (5L << 32) + 6);

    float sine, cosine;
    __sincosf(x, &sine, &cosine);
    EXPECT_NEAR(sine / cosine, tanf(x), 1e-5);
    EXPECT_NEAR(__sinf(x) / __cosf(x), __tanf(x), 1e-5);
    EXPECT_NEAR(__expf(__logf(y)) + __exp10f(__log10f(y)) + __log2f(4 * sides[0]), 7, 1e-5);
    EXPECT_NEAR(__powf(y, 2) + __fdividef(y, 2) + fdividef(y, 5), 8, 1e-5);
    EXPECT_NEAR(__tanhf(x), tanhf(x), 1e-3);
}

__host__ __device__ void extremes() {
    EXPECT(min(opaque(-1), 2u), 2u);
    EXPECT(max(opaque(-1L), 2L), 2L);
    EXPECT(max(opaque(1ULL), -1LL), ~0ULL);
    EXPECT(min(opaque(NAN), 2.f), 2.f);
    EXPECT(max(opaque(1.f), 0.1), 1.0);
    EXPECT(min(opaque(short(-3)), 'a'), -3);
    EXPECT(umin(opaque(-1), 1) + llmax(opaque(-5), -7) + ullmin(opaque(-1), 9), 5u);
}

__global__ void extremes_on_device() { extremes(); }

int main() {
    const double x = 0.375, y = 2.5;
    const int n = 3;
    double *const wanted = managed<double>(100), *want = wanted;
    STANDARD(REFERENCE)
    POSIX(REFERENCE)

    cuda_only<double>(1e-15);
    cuda_only<float>(1e-7);
    extremes();
    overloads<double><<<1, 1>>>(wanted, x, y, n, 1e-14);
    overloads<float><<<1, 1>>>(wanted, x, y, n, 4e-6);
    suffixes<<<1, 1>>>(wanted, x, y, n, 4e-6);
    extremes_on_device<<<1, 1>>>();
    return finish();
}
