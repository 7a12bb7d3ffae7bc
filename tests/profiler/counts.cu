// The counts of accesses whose costs NVIDIA's guides spell out, for two blocks of two warps.
// REQUIRES: jq
// RUN: cleavecc -lineinfo -arch=sm_80 %s -o program
// RUN: CLEAVE_PROFILE=all.json ./program 2>&1 | FileCheck %s --check-prefix=SAYS
// RUN: jq -rf %S/Inputs/lines.jq all.json | FileCheck %s
// RUN: CLEAVE_JIT=eager CLEAVE_PROFILE=some.json CLEAVE_PROFILE_BLOCKS=1 ./program
// RUN: jq -rf %S/Inputs/lines.jq some.json | FileCheck %s
// RUN: grep -q '"counted_blocks": 1,' some.json
// RUN: CLEAVE_PROFILE=a.json CLEAVE_PROFILE_CARD=Z80 not ./program 2>&1 | grep 'the cards are H100'
// RUN: CLEAVE_PROFILE=none/a.json not ./program 2>&1 | grep 'cannot write'
// RUN: CLEAVE_PROFILE=a.json CLEAVE_CHECK=all not ./program 2>&1 | grep 'only one'

// CHECK-LABEL: in_global
// SAYS: in_global{{.*}} bound by global memory
__global__ void in_global(volatile float *data, float4 *wide) {
    int t = threadIdx.x;
    // CHECK: {{^}}[[@LINE+1]]: global 4 16 shared 0 0
    data[t] = 1;
    // CHECK: {{^}}[[@LINE+1]]: global 4 20 shared 0 0
    data[t + 1] = 2;
    // SAYS: counts.cu:[[@LINE+2]]: uncoalesced store, 32.0 sectors a request where 4.0 would do
    // CHECK: {{^}}[[@LINE+1]]: global 4 128 shared 0 0
    data[t * 8] = 3;
    // CHECK: {{^}}[[@LINE+1]]: global 4 4 shared 0 0
    data[0] = 4;
    // CHECK: {{^}}[[@LINE+1]]: global 4 64 shared 0 0
    wide[t] = {5, 6, 7, 8};
}

// CHECK-LABEL: in_shared
// SAYS: in_shared{{.*}} bound by shared memory
__global__ void in_shared() {
    __shared__ volatile float tile[64][33];
    __shared__ volatile double wide[128];
    __shared__ int counter;
    int t = threadIdx.x;
    // CHECK: {{^}}[[@LINE+1]]: global 0 0 shared 4 4
    tile[t][0] = 1;
    // CHECK: {{^}}[[@LINE+1]]: global 0 0 shared 4 8
    tile[0][t % 32 * 2] = 2;
    // SAYS: counts.cu:[[@LINE+2]]: bank conflicts, 32.0 wavefronts a request where 1.0 would do
    // CHECK: {{^}}[[@LINE+1]]: global 0 0 shared 4 128
    (&tile[0][0])[t * 32] = 3;
    // CHECK: {{^}}[[@LINE+1]]: global 0 0 shared 4 4
    tile[1][1] = 4;
    // CHECK: {{^}}[[@LINE+1]]: global 0 0 shared 4 8
    wide[t] = 5;
    // CHECK: {{^}}[[@LINE+1]]: global 0 0 shared 4 4
    wide[t / 2] = 6;
    // CHECK: {{^}}[[@LINE+1]]: global 0 0 shared 4 128
    atomicExch(&counter, t);
}

// CHECK-LABEL: branching
// SAYS: branching
__global__ void branching(volatile float *data, float factor) {
    int t = threadIdx.x;
    // SAYS: counts.cu:[[@LINE+2]]: 100% of the branches diverge
    // CHECK: {{^}}[[@LINE+1]]: {{.*}} branches 4 4 operations 0
    if (t % 2 == 0) data[0] = 1;
    // CHECK: {{^}}[[@LINE+1]]: {{.*}} branches 4 0 operations 128
    if (t < 32) data[1] = fmaf(factor, t, 1);
}

int main() {
    float *data;
    cudaMalloc(&data, 4096);
    in_global<<<2, 64>>>(data, reinterpret_cast<float4 *>(data));
    in_shared<<<2, 64>>>();
    branching<<<2, 64>>>(data, 2);
    return cudaDeviceSynchronize();
}
