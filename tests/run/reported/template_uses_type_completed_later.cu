// nvcc lets a device template use a struct that is only completed further down the file.
#include <cstdio>
struct Queue;
template <int Step> __device__ int advance(Queue *q) { return q->head += Step; }
struct Queue {
    int head;
};
__global__ void k(Queue *q) {
    advance<3>(q);
    advance<4>(q);
}
int main() {
    Queue *q;
    cudaMallocManaged(&q, sizeof *q);
    q->head = 1;
    k<<<1, 1>>>(q);
    if (cudaDeviceSynchronize() || q->head != 8) return 1;
    puts("ok");
}
