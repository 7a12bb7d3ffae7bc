//! Splits a CUDA translation unit into host and device code.
