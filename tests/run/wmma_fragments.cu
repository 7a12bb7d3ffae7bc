// mma.h multiplies matrices of each element type, shape and layout as the host does.
#include "Inputs/expect.h"
#include <mma.h>

using namespace nvcuda::wmma;

template <int m, int n, int k, class Precision, class LayoutA, class LayoutB, class Factor,
          class Sum>
__global__ void multiply_add(const Factor *a, const Factor *b, Sum *c) {
    fragment<matrix_a, m, n, k, Precision, LayoutA> left;
    fragment<matrix_b, m, n, k, Precision, LayoutB> right;
    fragment<accumulator, m, n, k, Sum> sum;
    load_matrix_sync(left, a, 32);
    load_matrix_sync(right, b, 32);
    load_matrix_sync(sum, c, 32, mem_row_major);
    mma_sync(sum, left, right, sum);
    __syncwarp();
    store_matrix_sync(c, sum, 32, mem_col_major);
}

int at(row_major *, int row, int column) { return 32 * row + column; }
int at(col_major *, int row, int column) { return 32 * column + row; }

template <int m, int n, int k, class LayoutA, class LayoutB, class Factor, class Sum,
          class Precision = Factor>
void compare_with_host() {
    Factor *a = managed<Factor>(1024), *b = managed<Factor>(1024);
    Sum *c = managed<Sum>(1024);
    for (int i = 0; i < 1024; i++) a[i] = Factor(i % 7), b[i] = Factor(i % 5), c[i] = Sum(i % 11);
    multiply_add<m, n, k, Precision, LayoutA, LayoutB><<<1, 32>>>(a, b, c);
    wait_for_kernels();
    for (int row = 0; row < m && !failures; row++) {
        for (int column = 0; column < n; column++) {
            int want = (32 * row + column) % 11;
            for (int i = 0; i < k; i++)
                want +=
                    at((LayoutA *)nullptr, row, i) % 7 * (at((LayoutB *)nullptr, i, column) % 5);
            EXPECT(int(c[32 * column + row]), want);
        }
    }
}

int main() {
    compare_with_host<16, 16, 16, row_major, col_major, __half, float>();
    compare_with_host<32, 8, 16, col_major, row_major, __half, __half>();
    compare_with_host<8, 32, 16, row_major, row_major, __nv_bfloat16, float>();
    compare_with_host<32, 8, 16, col_major, col_major, signed char, int>();
    compare_with_host<8, 32, 16, row_major, col_major, unsigned char, int>();
    compare_with_host<16, 16, 8, row_major, row_major, float, float, precision::tf32>();
    compare_with_host<8, 8, 4, col_major, row_major, double, double>();
    return finish();
}
