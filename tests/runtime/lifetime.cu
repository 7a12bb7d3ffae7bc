// The device across fork and exit.
// RUN: cleavecc %s -o program && ./program | FileCheck %s
#include "../run/Inputs/host_checks.h"
#include <sys/wait.h>

__global__ void say(int number) { printf("kernel %d\n", number); }
__global__ void forever(volatile int *flag) {
    while (!*flag) {
    }
}

// Constructed before the device starts, so destroyed after everything that the program registers.
static struct LastWords {
    bool spoken = false;
    ~LastWords() {
        if (!spoken) return;
        cudaStream_t stream = new_stream();
        say<<<1, 1, 0, stream>>>(3);
        OK(cudaStreamSynchronize(stream));
    }
} last_words;

template <class Child> static void in_child(Child child) {
    fflush(stdout);
    if (fork() == 0) {
        child();
        exit(0);
    }
    int status;
    wait(&status);
    REQUIRE(status == 0);
}

int main() {
    // CHECK: kernel 1
    in_child([] {
        say<<<1, 1>>>(1);
        wait_for_device();
    });

    // Device output appears at the synchronisation.
    // CHECK-NEXT: host
    // CHECK-NEXT: kernel 2
    say<<<1, 1>>>(2);
    usleep(20000);
    puts("host");
    wait_for_device();

    // The process ends although this kernel never does.
    forever<<<1000, 32, 0, new_stream()>>>(mapped<int>());
    in_child([] { RETURNS(cudaDeviceSynchronize(), cudaErrorInitializationError); });

    // CHECK-NEXT: kernel 3
    last_words.spoken = true;
}
