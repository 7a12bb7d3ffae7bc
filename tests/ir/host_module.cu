// The host module has clang's names and shapes for the fatbin, the constructor and the stub.
// RUN: cleavecc -c -arch=sm_90 --keep %s -o %t.o
// RUN: FileCheck %s < host_module-host-x86_64-unknown-linux-gnu.ll

__constant__ float gain[4];
__global__ void axpy(float a, float *x, float *y) {
    y[threadIdx.x] += a * x[threadIdx.x] * gain[0];
}
void launch(float *x, float *y) { axpy<<<1, 4>>>(2, x, y); }

// CHECK-DAG: @gain = internal global [4 x float] zeroinitializer
// CHECK-DAG: @__cuda_gpubin_handle = internal global ptr null
// CHECK-DAG: @__cuda_fatbin_wrapper = internal constant { i32, i32, ptr, ptr } { i32 1180844977, i32 1, ptr @__cuda_fatbin, ptr null }, section ".nvFatBinSegment", align 8
// CHECK-DAG: @__cuda_fatbin = private constant [{{[0-9]+}} x i8] c"P\EDU\BA{{.*}}", section ".nv_fatbin", align 8
// CHECK-DAG: @llvm.global_ctors = {{.*}} { i32 151, ptr @__cuda_module_ctor, ptr null }
// CHECK-DAG: @_Z4axpyfPfS_ = hidden alias void (float, ptr, ptr), ptr @_Z19__device_stub__axpyfPfS_

// CHECK-LABEL: define {{.*}} @_Z19__device_stub__axpyfPfS_(float
// CHECK: %arguments = alloca { ptr, ptr, ptr }
// CHECK: call i32 @__cudaPopCallConfiguration(ptr %grid, ptr %block, ptr %shared, ptr %stream)
// CHECK: call i32 @cudaLaunchKernel(ptr @_Z19__device_stub__axpyfPfS_, {{.*}}, ptr %arguments,

// CHECK-LABEL: define {{.*}} @_Z6launchPfS_(
// CHECK: call i32 @__cudaPushCallConfiguration(
// CHECK: call void @_Z19__device_stub__axpyfPfS_(float 2.0
// CHECK-NOT: __cleave

// CHECK-LABEL: define internal void @__cuda_register_globals(ptr
// CHECK: call i32 @__cudaRegisterFunction(ptr %0, ptr @_Z19__device_stub__axpyfPfS_,
// CHECK: call void @__cudaRegisterVar(ptr %0, ptr @gain, {{.*}}, i32 0, i64 16, i32 1, i32 0)

// CHECK-LABEL: define internal void @__cuda_module_dtor()
// CHECK: call void @__cudaUnregisterFatBinary(

// CHECK-LABEL: define internal void @__cuda_module_ctor()
// CHECK: [[HANDLE:%.*]] = call ptr @__cudaRegisterFatBinary(ptr @__cuda_fatbin_wrapper)
// CHECK-NEXT: store ptr [[HANDLE]], ptr @__cuda_gpubin_handle
// CHECK-NEXT: call void @__cuda_register_globals(ptr [[HANDLE]])
// CHECK-NEXT: call void @__cudaRegisterFatBinaryEnd(ptr [[HANDLE]])
// CHECK-NEXT: call i32 @atexit(ptr @__cuda_module_dtor)
