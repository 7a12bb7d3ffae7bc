// Device printf promotes and aligns its arguments, formats like the host and returns the argument count.
#include <string>

#include "Inputs/integer_checks.h"

__global__ void speak(int *counts, float f, signed char c, long long big) {
    counts[0] = printf("no arguments\n");
    counts[1] = printf("%d %f %d %lld\n", 1, f, c, big);
    printf("plain line\n");
    printf("%s\n", c < 0 ? "negative" : "positive");
    printf("%c", 'x');
    printf("[%5d][%-5d][%05d][%+d]\n", 42, 42, -42, 42);
    printf("[%u][%#x][%X][%o][%hd][%llu]\n", 4000000000u, 255, 0xbeef, 8, (short)-2, ~0ull);
    printf("[%8.3f][%e][%g][%6s][%-4s] %d%%\n", 3.14159, 1536.0, 0.5f, "ab", "c", 99);
}

static int print_from_device() {
    int *out, got[2];
    CHECK(cudaMalloc(&out, sizeof got));
    CHECK(cudaMemset(out, 0x5a, sizeof got));
    speak<<<1, 1>>>(out, 2.5f, -3, -(1LL << 40));
    CHECK(cudaDeviceSynchronize());
    CHECK(cudaGetLastError());
    CHECK(cudaMemcpy(got, out, sizeof got, cudaMemcpyDeviceToHost));
    printf("returned %d and %d\n", got[0], got[1]);
    return 0;
}

int main(int argc, char **argv) {
    if (argc > 1) return print_from_device();
    // The program runs itself with an argument in order to read what the kernel prints.
    FILE *child = popen(("'" + std::string(argv[0]) + "' print").c_str(), "r");
    EXPECT(0, child != nullptr, 1);
    std::string text;
    for (int c; (c = fgetc(child)) != EOF;) text += (char)c;
    int status = pclose(child);
    const char *want =
        "no arguments\n1 2.500000 -3 -1099511627776\nplain line\nnegative\n"
        "x[   42][42   ][-0042][+42]\n[4000000000][0xff][BEEF][10][-2][18446744073709551615]\n"
        "[   3.142][1.536000e+03][0.5][    ab][c   ] 99%\nreturned 0 and 4\n";
    if (status != 0 || text != want) {
        printf("status %d, printed:\n%sexpected:\n%s", status, text.c_str(), want);
        return 1;
    }
    puts("ok");
}
