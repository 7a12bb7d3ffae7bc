//! Builds the runtime shim, which the `cleavecc` binary carries inside itself.
//!
//! Stable cargo cannot depend on a static library, so this runs cargo again, and leaves
//! `libcleave_runtime.a` and `libcleave_runtime.so` in `OUT_DIR`. `CLEAVE_RUNTIME_DIR` names a
//! folder that already holds the two.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

const ARCHIVE: &str = "libcleave_runtime.a";
const SHARED: &str = "libcleave_runtime.so";

/// Merges the compiler's section for each function and constant, which speeds up users' links.
const MERGE_SECTIONS: &str = "SECTIONS {
    .text 0 : { *(.text .text.*) }
    .rodata 0 : { *(.rodata .rodata.*) }
    .gcc_except_table 0 : { *(.gcc_except_table .gcc_except_table.*) }
    .eh_frame 0 : { KEEP(*(.eh_frame)) }
    .data.rel.ro 0 : { *(.data.rel.ro .data.rel.ro.*) }
    .data 0 : { *(.data .data.*) }
    .init_array.00150 0 : { KEEP(*(.init_array.00150)) }
    .tdata 0 : { *(.tdata .tdata.*) }
    .tbss 0 : { *(.tbss .tbss.*) }
    .bss 0 : { *(.bss .bss.*) }
    /DISCARD/ : { *(.llvmbc .llvmcmd .llvm_addrsig) }
}";

fn main() {
    if let Err(error) = provide_runtime() {
        eprintln!("cannot build the runtime shim: {error}");
        std::process::exit(1);
    }
}

fn provide_runtime() -> Result {
    let out = PathBuf::from(env::var("OUT_DIR")?);
    println!("cargo::rerun-if-env-changed=CLEAVE_RUNTIME_DIR");
    println!("cargo::rerun-if-env-changed=CLIPPY_ARGS");
    if env::var_os("CLIPPY_ARGS").is_some() {
        // Clippy links nothing, so the files only have to exist.
        for name in [ARCHIVE, SHARED] {
            fs::write(out.join(name), [])?;
        }
    } else if let Some(prebuilt) = env::var_os("CLEAVE_RUNTIME_DIR") {
        for name in [ARCHIVE, SHARED] {
            let file = Path::new(&prebuilt).join(name);
            println!("cargo::rerun-if-changed={}", file.display());
            fs::copy(&file, out.join(name))
                .map_err(|error| format!("{}: {error}", file.display()))?;
        }
    } else {
        package(&compile_shim(&out)?, &out)?;
    }
    Ok(())
}

/// Returns the static library as rustc leaves it, with all of Rust's own symbols.
fn compile_shim(out: &Path) -> Result<PathBuf> {
    let workspace = Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("..");
    for input in ["runtime-shim", "Cargo.toml", "Cargo.lock"] {
        println!("cargo::rerun-if-changed={}", workspace.join(input).display());
    }
    // `out` is TARGET/PROFILE/build/PACKAGE/out. The outer cargo locks TARGET/PROFILE; a folder
    // beside it lets debug and release builds share one shim.
    let target = out.ancestors().nth(4).unwrap_or(out).join("shim");
    let (cargo, triple) = (env::var("CARGO")?, env::var("TARGET")?);
    let build = |package: &str| {
        let mut command = Command::new(&cargo);
        command
            .args(["rustc", "--locked", "--package", package, "--profile=shim"])
            .args(["--target", &triple, "--target-dir"])
            .arg(&target)
            .current_dir(&workspace)
            // The compiler's own flags, such as `target-cpu=native`, must not reach users' programs.
            .env("CARGO_ENCODED_RUSTFLAGS", "")
            .env_remove("RUSTC_WORKSPACE_WRAPPER");
        command
    };
    let built = target.join(&triple).join("shim");
    // The shim carries the JIT, a program of its own, as bytes.
    run(build("cleave-jit").args(["--bin=cleave-jit", "--", "-Cstrip=symbols"]))?;
    run(build("cleave-runtime")
        .args(["--lib", "--crate-type=staticlib"])
        .env("CLEAVE_JIT_EXECUTABLE", built.join("cleave-jit")))?;
    Ok(built.join(ARCHIVE))
}

/// Links the library into one object that exports only the CUDA ABI, so that it cannot clash with
/// a program's own Rust code, and wraps that object as an archive and as a shared library.
fn package(library: &Path, out: &Path) -> Result {
    let tool = |name| {
        let mut command = Command::new(name);
        command.current_dir(out);
        command
    };
    let symbols = run(tool("readelf").args(["--syms", "--wide"]).arg(library))?;
    let exports: Vec<&str> = symbols
        .lines()
        .filter(|line| line.contains(" FUNC ") && line.contains(" GLOBAL "))
        .filter_map(|line| line.split(' ').next_back())
        .filter(|name| name.trim_start_matches('_').starts_with("cuda"))
        .collect();
    fs::write(out.join("exports.txt"), exports.join("\n") + "\n")?;
    fs::write(out.join("merge.ld"), MERGE_SECTIONS)?;

    let object = "cleave_runtime.o";
    run(tool("ld")
        .args(["-r", "--gc-sections", "--force-group-allocation", "--strip-debug"])
        .args(["-T", "merge.ld", "-o", object])
        .args(exports.iter().map(|name| format!("--undefined={name}")))
        .arg(library))?;
    // Symbols that only discarded code used are left behind, and a newer libc's would not resolve.
    let undefined = run(tool("nm").args(["--undefined-only", "--format=just-symbols", object]))?;
    fs::write(out.join("undefined.txt"), undefined)?;
    run(tool("objcopy")
        .args(["--keep-global-symbols=exports.txt", "--strip-unneeded-symbols=undefined.txt"])
        .args(["--discard-locals", object]))?;
    fs::write(out.join("runtime.map"), include_str!("src/runtime.map"))?;
    run(tool("cc")
        .args(["-shared", &format!("-Wl,-soname,{SHARED}"), "-Wl,-z,defs", "-o", SHARED, object])
        .args(["-Wl,--version-script=runtime.map", "-lpthread", "-ldl", "-lm"]))?;

    // In the archive they are hidden, as in NVIDIA's, or another runtime in the process would take
    // over a library's calls. A link gives a symbol the least visibility that any object asks for.
    let hide = exports.iter().map(|name| format!(".globl {name}\n.hidden {name}\n"));
    fs::write(out.join("hide.s"), hide.collect::<String>())?;
    run(tool("as").args(["--noexecstack", "hide.s", "-o", "hide.o"]))?;
    fs::rename(out.join(object), out.join("visible.o"))?;
    run(tool("ld").args(["-r", "visible.o", "hide.o", "-o", object]))?;
    run(tool("ar").args(["rcsD", ARCHIVE, object]))?;
    Ok(())
}

/// Runs a tool and returns what it printed.
fn run(command: &mut Command) -> Result<String> {
    let name = command.get_program().display().to_string();
    let output = command.output().map_err(|error| format!("cannot run {name}: {error}"))?;
    if !output.status.success() {
        return Err(format!("{name} failed:\n{}", String::from_utf8_lossy(&output.stderr)).into());
    }
    Ok(String::from_utf8(output.stdout)?)
}
