// Loops that a team shares. clang has made each one count up by 1, and both bounds inclusive.
#pragma once

#include "gnu.h"

namespace __cleave {
namespace gnu {

// The numbers of LLVM's runtime.
enum Schedule {
    static_chunks = 33,
    static_whole,
    dynamic,
    guided,
    at_run_time,
    automatic,
    guided_vectors = 46,
    at_run_time_vectors,
    ordered_offset = 32,
    among_teams = 91,
    modifiers = 3 << 29,
};

template <class T, class Step>
static void divide(int schedule, int *is_last, T *lower, T *upper, Step *stride, Step wanted) {
    schedule &= ~modifiers;
    const bool is_alone = schedule >= among_teams;
    const Count own = is_alone ? 0 : thread(), team = is_alone ? 1 : threads();
    const Count trips = *upper < *lower ? 0 : Count(*upper) - Count(*lower) + 1;
    Count start = 0, length = 0;
    if (schedule == static_whole || is_alone || trips == 0) {
        const Count each = trips / team, spare = trips % team;
        start = own * each + (own < spare ? own : spare), length = each + (own < spare);
        *is_last = length > 0 && start + length == trips;
        *stride = trips;
    } else {
        const Count chunk = wanted < 1 ? 1 : Count(wanted) < trips ? wanted : trips;
        const Count chunks = (trips - 1) / chunk + 1;
        start = own < chunks ? own * chunk : trips, length = own < chunks ? chunk : 0;
        *is_last = own == (chunks - 1) % team;
        *stride = chunk * (chunks < team ? chunks : team);
    }
    *lower += start;
    *upper = *lower + length - 1;
}

// A loop whose chunks are handed out as it runs. GNU's runtime gives the first at the start.
struct Loop {
    Loop *outer;
    Next *next;
    Count end, from, to;
    bool is_first, has_chunk;
};
static thread_local Loop *innermost;

static void begin_loop(int schedule, Count first, Count end, long long chunk) {
    schedule &= ~modifiers;
    const bool is_ordered = schedule >= static_chunks + ordered_offset;
    if (is_ordered) schedule -= ordered_offset;
    long mode = 1;
    if (schedule == at_run_time || schedule == at_run_time_vectors) mode = 0;
    if (schedule == dynamic) mode = 2;
    if (schedule == guided || schedule == guided_vectors) mode = 3;
    chunk = schedule == static_whole || schedule == automatic ? 0 : chunk < 1 ? 1 : chunk;

    Next *next = is_ordered ? ordered_loop_next : loop_next;
    Loop *loop = innermost = new Loop{innermost, next, end, 0, 0, true, false};
    loop->has_chunk = (is_ordered ? ordered_loop_start : loop_start)(
        true, first, end, 1, mode, chunk, &loop->from, &loop->to, nullptr, nullptr);
}

template <class T, class Step> static int take_chunk(int *is_last, T *from, T *to, Step *stride) {
    Loop &loop = *innermost;
    if (!loop.is_first) loop.has_chunk = loop.next(&loop.from, &loop.to);
    loop.is_first = false;
    if (!loop.has_chunk) return 0;
    *from = loop.from, *to = loop.to - 1, *stride = 1, *is_last = loop.to == loop.end;
    return 1;
}

#define __CLEAVE_LOOPS(width, T, Step)                                                             \
    __CLEAVE_KMPC(void, for_static_init_##width, int schedule, int *is_last, T *lower, T *upper,   \
                  Step *stride, Step, Step chunk) {                                                \
        divide(schedule, is_last, lower, upper, stride, chunk);                                    \
    }                                                                                              \
    __CLEAVE_KMPC(void, dispatch_init_##width, int schedule, T lower, T upper, Step, Step chunk) { \
        begin_loop(schedule, lower, Count(upper) + 1, chunk);                                      \
    }                                                                                              \
    __CLEAVE_KMPC(int, dispatch_next_##width, int *is_last, T *from, T *to, Step *stride) {        \
        return take_chunk(is_last, from, to, stride);                                              \
    }                                                                                              \
    __CLEAVE_KMPC(void, dispatch_fini_##width) {}
__CLEAVE_LOOPS(4, int, int)
__CLEAVE_LOOPS(4u, unsigned, int)
__CLEAVE_LOOPS(8, long, long)
__CLEAVE_LOOPS(8u, unsigned long, long)
#undef __CLEAVE_LOOPS

__CLEAVE_KMPC(void, for_static_fini) {}
__CLEAVE_KMPC(void, dispatch_deinit) {
    Loop *ended = innermost;
    innermost = ended->outer;
    delete ended;
    loop_end();
}
__CLEAVE_KMPC(void, ordered) { ordered_start(); }
__CLEAVE_KMPC(void, end_ordered) { ordered_end(); }

} // namespace gnu
} // namespace __cleave
