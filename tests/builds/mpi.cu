// Two ranks each run a kernel, with MPI's wrapper as the host compiler.
// REQUIRES: mpicxx.mpich mpiexec.mpich
// RUN: cleavecc -ccbin mpicxx.mpich %s -o ranks
// RUN: test "$(mpiexec.mpich -launcher fork -n 2 ./ranks)" = "2 ranks, sum 30"
#include <cstdio>
#include <mpi.h>

__global__ void contribute(int *out, int rank) { *out = 10 * (rank + 1); }

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    int rank = 0;
    int ranks = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);

    int *part = nullptr;
    cudaMallocManaged(&part, sizeof *part);
    contribute<<<1, 1>>>(part, rank);
    cudaDeviceSynchronize();

    int sum = 0;
    MPI_Reduce(part, &sum, 1, MPI_INT, MPI_SUM, 0, MPI_COMM_WORLD);
    if (rank == 0) std::printf("%d ranks, sum %d\n", ranks, sum);
    MPI_Finalize();
}
