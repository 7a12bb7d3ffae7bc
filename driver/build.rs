//! Builds the runtime shim and the libraries, which the `cleavecc` binary carries inside itself.
//!
//! Stable cargo cannot depend on a static library, so this runs cargo again, and leaves
//! `libcleave_runtime.a`, `libcleave_runtime.so` and `libcleave_libraries.a` in `OUT_DIR`.
//! `CLEAVE_RUNTIME_DIR` names a folder that already holds the three.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

const ARCHIVE: &str = "libcleave_runtime.a";
const LIBRARIES: &str = "libcleave_libraries.a";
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
    // The wheel and the archive carry LLVM there.
    println!("cargo::rustc-link-arg-bins=-Wl,-rpath,$ORIGIN/../libexec/cleavecc/lib");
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
        for name in [ARCHIVE, SHARED, LIBRARIES] {
            fs::write(out.join(name), [])?;
        }
    } else if let Some(prebuilt) = env::var_os("CLEAVE_RUNTIME_DIR") {
        for name in [ARCHIVE, SHARED, LIBRARIES] {
            let file = Path::new(&prebuilt).join(name);
            println!("cargo::rerun-if-changed={}", file.display());
            fs::copy(&file, out.join(name))
                .map_err(|error| format!("{}: {error}", file.display()))?;
        }
    } else {
        let built = compile(&out)?;
        let exports = merge(&built.join(ARCHIVE), &["cuda", "__cuda"], &out)?;
        share(&out)?;
        archive(&exports, ARCHIVE, &out)?;
        archive(&merge(&built.join(LIBRARIES), &["cu", "nvml", "nvrtc"], &out)?, LIBRARIES, &out)?;
    }
    Ok(())
}

/// Returns the folder of the static libraries as rustc leaves them, with all of Rust's own symbols.
fn compile(out: &Path) -> Result<PathBuf> {
    let workspace = Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("..");
    for input in ["runtime-shim", "codegen/src/llvm/x86_shield.rs", "Cargo.toml", "Cargo.lock"] {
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
    run(build("cleave-libraries").args(["--lib", "--crate-type=staticlib"]))?;
    Ok(built)
}

fn tool(name: &str, folder: &Path) -> Command {
    let mut command = Command::new(name);
    command.current_dir(folder);
    command
}

/// Links a library into one object, `visible.o`, that exports only the functions with these prefixes.
/// So it cannot clash with a program's own Rust code. Returns their names.
fn merge(library: &Path, prefixes: &[&str], out: &Path) -> Result<Vec<String>> {
    let symbols = run(tool("readelf", out).args(["--syms", "--wide"]).arg(library))?;
    let exports: Vec<String> = symbols
        .lines()
        .filter(|line| line.contains(" FUNC ") && line.contains(" GLOBAL "))
        .filter_map(|line| line.split(' ').next_back())
        .filter(|name| prefixes.iter().any(|prefix| name.starts_with(prefix)))
        .map(Into::into)
        .collect();
    fs::write(out.join("exports.txt"), exports.join("\n") + "\n")?;
    fs::write(out.join("merge.ld"), MERGE_SECTIONS)?;

    run(tool("ld", out)
        .args(["-r", "--gc-sections", "--force-group-allocation", "--strip-debug"])
        .args(["-T", "merge.ld", "-o", "visible.o"])
        .args(exports.iter().map(|name| format!("--undefined={name}")))
        .arg(library))?;
    // Symbols that only discarded code used are left behind, and a newer libc's would not resolve.
    let list = ["--undefined-only", "--format=just-symbols", "visible.o"];
    fs::write(out.join("undefined.txt"), run(tool("nm", out).args(list))?)?;
    run(tool("objcopy", out)
        .args(["--keep-global-symbols=exports.txt", "--strip-unneeded-symbols=undefined.txt"])
        .args(["--discard-locals", "visible.o"]))?;
    // glibc takes the loader's lock to note a thread's destructors, and a library's constructor may hold
    // it while waiting for that thread. Without this weak symbol, Rust keeps a list of its own.
    let no_hook = "--redefine-sym=__cxa_thread_atexit_impl=__cleave_absent";
    run(tool("objcopy", out).args([no_hook, "visible.o"]))?;
    Ok(exports)
}

/// Wraps the shim's object as a shared library.
fn share(out: &Path) -> Result {
    fs::write(out.join("runtime.map"), include_str!("src/runtime.map"))?;
    run(tool("cc", out)
        .args(["-shared", &format!("-Wl,-soname,{SHARED}"), "-Wl,-z,defs", "-o", SHARED])
        .args(["visible.o", "-Wl,--version-script=runtime.map", "-lpthread", "-ldl", "-lm"]))
    .map(drop)
}

/// In an archive the exports are hidden, as in NVIDIA's, or another runtime in the process would take
/// over a library's calls. A link gives a symbol the least visibility that any object asks for.
fn archive(exports: &[String], name: &str, out: &Path) -> Result {
    let hide = exports.iter().map(|name| format!(".globl {name}\n.hidden {name}\n"));
    fs::write(out.join("hide.s"), hide.collect::<String>())?;
    run(tool("as", out).args(["--noexecstack", "hide.s", "-o", "hide.o"]))?;
    let object = name.trim_start_matches("lib").replace(".a", ".o");
    run(tool("ld", out).args(["-r", "visible.o", "hide.o", "-o", &object]))?;
    run(tool("ar", out).args(["rcsD", name, &object])).map(drop)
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
