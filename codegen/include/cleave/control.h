// Time, traps, counters and the order of dependent launches.
#pragma once

namespace __cleave {

long long cycles() CLEAVE_NVVM("read.ptx.sreg.clock64");

} // namespace __cleave

#define CLEAVE_PERFORMANCE_COUNTER(counter)                                                        \
    CLEAVE_DEVICE unsigned __##counter() {                                                         \
        unsigned count;                                                                            \
        asm volatile("mov.u32 %0, %%" #counter ";" : "=r"(count));                                 \
        return count;                                                                              \
    }

extern "C" {
CLEAVE_DEVICE long long clock64() { return __cleave::cycles(); }
CLEAVE_DEVICE __attribute__((noreturn)) void __trap() { __builtin_trap(); }
CLEAVE_PTX_STATEMENT(__brkpt, "brkpt;");

CLEAVE_PERFORMANCE_COUNTER(pm0);
CLEAVE_PERFORMANCE_COUNTER(pm1);
CLEAVE_PERFORMANCE_COUNTER(pm2);
CLEAVE_PERFORMANCE_COUNTER(pm3);

CLEAVE_PTX_STATEMENT(cudaGridDependencySynchronize, "griddepcontrol.wait;");
CLEAVE_PTX_STATEMENT(cudaTriggerProgrammaticLaunchCompletion, "griddepcontrol.launch_dependents;");
}

// A macro, because the instruction takes only a constant.
#define __prof_trigger(counter) asm volatile("pmevent %0;" ::"n"(counter))

CLEAVE_DEVICE void __nanosleep(unsigned nanoseconds) {
    asm volatile("nanosleep.u32 %0;" ::"r"(nanoseconds));
}
