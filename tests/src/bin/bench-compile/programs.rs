//! What the benchmark compiles.

use std::fs;

use anyhow::Result;
use cleave_tests::repository;

/// The run tests that nvcc compiles too, each about one feature of the language or the runtime.
const CASES: [&str; 18] = [
    "atomics_of_every_kind",
    "barriers_with_exits_and_counts",
    "cuda_arch_in_host_device_functions",
    "device_math_overloads",
    "device_printf_formats",
    "device_variable_initializers",
    "extern_shared_in_templates",
    "indirect_calls_and_recursion",
    "inline_ptx_forms",
    "internal_linkage_kernels",
    "launch_errors_sticky_and_not",
    "launch_expression_forms",
    "launch_from_static_constructor",
    "launch_kernel_argument_array",
    "shuffle_widths_and_partial_warp",
    "spin_lock_within_warp",
    "stream_event_host_function_order",
    "struct_params_split_by_host_abi",
];

pub struct Program {
    pub name: String,
    pub text: String,
    pub architectures: &'static [u32],
}

pub fn all() -> Result<Vec<Program>> {
    let small = read("small, C style", "bench/compile/small_c")?;
    Ok(vec![
        read("small, standard library", "bench/compile/standard_library")?,
        Program {
            name: "small, five architectures".into(),
            text: small.text.clone(),
            architectures: &[75, 80, 86, 89, 90],
        },
        small,
        many_kernels(100),
        many_kernels(1000),
        read("Thrust", "bench/compile/thrust")?,
    ])
}

pub fn cases() -> Result<Vec<Program>> {
    CASES.iter().map(|name| read(name, &format!("run/{name}"))).collect()
}

fn read(name: &str, path: &str) -> Result<Program> {
    let text = fs::read_to_string(repository().join(format!("tests/{path}.cu")))?;
    Ok(Program { name: name.into(), text, architectures: &[80] })
}

pub fn many_kernels(count: usize) -> Program {
    let kernel = |index| {
        format!(
            "__global__ void kernel{index}(float *x, int n) {{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) x[i] = x[i] * {index}.5f + x[(i + {index}) % n];
}}\n"
        )
    };
    let kernels: String = (0..count).map(kernel).collect();
    let launches: String =
        (0..count).map(|index| format!("    kernel{index}<<<1, 32>>>(x, 32);\n")).collect();
    let text = format!(
        "{kernels}int main() {{\n    float *x;\n    cudaMalloc(&x, 128);\n{launches}    \
         return cudaDeviceSynchronize();\n}}\n"
    );
    Program { name: format!("{count} kernels"), text, architectures: &[80] }
}
