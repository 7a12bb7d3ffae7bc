// Each of these is one instruction, as it is under nvcc: no loop, and no call.
//
// RUN: cleavecc -arch=sm_80 -ptx %s -o - | FileCheck %s --implicit-check-not=bra --implicit-check-not=call

// CHECK-LABEL: .entry device_scope
extern "C" __global__ void device_scope(unsigned *u, long long *l, float *f, double *d) {
    __shared__ float shared;
    // CHECK: atom.global.inc.u32
    atomicInc(u, 9);
    // CHECK: atom.global.min.s64
    atomicMin(l, 9);
    // CHECK: atom.global.add.f32
    atomicAdd(f, 9);
    // CHECK: atom.global.add.f64
    atomicAdd(d, 9);
    // CHECK: atom.shared.add.f32
    atomicAdd(&shared, 9);
    // CHECK: atom.relaxed.gpu.global.cas.b32
    atomicCAS(u, 1, 2);
    // CHECK: atom.global.cas.b16
    atomicCAS((unsigned short *)u, 1, 2);
}

// CHECK-LABEL: .entry other_scopes
extern "C" __global__ void other_scopes(unsigned *u, double *d) {
    // CHECK: atom.global.cta.max.u32
    atomicMax_block(u, 9);
    // CHECK: atom.global.sys.add.f64
    atomicAdd_system(d, 9);
    // CHECK: atom.global.sys.cas.b32
    atomicCAS_system(u, 1, 2);
}

// CHECK-LABEL: .entry hints
extern "C" __global__ void hints(float4 *wide, short *narrow) {
    // CHECK: ld.global.nc.v4.u32
    // CHECK: st.global.cs.v4.u32
    __stcs(wide, __ldg(wide + 1));
    // CHECK: ld.global.cv.u16
    // CHECK: st.global.wt.u16
    __stwt(narrow, __ldcv(narrow + 1));
}

// CHECK-LABEL: .entry arithmetic
extern "C" __global__ void arithmetic(volatile float *f, volatile unsigned *u) {
    // CHECK: sin.approx.f32
    *f = __sinf(*f);
    // CHECK: rsqrt.approx.f32
    *f = rsqrtf(*f);
    // CHECK: min.f32
    *f = min(*f, *f);
    // CHECK: fma.rz.f32
    *f = __fmaf_rz(*f, *f, *f);
    // CHECK: shf.l.wrap.b32
    *u = __funnelshift_l(*u, *u, *u);
    // CHECK: shfl.sync.up.b32 {{.*}}, 1, 4096, -1;
    *u = __shfl_up_sync(~0u, *u, 1, 16);
}
