// An idle device, and one whose blocks all sleep, leave the processor alone.
// CPU-ONLY: measures the CPU device's threads
// ENV: CLEAVE_THREADS=7 CLEAVE_JIT=off
#include "../Inputs/host_checks.h"
#include <sys/resource.h>

__global__ void doze(int milliseconds) {
    for (int i = 0; i < milliseconds; i++) __nanosleep(1000000);
}

static rusage usage() {
    rusage now;
    getrusage(RUSAGE_SELF, &now);
    return now;
}

static double processor_seconds() { return double(clock()) / CLOCKS_PER_SEC; }

int main() {
    doze<<<64, 32>>>(0);
    wait_for_device();
    usleep(100000);
    double start = processor_seconds();
    long wakeups = usage().ru_nvcsw;
    usleep(300000);
    REQUIRE(processor_seconds() - start < 0.02);
    REQUIRE(usage().ru_nvcsw - wakeups < 20);

    // Spinning would take all of the 0.3 s.
    start = processor_seconds();
    doze<<<1, 32>>>(300);
    wait_for_device();
    REQUIRE(processor_seconds() - start < 0.15);
    puts("ok");
}
