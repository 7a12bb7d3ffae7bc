//! Runs each form of `table.txt` on a GPU and in the interpreter, and prints where they differ.
//!
//! It needs a GPU of compute capability 9.0, and `ptxas`. An argument chooses the forms that contain
//! it, and then every row that differs is printed.

mod inputs;
#[path = "../support/mod.rs"]
mod support;
mod trial;

use std::ffi::c_void;
use std::process::{Command, ExitCode};
use std::{env, fs, panic, slice};

use libloading::Library;
use support::Rig;
use trial::{BLOCKS, Trial, differences, forms};

fn main() -> ExitCode {
    let (gpu, filter) = (Gpu::open(), env::args().nth(1));
    let shown = if filter.is_some() { usize::MAX } else { 3 };
    let (mut forms, mut differing) = (forms(), 0);
    forms.retain(|form| filter.as_ref().is_none_or(|part| form.contains(part)));
    for form in &forms {
        match panic::catch_unwind(|| compare(&gpu, form)) {
            Ok(lines) if lines.is_empty() => continue,
            Ok(lines) => {
                println!("{form}: {} values differ; the GPU's is first", lines.len());
                lines.iter().take(shown).for_each(|line| println!("    {line}"));
            }
            Err(_) => {
                println!("{form}: cannot be compared");
                // After a fault, every call in that context fails.
                gpu.call("cuDevicePrimaryCtxReset_v2", &[0]);
                gpu.make_context();
            }
        }
        differing += 1;
    }
    println!("{differing} of {} forms differ", forms.len());
    ExitCode::from(u8::from(differing > 0 || forms.is_empty()))
}

fn compare(gpu: &Gpu, form: &String) -> Vec<String> {
    // A form has a kernel of its own, so that ptxas cannot combine it with another.
    let trial = Trial::new(slice::from_ref(form));
    let on_gpu = trial.outputs(&gpu.run(&assemble(&trial.body()), trial.memory()));
    let on_cpu = trial.run_in(&Rig::new("", &trial.body()));
    differences(&trial.templates[0], [&on_gpu[0], &on_cpu[0]])
}

fn assemble(body: &str) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("in.ptx"), support::module_text("", body)).unwrap();
    let mut ptxas = Command::new("ptxas");
    ptxas.args(["-arch=sm_90", "in.ptx", "-o", "out.cubin"]).current_dir(&folder);
    assert!(ptxas.status().expect("ptxas is on the PATH").success(), "{body}");
    fs::read(folder.path().join("out.cubin")).unwrap()
}

/// NVIDIA's driver, with a context on the first GPU.
struct Gpu(Library);

impl Gpu {
    fn open() -> Self {
        // SAFETY: the driver's library may be loaded at any time.
        let gpu = Self(unsafe { Library::new("libcuda.so.1") }.expect("NVIDIA's driver"));
        gpu.call("cuInit", &[0]);
        gpu.make_context();
        gpu
    }

    fn make_context(&self) {
        let mut context = 0;
        self.call("cuDevicePrimaryCtxRetain", &[address(&raw mut context), 0]);
        self.call("cuCtxSetCurrent", &[context]);
    }

    fn run(&self, cubin: &[u8], mut memory: Vec<u32>) -> Vec<u32> {
        let (mut module, mut kernel, mut buffer, size) = (0, 0, 0, size_of_val(&memory[..]));
        self.call("cuModuleLoadData", &[address(&raw mut module), address(cubin.as_ptr())]);
        let name = address(c"test".as_ptr());
        self.call("cuModuleGetFunction", &[address(&raw mut kernel), module, name]);
        self.call("cuMemAlloc_v2", &[address(&raw mut buffer), size]);
        self.call("cuMemcpyHtoD_v2", &[buffer, address(memory.as_ptr()), size]);
        let parameters = [&raw const buffer];
        let launch = [kernel, BLOCKS as usize, 1, 1, 32, 1, 1, 0, 0, address(parameters.as_ptr())];
        self.call("cuLaunchKernel", &launch);
        self.call("cuMemcpyDtoH_v2", &[address(memory.as_mut_ptr()), buffer, size]);
        self.call("cuMemFree_v2", &[buffer]);
        self.call("cuModuleUnload", &[module]);
        memory
    }

    fn call(&self, name: &str, given: &[usize]) {
        type W = usize;
        type Function = unsafe extern "C" fn(W, W, W, W, W, W, W, W, W, W, W) -> i32;
        let [a, b, c, d, e, f, g, h, i, j, k] =
            std::array::from_fn(|index| given.get(index).copied().unwrap_or(0));
        // SAFETY: these functions take only integers and pointers, and under the System V ABI a
        // function ignores the arguments that it does not declare.
        let status = unsafe {
            self.0.get::<Function>(name.as_bytes()).unwrap()(a, b, c, d, e, f, g, h, i, j, k)
        };
        assert_eq!(status, 0, "{name}");
    }
}

fn address<T>(pointer: *const T) -> usize {
    pointer.cast::<c_void>().expose_provenance()
}
