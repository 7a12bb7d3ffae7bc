// A server blocks SIGTERM in its own threads, and waits for it. The device's threads must not take it.
#include <csignal>
#include <cstdio>
#include <unistd.h>
__global__ void k() {}
int main() {
    k<<<1, 1>>>();
    cudaDeviceSynchronize();
    sigset_t m;
    sigemptyset(&m);
    sigaddset(&m, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &m, nullptr);
    kill(getpid(), SIGTERM);
    usleep(100000);
    int s;
    sigwait(&m, &s);
    puts("ok");
}
