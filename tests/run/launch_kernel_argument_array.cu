// cudaLaunchKernel takes one pointer per source-level parameter, including empty, split and aligned types.
#include "Inputs/integer_checks.h"

struct Nothing {};
struct Mixed {
    double d;
    int i;
};
struct alignas(16) Wide {
    int a;
    long long b;
};
struct Table {
    int v[100];
};

__global__ void collect(char lead, Wide wide, Nothing, Mixed mixed, short gap, float4 quad,
                        Table table, int *out) {
    int t = threadIdx.x;
    // Every thread edits a private copy of the parameter.
    table.v[t + 1] += 1000;
    __syncthreads();
    int *row = out + 5 * t;
    row[0] = lead + gap;
    row[1] = wide.a + (int)(wide.b >> 32);
    row[2] = (int)(mixed.d * 2) + mixed.i;
    row[3] = (int)(quad.x + 10 * quad.y + 100 * quad.z + 1000 * quad.w);
    row[4] = table.v[t] + table.v[t + 1] + table.v[99];
}

int main() {
    int *out, got[8 * 5];
    CHECK(cudaMalloc(&out, sizeof got));
    CHECK(cudaMemset(out, 0x5a, sizeof got));
    char lead = 9;
    Wide wide{20, 300LL << 32};
    Nothing nothing;
    Mixed mixed{8.5, -50};
    short gap = -400;
    float4 quad = make_float4(1, 2, 3, 4);
    Table table;
    for (int i = 0; i < 100; i++) table.v[i] = 3 * i;
    void *args[] = {&lead, &wide, &nothing, &mixed, &gap, &quad, &table, &out};
    CHECK(cudaLaunchKernel((const void *)collect, dim3(1), dim3(8), args, 0, nullptr));
    // The values were captured by the call, so this must not be seen.
    table.v[99] = -1;
    CHECK(cudaGetLastError());
    CHECK(cudaMemcpy(got, out, sizeof got, cudaMemcpyDeviceToHost));
    for (int t = 0; t < 8; t++) {
        const int want[5] = {-391, 320, -33, 4321, 3 * t + 3 * (t + 1) + 1000 + 297};
        for (int k = 0; k < 5; k++) EXPECT(5 * t + k, got[5 * t + k], want[k]);
    }
    puts("ok");
}
