// A coroutine's IR has values of a type that no other code has, which every host phase must pass.
// FLAGS: -std=c++20 -O2
#include "Inputs/expect.h"
#include <coroutine>

struct Countdown {
    struct promise_type {
        int latest;
        Countdown get_return_object() { return {Handle::from_promise(*this)}; }
        std::suspend_always initial_suspend() { return {}; }
        std::suspend_always final_suspend() noexcept { return {}; }
        std::suspend_always yield_value(int value) {
            latest = value;
            return {};
        }
        void return_void() {}
        void unhandled_exception() {}
    };
    using Handle = std::coroutine_handle<promise_type>;
    Handle handle;
};

__global__ void add(int *total, int term) { *total += term; }

Countdown add_odd_numbers(int *__restrict__ total) {
    for (int term = 9; term > 0; term -= 2) {
        add<<<1, 1>>>(total, term);
        co_yield term;
    }
}

int main() {
    int *total = managed<int>(1);
    *total = 0;
    Countdown::Handle steps = add_odd_numbers(total).handle;
    while (!steps.done()) steps.resume();
    wait_for_kernels();
    EXPECT(steps.promise().latest, 1);
    EXPECT(*total, 25);
    steps.destroy();
    return finish();
}
