// clang turns OpenMP's directives into calls of LLVM's runtime, and g++ links GNU's. This folder
// defines each __kmpc_NAME as __cleave_kmpc_NAME, in terms of GNU's runtime, and the phase
// call-gnu-openmp redirects the calls. Each function starts with two arguments that we do not need.
#pragma once

#define __CLEAVE_KMPC(result, name, ...)                                                           \
    extern "C" result __cleave_kmpc_##name(void *, int, ##__VA_ARGS__)

namespace __cleave {
namespace gnu {

typedef unsigned long long Count;
typedef void Body(void *);
typedef bool Next(Count *, Count *);

// Under names of our own, so that a program may declare these as it likes.
int thread() __asm__("omp_get_thread_num");
int threads() __asm__("omp_get_num_threads");
void parallel(Body *, void *, unsigned threads, unsigned binding) __asm__("GOMP_parallel");
void parallel_start(Body *, void *, unsigned threads) __asm__("GOMP_parallel_start");
void parallel_end() __asm__("GOMP_parallel_end");
void barrier() __asm__("GOMP_barrier");
void lock() __asm__("GOMP_critical_start");
void unlock() __asm__("GOMP_critical_end");
void lock(void *name) __asm__("GOMP_critical_name_start");
void unlock(void *name) __asm__("GOMP_critical_name_end");
bool single() __asm__("GOMP_single_start");
void *receive() __asm__("GOMP_single_copy_start");
void send(void *) __asm__("GOMP_single_copy_end");

// `mode` is an omp_sched_t, or 0 for the one that is chosen at run time.
typedef bool Start(bool up, Count first, Count end, Count step, long mode, Count chunk, Count *from,
                   Count *to, void *reductions, void *memory);
Start loop_start __asm__("GOMP_loop_ull_start");
Start ordered_loop_start __asm__("GOMP_loop_ull_ordered_start");
Next loop_next __asm__("GOMP_loop_ull_runtime_next");
Next ordered_loop_next __asm__("GOMP_loop_ull_ordered_runtime_next");
void loop_end() __asm__("GOMP_loop_end_nowait");
void ordered_start() __asm__("GOMP_ordered_start");
void ordered_end() __asm__("GOMP_ordered_end");

void task(Body *, void *data, void *copier, long size, long alignment, bool may_defer,
          unsigned flags, void **dependences, int priority, void *event) __asm__("GOMP_task");
void await_tasks() __asm__("GOMP_taskwait");
void await_tasks(void **dependences) __asm__("GOMP_taskwait_depend");
void group_start() __asm__("GOMP_taskgroup_start");
void group_end() __asm__("GOMP_taskgroup_end");

} // namespace gnu
} // namespace __cleave
