// cuFFT in one to three dimensions, against the sums that define it.
// FLAGS: -lcufft -O2
// ENV: CLEAVE_THREADS=1
// ENV: CLEAVE_THREADS=5
// ENV: CLEAVE_CHECK=all
#include <array>

#include <cufftXt.h>

#include "Inputs/arrays.h"

using Sizes = std::array<int, 3>;

// A signal is a column, with the last axis changing fastest. Only `width` of that axis is made.
Dense spectrum(const Dense &signal, Sizes n, int width, int sign) {
    return {n[0] * n[1] * width, 1, [&](int to, int) {
                int k[] = {to / width / n[1], to / width % n[1], to % width};
                Z sum = 0;
                for (int from = 0; from < signal.rows; from++) {
                    double turns = double(from / n[2] / n[1] * k[0]) / n[0] +
                                   double(from / n[2] % n[1] * k[1]) / n[1] +
                                   double(from % n[2] * k[2]) / n[2];
                    sum += signal(from, 0) * std::polar(1., sign * 2 * M_PI * turns);
                }
                return sum;
            }};
}

// Rows of `width` elements, in an array of the sizes `room`.
Storage embedded(Sizes n, int width, Sizes room, int step) {
    return {n[0] * n[1] * width, 1, step, [=](int i, int) {
                return long((i / width / n[1] * room[1] + i / width % n[1]) * room[2] + i % width) *
                       step;
            }};
}

template <class C> void strided(int rank) {
    using R = Real<C>;
    Sizes n = {1, 1, 1}, room = n;
    for (int axis = 3 - rank; axis < 3; axis++)
        n[axis] = between(1, rank == 1 ? 100 : 7), room[axis] = n[axis] + between(0, 2);
    int half = n[2] / 2 + 1, count = between(1, 3), wide = is_double<C> ? 0x40 : 0;
    auto array = [&](int width) { return embedded(n, width, room, between(1, 3)); };
    auto run = [&](auto &from, auto &to, int type, int direction) {
        cufftHandle plan;
        int *sizes = &n[3 - rank], *embed = &room[3 - rank];
        SUCCEEDS(cufftPlanMany(&plan, rank, sizes, embed, from.step, from.stride, embed, to.step,
                               to.stride, cufftType(type | wide), count));
        SUCCEEDS(cufftXtExec(plan, from.data, to.data, direction));
        SUCCEEDS(cufftDestroy(plan));
    };
    Array<C> x(array(n[2]), count), y(array(n[2]), count), halved(array(half), count);
    Array<R> real(array(n[2]), count), back(array(n[2]), count);
    for (int sign : {CUFFT_FORWARD, CUFFT_INVERSE}) {
        run(x, y, CUFFT_C2C, sign);
        REQUIRE(y.becomes([&](int i) { return spectrum(x.dense(i), n, n[2], sign); }));
    }
    run(real, halved, CUFFT_R2C, CUFFT_FORWARD);
    REQUIRE(halved.becomes([&](int i) { return spectrum(real.dense(i), n, half, -1); }));
    run(halved, back, CUFFT_C2R, CUFFT_INVERSE);
    REQUIRE(back.becomes([&](int i) { return double(real.rows) * real.dense(i); }));
}

void basic_layouts() {
    Sizes n = {3, 4, 6}, padded = {3, 4, 8};
    cufftHandle plan, inverse;
    Array<cuComplex> x(spaced(72, 1));
    SUCCEEDS(cufftPlan3d(&plan, 3, 4, 6, CUFFT_C2C));
    SUCCEEDS(cufftExecC2C(plan, x.data, x.data, CUFFT_FORWARD));
    REQUIRE(x.becomes(spectrum(x.dense(), n, 6, -1)));
    REQUIRE(cufftExecC2C(plan, nullptr, x.data, CUFFT_FORWARD) == CUFFT_INVALID_VALUE);
    SUCCEEDS(cufftDestroy(plan));
    REQUIRE(cufftExecC2C(plan, x.data, x.data, CUFFT_FORWARD) == CUFFT_INVALID_PLAN);

    // In place, each real row has the room of its spectrum.
    Array<double> rows(spaced(96, 1));
    Storage used = embedded(n, 6, padded, 1);
    auto signal = [&] {
        return Dense(72, 1, [&](int i, int) { return rows.host[used.place(i, 0)]; });
    };
    Dense start = signal();
    size_t work;
    SUCCEEDS(cufftCreate(&plan));
    SUCCEEDS(cufftMakePlan2d(plan, 12, 6, CUFFT_D2Z, &work));
    SUCCEEDS(cufftPlan2d(&inverse, 12, 6, CUFFT_Z2D));
    SUCCEEDS(cufftExecD2Z(plan, rows.data, (cuDoubleComplex *)rows.data));
    rows.fetch();
    Dense found(48, 1, [&](int i, int) { return Z(rows.host[2 * i], rows.host[2 * i + 1]); });
    REQUIRE(is_near(found, spectrum(start, {1, 12, 6}, 4, -1), 1e-11));
    SUCCEEDS(cufftExecZ2D(inverse, (cuDoubleComplex *)rows.data, rows.data));
    rows.fetch();
    REQUIRE(is_near(signal(), 72. * start, 1e-11));
    cufftDestroy(plan), cufftDestroy(inverse);

    REQUIRE(cufftPlan1d(&plan, 0, CUFFT_C2C, 1) == CUFFT_INVALID_SIZE);
    REQUIRE(cufftPlan1d(&plan, 8, cufftType(1), 1) == CUFFT_INVALID_TYPE);
}

int main() {
    for (int round = 0; round < 30; round++)
        strided<cuComplex>(1 + round % 3), strided<cuDoubleComplex>(1 + round % 3);
    basic_layouts();
    puts("ok");
}
