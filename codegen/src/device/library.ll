; What device code gets from the C and C++ libraries, where libdevice has no function of the same
; name and type. @__cleave_f stands for f, and @__cleave_paired_f for the intrinsic that returns a pair.

declare ptr @malloc(i64)
declare void @free(ptr)
declare void @__assertfail(ptr, ptr, i32, ptr, i64)

define void @__cleave___assert_fail(ptr %condition, ptr %file, i32 %line, ptr %function) noinline cold {
  call void @__assertfail(ptr %condition, ptr %file, i32 %line, ptr %function, i64 1)
  ret void
}

define i64 @__cleave_clock() {
  %cycles = call i64 @llvm.nvvm.read.ptx.sreg.clock64()
  ret i64 %cycles
}

define i64 @__cleave_labs(i64 %x) {
  %magnitude = call i64 @llvm.abs.i64(i64 %x, i1 false)
  ret i64 %magnitude
}

; operator new and operator delete, for objects and arrays, unsized and sized.

define ptr @__cleave__Znwm(i64 %size) {
  %memory = call ptr @malloc(i64 %size)
  ret ptr %memory
}

define ptr @__cleave__Znam(i64 %size) {
  %memory = call ptr @malloc(i64 %size)
  ret ptr %memory
}

define void @__cleave__ZdlPv(ptr %memory) {
  call void @free(ptr %memory)
  ret void
}

define void @__cleave__ZdaPv(ptr %memory) {
  call void @free(ptr %memory)
  ret void
}

define void @__cleave__ZdlPvm(ptr %memory, i64 %size) {
  call void @free(ptr %memory)
  ret void
}

define void @__cleave__ZdaPvm(ptr %memory, i64 %size) {
  call void @free(ptr %memory)
  ret void
}

; The device runtime takes a dim3 whole, where the host ABI has split it.

define void @__cleave_join_dim3(ptr %whole, i64 %xy, i32 %z) alwaysinline {
  store i64 %xy, ptr %whole
  %last = getelementptr i32, ptr %whole, i64 2
  store i32 %z, ptr %last
  ret void
}

declare ptr @__cudaCDP2GetParameterBufferV2(ptr, ptr byval([3 x i32]) align 4, ptr byval([3 x i32]) align 4, i32)

define ptr @__cleave_cudaGetParameterBufferV2(ptr %kernel, i64 %grid.xy, i32 %grid.z, i64 %block.xy, i32 %block.z, i32 %shared) {
  %grid = alloca [3 x i32], align 8
  %block = alloca [3 x i32], align 8
  call void @__cleave_join_dim3(ptr %grid, i64 %grid.xy, i32 %grid.z)
  call void @__cleave_join_dim3(ptr %block, i64 %block.xy, i32 %block.z)
  %result = call ptr @__cudaCDP2GetParameterBufferV2(ptr %kernel, ptr byval([3 x i32]) align 4 %grid, ptr byval([3 x i32]) align 4 %block, i32 %shared)
  ret ptr %result
}

declare i32 @__cudaCDP2LaunchDevice(ptr, ptr, ptr byval([3 x i32]) align 4, ptr byval([3 x i32]) align 4, i32, ptr)

define i32 @__cleave_cudaLaunchDevice(ptr %kernel, ptr %buffer, i64 %grid.xy, i32 %grid.z, i64 %block.xy, i32 %block.z, i32 %shared, ptr %stream) {
  %grid = alloca [3 x i32], align 8
  %block = alloca [3 x i32], align 8
  call void @__cleave_join_dim3(ptr %grid, i64 %grid.xy, i32 %grid.z)
  call void @__cleave_join_dim3(ptr %block, i64 %block.xy, i32 %block.z)
  %result = call i32 @__cudaCDP2LaunchDevice(ptr %kernel, ptr %buffer, ptr byval([3 x i32]) align 4 %grid, ptr byval([3 x i32]) align 4 %block, i32 %shared, ptr %stream)
  ret i32 %result
}

