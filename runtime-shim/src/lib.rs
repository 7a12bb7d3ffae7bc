//! The CUDA runtime ABI, on an NVIDIA GPU or on the CPU device.
