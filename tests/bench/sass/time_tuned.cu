// Runs each of tuned.cu, as measure.h describes.
#include "measure.h"
#include "tuned.cu"

static float number(unsigned i) { return scramble(i) * 0x1p-23f - 1; }

template <class Block> static Block block(int at) {
    Block made;
    made.scale = number(at);
    for (unsigned i = 0; i < sizeof made.numbers; i++) made.numbers[i] = scramble(32 * at + i);
    return made;
}

int main(int argc, char **argv) {
    const int side = read_arguments(argc, argv, 4096), n = side * side;
    auto floats = [&](int seed) {
        return device_array<float>(n, [&](int i) { return number(seed * n + i); });
    };
    auto halves = [&](int seed) {
        return device_array<__half>(n, [&](int i) { return __float2half(number(seed * n + i)); });
    };
    float *a = floats(0), *b = floats(1), *out = floats(2);
    __half *q = halves(0), *k = halves(1), *v = halves(2);
    const int rows = 4 * side, blocks = side / 8;
    Nibbles *matrix = device_array<Nibbles>(rows * blocks, block<Nibbles>);
    Bytes *vector = device_array<Bytes>(blocks, block<Bytes>);
    const dim3 tiles(side / 128, side / 128), heads(side / 64, side / head_size);

    measure("sgemm", out, n, [&] { sgemm<<<tiles, 256>>>(a, b, out, side); });
    measure("tensor_core_gemm", out, n, [&] { tensor_core_gemm<<<tiles, 256>>>(q, k, out, side); });
    measure("attention", out, n, [&] { attention<<<heads, 128>>>(q, k, v, out, side); });
    measure("quantised_product", out, rows,
            [&] { quantised_product<<<rows / 4, dim3(32, 4)>>>(matrix, vector, out, blocks); });
    return differing_kernels > 0;
}