; Math on float.

declare i64 @__nv_llrintf(float)
declare i64 @__nv_llroundf(float)
declare float @__nv_scalbnf(float, i32)
declare float @__nv_frexpf(float, ptr)
declare float @__nv_modff(float, ptr)
declare void @__nv_sincosf(float, ptr, ptr)

define i64 @__cleave_lrintf(float %x) {
  %rounded = call i64 @__nv_llrintf(float %x)
  ret i64 %rounded
}

define i64 @__cleave_lroundf(float %x) {
  %rounded = call i64 @__nv_llroundf(float %x)
  ret i64 %rounded
}

define float @__cleave_scalblnf(float %x, i64 %exponent) {
  %below = call i64 @llvm.smin.i64(i64 %exponent, i64 65536)
  %within = call i64 @llvm.smax.i64(i64 %below, i64 -65536)
  %narrow = trunc i64 %within to i32
  %scaled = call float @__nv_scalbnf(float %x, i32 %narrow)
  ret float %scaled
}

define { float, i32 } @__cleave_paired_frexpf(float %x) {
  %slot = alloca i32
  %first = call float @__nv_frexpf(float %x, ptr %slot)
  %second = load i32, ptr %slot
  %half = insertvalue { float, i32 } poison, float %first, 0
  %pair = insertvalue { float, i32 } %half, i32 %second, 1
  ret { float, i32 } %pair
}

define { float, float } @__cleave_paired_modff(float %x) {
  %slot = alloca float
  %first = call float @__nv_modff(float %x, ptr %slot)
  %second = load float, ptr %slot
  %half = insertvalue { float, float } poison, float %first, 0
  %pair = insertvalue { float, float } %half, float %second, 1
  ret { float, float } %pair
}

define { float, float } @__cleave_paired_sincosf(float %x) {
  %slot = alloca { float, float }
  %cosine = getelementptr float, ptr %slot, i64 1
  call void @__nv_sincosf(float %x, ptr %slot, ptr %cosine)
  %pair = load { float, float }, ptr %slot
  ret { float, float } %pair
}

; Math on double.

declare i64 @__nv_llrint(double)
declare i64 @__nv_llround(double)
declare double @__nv_scalbn(double, i32)
declare double @__nv_frexp(double, ptr)
declare double @__nv_modf(double, ptr)
declare void @__nv_sincos(double, ptr, ptr)

define i64 @__cleave_lrint(double %x) {
  %rounded = call i64 @__nv_llrint(double %x)
  ret i64 %rounded
}

define i64 @__cleave_lround(double %x) {
  %rounded = call i64 @__nv_llround(double %x)
  ret i64 %rounded
}

define double @__cleave_scalbln(double %x, i64 %exponent) {
  %below = call i64 @llvm.smin.i64(i64 %exponent, i64 65536)
  %within = call i64 @llvm.smax.i64(i64 %below, i64 -65536)
  %narrow = trunc i64 %within to i32
  %scaled = call double @__nv_scalbn(double %x, i32 %narrow)
  ret double %scaled
}

define { double, i32 } @__cleave_paired_frexp(double %x) {
  %slot = alloca i32
  %first = call double @__nv_frexp(double %x, ptr %slot)
  %second = load i32, ptr %slot
  %half = insertvalue { double, i32 } poison, double %first, 0
  %pair = insertvalue { double, i32 } %half, i32 %second, 1
  ret { double, i32 } %pair
}

define { double, double } @__cleave_paired_modf(double %x) {
  %slot = alloca double
  %first = call double @__nv_modf(double %x, ptr %slot)
  %second = load double, ptr %slot
  %half = insertvalue { double, double } poison, double %first, 0
  %pair = insertvalue { double, double } %half, double %second, 1
  ret { double, double } %pair
}

define { double, double } @__cleave_paired_sincos(double %x) {
  %slot = alloca { double, double }
  %cosine = getelementptr double, ptr %slot, i64 1
  call void @__nv_sincos(double %x, ptr %slot, ptr %cosine)
  %pair = load { double, double }, ptr %slot
  ret { double, double } %pair
}

