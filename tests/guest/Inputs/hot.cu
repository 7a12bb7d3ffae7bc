// Makes its process unusual in the way that the argument names, and then needs the JIT twice.
#include <csignal>
#include <cstring>
#include <fcntl.h>
#include <initializer_list>
#include <sys/wait.h>
#include <unistd.h>

__global__ void hot(unsigned *out, int rounds) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x, x = out[i];
    while (rounds--) x = x * 1664525u + 1013904223u + (x >> 7);
    out[i] = x;
}

int main(int, char **arguments) {
    const auto is = [&](const char *name) { return !strcmp(arguments[1], name); };
    if (is("ignoring")) signal(SIGCHLD, SIG_IGN);
    if (is("reaping"))
        signal(SIGCHLD, [](int) {
            while (waitpid(-1, nullptr, WNOHANG) > 0) {
            }
        });
    const size_t bytes = 64 * 128 * sizeof(unsigned);
    unsigned *out = static_cast<unsigned *>(calloc(bytes, 1));
    if (is("registered") ? cudaHostRegister(out, bytes, 0) : cudaMalloc(&out, bytes)) return 1;
    for (int threads : {128, 64}) {
        hot<<<64, threads>>>(out, 10000);
        while (is("chatty") && cudaStreamQuery(0) == cudaErrorNotReady) fputs("working\n", stderr);
        if (cudaDeviceSynchronize()) return 1;
        if (is("closing")) {
            closefrom(3);
            for (int count = 0; count < 8; count++) open("own", O_WRONLY | O_CREAT, 0600);
        }
    }
}
