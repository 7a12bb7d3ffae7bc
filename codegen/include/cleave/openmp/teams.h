// Parallel regions, and how their threads take turns.
#pragma once

#include "gnu.h"

namespace __cleave {
namespace gnu {

// What clauses have asked of the next region.
struct Wishes {
    unsigned threads, binding;
};
static thread_local Wishes wishes;

// call-gnu-openmp has the same number.
constexpr int most_shared_variables = 256;

struct Region {
    void (*body)(int *, int *, ...);
    void *variables[most_shared_variables];
};

// A function ignores the arguments past its own.
#define __CLEAVE_4(v) (v)[0], (v)[1], (v)[2], (v)[3]
#define __CLEAVE_16(v) __CLEAVE_4(v), __CLEAVE_4((v) + 4), __CLEAVE_4((v) + 8), __CLEAVE_4((v) + 12)
#define __CLEAVE_64(v)                                                                             \
    __CLEAVE_16(v), __CLEAVE_16((v) + 16), __CLEAVE_16((v) + 32), __CLEAVE_16((v) + 48)
static void run_region(void *data) {
    const Region &region = *static_cast<Region *>(data);
    void *const *all = region.variables;
    int number = thread();
    region.body(&number, &number, __CLEAVE_64(all), __CLEAVE_64(all + 64), __CLEAVE_64(all + 128),
                __CLEAVE_64(all + 192));
}
#undef __CLEAVE_4
#undef __CLEAVE_16
#undef __CLEAVE_64

extern "C" int __cleave_kmpc_global_thread_num(void *) { return 0; }

extern "C" void __cleave_kmpc_fork_call(void *, int count, void (*body)(int *, int *, ...), ...) {
    Region region = {body, {}};
    __builtin_va_list list;
    __builtin_va_start(list, body);
    for (int index = 0; index < count; index++)
        region.variables[index] = __builtin_va_arg(list, void *);
    __builtin_va_end(list);
    const Wishes taken = wishes;
    wishes = {};
    parallel(run_region, &region, taken.threads, taken.binding);
}

__CLEAVE_KMPC(void, push_num_threads, int count) { wishes.threads = count; }
// Both runtimes number primary, close and spread from 2.
__CLEAVE_KMPC(void, push_proc_bind, int policy) { wishes.binding = policy <= 4 ? policy : 0; }
__CLEAVE_KMPC(void, serialized_parallel) {
    wishes = {};
    parallel_start(nullptr, nullptr, 1);
}
__CLEAVE_KMPC(void, end_serialized_parallel) { parallel_end(); }

__CLEAVE_KMPC(void, barrier) { barrier(); }
extern "C" void __cleave_kmpc_flush(void *) { __sync_synchronize(); }
__CLEAVE_KMPC(int, master) { return thread() == 0; }
__CLEAVE_KMPC(void, end_master) {}
__CLEAVE_KMPC(int, masked, int chosen) { return thread() == chosen; }
__CLEAVE_KMPC(void, end_masked) {}
__CLEAVE_KMPC(int, single) { return single(); }
__CLEAVE_KMPC(void, end_single) {}

__CLEAVE_KMPC(void, copyprivate, size_t, void *own, void (*copy)(void *, void *), int is_source) {
    void *place = nullptr;
    void **shared = static_cast<void **>(receive());
    if (!shared) send(shared = &place);
    if (is_source) *shared = own;
    barrier();
    if (!is_source) copy(own, *shared);
    barrier();
}

// The phase makes the name of an unnamed section null.
__CLEAVE_KMPC(void, critical, void *name) { name ? lock(name) : lock(); }
__CLEAVE_KMPC(void, critical_with_hint, void *name, unsigned) { name ? lock(name) : lock(); }
__CLEAVE_KMPC(void, end_critical, void *name) { name ? unlock(name) : unlock(); }

// The answer 1 has each thread add its share, and then call the function that ends the reduction.
__CLEAVE_KMPC(int, reduce_nowait, int, size_t, void *, void *, void *name) { return lock(name), 1; }
__CLEAVE_KMPC(void, end_reduce_nowait, void *name) { unlock(name); }
__CLEAVE_KMPC(int, reduce, int, size_t, void *, void *, void *name) { return lock(name), 1; }
__CLEAVE_KMPC(void, end_reduce, void *name) { unlock(name), barrier(); }

} // namespace gnu
} // namespace __cleave