; A 128-bit integer as 64 digits, a power of two and a sign. The last digit says whether any were lost,
; so the digits round as the whole would.
define { i64, i32, i1 } @__cleave_split_wide(i128 %x, i1 %is_signed) alwaysinline {
  %has_top_bit = icmp slt i128 %x, 0
  %is_negative = and i1 %has_top_bit, %is_signed
  %negated = sub i128 0, %x
  %magnitude = select i1 %is_negative, i128 %negated, i128 %x
  %upper = lshr i128 %magnitude, 64
  %high = trunc i128 %upper to i64
  %zeros = call i64 @llvm.ctlz.i64(i64 %high, i1 false)
  %length = sub i64 64, %zeros
  %distance = zext i64 %length to i128
  %kept = lshr i128 %magnitude, %distance
  %restored = shl i128 %kept, %distance
  %is_inexact = icmp ne i128 %restored, %magnitude
  %sticky = zext i1 %is_inexact to i64
  %top = trunc i128 %kept to i64
  %digits = or i64 %top, %sticky
  %shift = trunc i64 %length to i32
  %one = insertvalue { i64, i32, i1 } poison, i64 %digits, 0
  %two = insertvalue { i64, i32, i1 } %one, i32 %shift, 1
  %all = insertvalue { i64, i32, i1 } %two, i1 %is_negative, 2
  ret { i64, i32, i1 } %all
}

define float @__cleave___wide_to_float(i128 %x, i1 %is_signed) {
  %parts = call { i64, i32, i1 } @__cleave_split_wide(i128 %x, i1 %is_signed)
  %digits = extractvalue { i64, i32, i1 } %parts, 0
  %shift = extractvalue { i64, i32, i1 } %parts, 1
  %is_negative = extractvalue { i64, i32, i1 } %parts, 2
  %rounded = uitofp i64 %digits to float
  %exponent = add i32 %shift, 127
  %high = shl i32 %exponent, 23
  %scale = bitcast i32 %high to float
  %magnitude = fmul float %rounded, %scale
  %negated = fneg float %magnitude
  %result = select i1 %is_negative, float %negated, float %magnitude
  ret float %result
}

define double @__cleave___wide_to_double(i128 %x, i1 %is_signed) {
  %parts = call { i64, i32, i1 } @__cleave_split_wide(i128 %x, i1 %is_signed)
  %digits = extractvalue { i64, i32, i1 } %parts, 0
  %shift = extractvalue { i64, i32, i1 } %parts, 1
  %is_negative = extractvalue { i64, i32, i1 } %parts, 2
  %rounded = uitofp i64 %digits to double
  %exponent = add i32 %shift, 1023
  %high = shl i32 %exponent, 20
  %word = zext i32 %high to i64
  %bits = shl i64 %word, 32
  %scale = bitcast i64 %bits to double
  %magnitude = fmul double %rounded, %scale
  %negated = fneg double %magnitude
  %result = select i1 %is_negative, double %negated, double %magnitude
  ret double %result
}

define i128 @__cleave___double_to_wide(double %x) {
  %magnitude = call double @llvm.fabs.f64(double %x)
  %scaled = fmul double %magnitude, 0x3BF0000000000000
  %high = fptoui double %scaled to i64
  %whole = uitofp i64 %high to double
  %rest = call double @llvm.fma.f64(double %whole, double 0xC3F0000000000000, double %magnitude)
  %low = fptoui double %rest to i64
  %wide_high = zext i64 %high to i128
  %upper = shl i128 %wide_high, 64
  %lower = zext i64 %low to i128
  %positive = or i128 %upper, %lower
  %negated = sub i128 0, %positive
  %is_negative = fcmp olt double %x, 0.0
  %result = select i1 %is_negative, i128 %negated, i128 %positive
  ret i128 %result
}
