// A copy between two host buffers has finished when cudaMemcpyAsync returns: see "API
// synchronization behavior" in NVIDIA's reference.
#include "../Inputs/expect.h"
#include <unistd.h>

static void dawdle(void *) { usleep(20000); }

int main() {
    int *pinned, pageable[2], *registered = static_cast<int *>(aligned_alloc(4096, 4096));
    cudaStream_t stream;
    CHECK(cudaStreamCreate(&stream));
    CHECK(cudaMallocHost(&pinned, 2 * sizeof(int)));
    CHECK(cudaHostRegister(registered, 4096, cudaHostRegisterDefault));

    int turn = 0;
    for (int *from : {pinned, pageable, registered})
        for (int *to : {pinned + 1, pageable + 1, registered + 1}) {
            *from = ++turn;
            CHECK(cudaLaunchHostFunc(stream, dawdle, nullptr));
            CHECK(cudaMemcpyAsync(to, from, sizeof(int), cudaMemcpyHostToHost, stream));
            EXPECT(*static_cast<volatile int *>(to), turn);
        }
    return finish();
}
