// __restrict__ binds one call, and only the pointers that the call uses.
// FLAGS: -O2
#include "Inputs/expect.h"

__host__ __device__ bool add_or_read(int *__restrict__ sum, const int *from, int round, int rounds,
                                     int &read) {
    if (round < rounds) {
        *sum += round + 1;
        return true;
    }
    read = *from;
    return false;
}

__host__ __device__ void write_or_add(int *__restrict__ to, const int *__restrict__ from,
                                      bool writes, int &total) {
    if (writes)
        *to = total + 1;
    else
        total += *from;
}

__host__ __device__ void tally(int *__restrict__ negatives, int *sum, const int *values,
                               int count) {
    for (int at = 0; at < count; at++) {
        if (values[at] < 0) *negatives += 1;
        *sum += values[at];
    }
}

__host__ __device__ __noinline__ void read_last(int *word, int zero, int rounds, int *result) {
    int read;
    *word = 7;
    for (int round = 0; add_or_read(word + zero, word, round, rounds, read); round++) {
    }
    *result = read;
}

__host__ __device__ __noinline__ void alternate(int *word, int zero, int rounds, int *result) {
    int total = 0;
    *word = 7;
    for (int round = 0; round < rounds; round++)
        write_or_add(word + zero, word, round % 2 == 0, total);
    *result = total;
}

__host__ __device__ __noinline__ void sum_in_place(const int *values, int zero, int count,
                                                   int *result) {
    int totals[4] = {};
    tally(totals, totals + zero, values, count);
    *result = totals[zero & 3];
}

__host__ __device__ void check(int *words, int zero) {
    int results[3];
    for (int at = 0; at < 5; at++) words[at] = at;
    read_last(words + 5, zero, zero + 3, results);
    alternate(words + 5, zero, zero + 4, results + 1);
    sum_in_place(words, zero, zero + 5, results + 2);
    EXPECT(results[0], 13);
    EXPECT(results[1], 3);
    EXPECT(results[2], 10);
}

__global__ void on_device(int *words, int zero) { check(words, zero); }

int main() {
    int *words = managed<int>(6);
    check(words, opaque(0));
    on_device<<<1, 1>>>(words, 0);
    return finish();
}
