//! cuBLAS, cuBLASLt, cuFFT, cuRAND and NVRTC, and the exports of the driver and of NVML.
//!
//! [`exports`] has every function of theirs. On a GPU each leads to NVIDIA's library. Without one,
//! the shim serves the driver's, and a module of this crate each of the others.
//!
//! This crate is linked only into programs that use it. It knows the shim by its C ABI alone.

mod algebra;
mod blas;
mod call;
mod device;
mod exports;
mod fft;
mod lt;
mod random;
mod rtc;
mod table;
