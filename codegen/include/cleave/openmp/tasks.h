// Tasks. clang's code fills in a record that we allocate, and GNU's runtime is handed its address.
#pragma once

#include "gnu.h"

namespace __cleave {
namespace gnu {

struct Task;
typedef int Entry(int, Task *);

// The start of what clang lays out. The task's private variables follow.
struct Task {
    void *shared;
    Entry *entry;
    int part;
    Entry *destructor;
    int priority;
};

enum TaskFlag { is_final = 2, has_destructor = 8, has_priority = 32 };

// It stands before the record.
struct alignas(64) Header {
    size_t own_bytes, shared_bytes;
    int flags;
    // An untied task submits itself to say that it has another part.
    bool has_begun, has_more;
};

struct Dependence {
    void *address;
    size_t length;
    unsigned char flags;
};
enum DependenceFlag { reads = 1, on_all_memory = 128 };

static Header &header(Task *task) { return reinterpret_cast<Header *>(task)[-1]; }

static Task *allocate_task(int flags, size_t own_bytes, size_t shared_bytes) {
    const size_t unit = sizeof(Header), padded = (own_bytes + unit - 1) / unit * unit;
    void *memory = aligned_alloc(unit, padded + (shared_bytes / unit + 2) * unit);
    if (!memory) abort();
    Task *task = reinterpret_cast<Task *>(
        new (memory) Header{own_bytes, shared_bytes, flags, false, false} + 1);
    task->shared = reinterpret_cast<char *>(task) + padded;
    task->part = 0;
    return task;
}

static void finish_task(Task *task) {
    while (header(task).has_more) {
        header(task).has_more = false;
        task->entry(0, task);
    }
    if (header(task).flags & has_destructor) task->destructor(0, task);
    free(&header(task));
}

static void run_task(void *address) {
    Task *task = *static_cast<Task **>(address);
    header(task).has_begun = header(task).has_more = true;
    finish_task(task);
}

static void submit(Task *task, bool may_defer, void **dependences) {
    const int flags = header(task).flags;
    const unsigned own_flags = (flags & is_final) | (dependences ? 8 : 0) | 16;
    gnu::task(run_task, &task, nullptr, sizeof(void *), alignof(void *), may_defer, own_flags,
              dependences, flags & has_priority ? task->priority : 0, nullptr);
}

// GNU's form is the count, the count of those that write, and the addresses, of those first. Null
// stands for a dependence on all memory.
static void **translate(int count, const Dependence *list) {
    for (int index = 0; index < count; index++)
        if (list[index].flags & on_all_memory) return nullptr;
    void **words = new void *[count + 2], **writer = words + 2, **reader = writer + count;
    for (int index = 0; index < count; index++)
        *(list[index].flags == reads ? --reader : writer++) = list[index].address;
    const size_t counts[] = {size_t(count), size_t(writer - words - 2)};
    memcpy(static_cast<void *>(words), counts, sizeof counts);
    return words;
}

__CLEAVE_KMPC(Task *, omp_task_alloc, int flags, size_t own, size_t shared, Entry *entry) {
    Task *task = allocate_task(flags, own, shared);
    task->entry = entry;
    return task;
}

__CLEAVE_KMPC(int, omp_task, Task *task) {
    if (header(task).has_begun)
        header(task).has_more = true;
    else
        submit(task, true, nullptr);
    return 0;
}

__CLEAVE_KMPC(int, omp_task_with_deps, Task *task, int count, Dependence *list, int, void *) {
    void **words = translate(count, list);
    if (!words) await_tasks();
    submit(task, words != nullptr, count > 0 ? words : nullptr);
    delete[] words;
    return 0;
}

__CLEAVE_KMPC(void, omp_taskwait_deps_51, int count, Dependence *list, int, void *, int) {
    void **words = translate(count, list);
    if (!words)
        await_tasks();
    else if (count > 0)
        await_tasks(words);
    delete[] words;
}

// The pattern holds the inclusive bounds, and each task is a copy of it with a share of them.
__CLEAVE_KMPC(void, taskloop, Task *pattern, int may_defer, Count *lower, Count *upper, long, int,
              int clause, Count amount, void (*construct)(Task *, Task *, int)) {
    enum { grain_size = 1, task_count };
    const Header &sizes = header(pattern);
    const Count trips = *upper - *lower + 1, asked = amount > 0 ? amount : 1;
    Count tasks = clause == grain_size ? trips / asked : clause == task_count ? asked : threads();
    tasks = trips < tasks ? trips : trips > 0 && tasks == 0 ? 1 : tasks;
    for (Count index = 0, first = *lower; index < tasks; index++) {
        Task *task = allocate_task(sizes.flags, sizes.own_bytes, sizes.shared_bytes);
        void *shared = memcpy(task->shared, pattern->shared, sizes.shared_bytes);
        memcpy(task, pattern, sizes.own_bytes);
        task->shared = shared;
        Count *words = reinterpret_cast<Count *>(task), *model = reinterpret_cast<Count *>(pattern);
        words[lower - model] = first;
        first += trips / tasks + (index < trips % tasks);
        words[upper - model] = first - 1;
        if (construct) construct(task, pattern, index + 1 == tasks);
        submit(task, may_defer, nullptr);
    }
    finish_task(pattern);
}

__CLEAVE_KMPC(void, omp_task_begin_if0, Task *task) { header(task).has_begun = true; }
__CLEAVE_KMPC(void, omp_task_complete_if0, Task *task) { finish_task(task); }
__CLEAVE_KMPC(int, omp_taskwait) { return await_tasks(), 0; }
__CLEAVE_KMPC(int, omp_taskyield, int) { return 0; }
__CLEAVE_KMPC(void, taskgroup) { group_start(); }
__CLEAVE_KMPC(void, end_taskgroup) { group_end(); }

} // namespace gnu
} // namespace __cleave
