"""Lays out an installation: cleavecc, the LLVM that it runs, the manual and the licences."""

import json
import shutil
import subprocess
from pathlib import Path

from packaging_tools import elf

REPOSITORY = Path(__file__).parents[3]
# Every system has these.
SYSTEM = ("ld-linux", "libc.", "libm.", "libgcc_s.", "libstdc++.", "libz.")
# LLVM has them for its analyser, its interpreters and Windows. They would add 25 MB.
UNUSED = ("libz3.", "libxml2.", "libedit.", "libffi.")
PRINTED = {
    "man/man1/cleavecc.1": ["--man-page"],
    "bash-completion/completions/cleavecc": ["--completions", "bash"],
    "zsh/site-functions/_cleavecc": ["--completions", "zsh"],
    "fish/vendor_completions.d/cleavecc.fish": ["--completions", "fish"],
}


def output(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True, cwd=REPOSITORY)


def write(file: Path, text: str) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text, encoding="utf-8")


def _copy(original: Path, file: Path) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(original, file)


def lay_out(compiler: Path, prefix: Path) -> None:
    documents = prefix / "share/doc/cleavecc"
    for folder in ["docs", "samples"]:
        shutil.copytree(REPOSITORY / folder, documents / folder)
    _copy(REPOSITORY / "README.md", documents / "README.md")
    for name, flags in PRINTED.items():
        write(prefix / "share" / name, output(compiler, *flags))
    _copy(compiler, prefix / "bin/cleavecc")
    elf.lower_versions(prefix / "bin/cleavecc")
    llvm = Path(output(compiler, "--print-path", "llvm").strip())
    _copy_licences(_carry_llvm(llvm, prefix / "libexec/cleavecc"), documents / "licences")


def _carry_llvm(llvm: Path, root: Path) -> list[Path]:
    """Returns the originals of the programs and libraries."""
    (headers,) = llvm.glob("lib/clang/[0-9][0-9]/include")
    shutil.copytree(headers, root / headers.relative_to(llvm))
    carried = {f"bin/{name}": llvm / "bin" / name for name in ["clang", "clang++", "ld.lld"]}
    carried["openmp/libomp.so.5"] = llvm / "lib/libomp.so.5"
    pending = list(carried.values())
    while pending:
        user = pending.pop().resolve()
        found = {
            words[0]: Path(words[2])
            for words in map(str.split, output("ldd", user).splitlines())
            if "=>" in words
        }
        for name in elf.needed(user):
            if name.startswith(UNUSED):
                elf.write_stand_in(found[name], user, root / "lib" / name)
            elif not name.startswith(SYSTEM) and f"lib/{name}" not in carried:
                carried[f"lib/{name}"] = found[name]
                pending.append(found[name])
    for name, original in carried.items():
        _copy(original, root / name)
        elf.lower_versions(root / name)
    return list(carried.values())


def _copy_licences(originals: list[Path], folder: Path) -> None:
    for original in originals:
        package = output(
            "dpkg-query", "--search", f"*{str(original.resolve()).removeprefix('/usr')}"
        ).split(":")[0]
        _copy(Path("/usr/share/doc", package, "copyright"), folder / f"{package}.txt")
    # Debian's files only refer to this one.
    _copy(Path("/usr/share/common-licenses/Apache-2.0"), folder / "Apache-2.0.txt")

    flags = ["--locked", "--format-version=1", "--filter-platform=x86_64-unknown-linux-gnu"]
    crates = ["The Rust standard library: MIT OR Apache-2.0\n"]
    for crate in json.loads(output("cargo", "metadata", *flags))["packages"]:
        if crate["source"]:
            crates.append(f"\n==== {crate['name']} {crate['version']}: {crate['license']}\n")
            for file in sorted(Path(crate["manifest_path"]).parent.iterdir()):
                if file.is_file() and file.name.upper().startswith(("LICEN", "COPYING", "NOTICE")):
                    crates.append(file.read_text(encoding="utf-8", errors="replace"))
    write(folder / "rust-crates.txt", "".join(crates))
