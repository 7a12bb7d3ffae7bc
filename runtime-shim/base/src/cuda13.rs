//! What cleavecc assumes of CUDA 13. The rest is the fatbin's layout, in [`crate::fatbin`], and the
//! runtime's exports and structs, which tests compare with the toolkit's own.

pub const MAJOR: u32 = 13;
/// `CUDART_VERSION` of the oldest toolkit that is supported.
pub const RUNTIME_VERSION: i32 = 13000;
/// Its PTX version, as LLVM's feature.
pub const PTX_FEATURE: &str = "+ptx90";
pub const RUNTIME_LIBRARY: &str = "libcudart.so.13";

pub const DRIVER_LIBRARY: &str = "libcuda.so.1";
/// NVML. Like the driver's library, it comes with the driver and not with a toolkit.
pub const MANAGEMENT_LIBRARY: &str = "libnvidia-ml.so.1";
/// The libraries that a program can link without a GPU: each one's name after `-l`, and NVIDIA's file.
pub const LIBRARIES: [(&str, &str); 7] = [
    ("cublas", "libcublas.so.13"),
    ("cublasLt", "libcublasLt.so.13"),
    ("cuda", DRIVER_LIBRARY),
    ("cufft", "libcufft.so.12"),
    ("curand", "libcurand.so.10"),
    ("nvidia-ml", MANAGEMENT_LIBRARY),
    ("nvrtc", "libnvrtc.so.13"),
];
/// Oldest first.
pub const ARCHITECTURES: [u32; 12] = [75, 80, 86, 87, 88, 89, 90, 100, 103, 110, 120, 121];
/// Those that earlier toolkits had, and that Makefiles still name.
pub const RETIRED_ARCHITECTURES: [u32; 18] =
    [10, 11, 12, 13, 20, 21, 30, 32, 35, 37, 50, 52, 53, 60, 61, 62, 70, 72];

/// 13.0 is the release whose output the most drivers run.
pub const WHEELS: [&str; 3] = [
    "cuda-toolkit[nvcc,cudart,cccl,crt,nvvm,curand,profiler]==13.0.*",
    "nvidia-cuda-cuobjdump==13.*",
    "nvidia-cuda-nvdisasm==13.*",
];
/// Where the wheels put the toolkit, below pip's target.
pub const ROOT_IN_WHEELS: &str = "nvidia/cu13";
