"""usage: python -m packaging_tools wheel|dist CLEAVECC FOLDER"""

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from packaging_tools import elf
from packaging_tools.prefix import REPOSITORY, lay_out, output, write

PLATFORM = "manylinux_{}_{}_x86_64".format(*elf.NEWEST["GLIBC"])


def pack_archive(compiler: Path, version: str, stage: Path, folder: Path) -> None:
    name = f"cleavecc-{version}-x86_64-linux"
    lay_out(compiler, stage / name)
    print(shutil.make_archive(str(folder / name), "gztar", stage, name))


def pack_wheel(compiler: Path, version: str, stage: Path, folder: Path) -> None:
    """pip puts `scripts` and `data` below one prefix, so no Python runs before a compilation."""
    data, information = (stage / f"cleavecc-{version}.{it}" for it in ["data", "dist-info"])
    lay_out(compiler, data / "data")
    (data / "data/bin").rename(data / "scripts")
    package = REPOSITORY / "driver/python/cleavecc"
    shutil.copytree(package, stage / "cleavecc", ignore=shutil.ignore_patterns("__pycache__"))
    write(information / "METADATA", metadata(compiler, version))
    write(
        information / "WHEEL",
        "Wheel-Version: 1.0\nGenerator: cleavecc\n"
        f"Root-Is-Purelib: false\nTag: py3-none-{PLATFORM}\n",
    )
    (data / "data/share/doc/cleavecc/licences").rename(information / "licenses")
    subprocess.check_call([sys.executable, "-m", "wheel", "pack", stage, "--dest-dir", folder])


def metadata(compiler: Path, version: str) -> str:
    fields = [
        "Metadata-Version: 2.1",
        "Name: cleavecc",
        f"Version: {version}",
        f"Summary: {output(compiler, '--help').splitlines()[0].removeprefix('cleavecc: ')}",
        "Requires-Python: >=3.9",
        "Description-Content-Type: text/markdown",
    ]
    for requirement in output(compiler, "--print-requirements").splitlines():
        fields.append(f"Requires-Dist: {requirement}")
        fields += [f"Provides-Extra: {it}" for it in re.findall(r'extra == "(.*)"', requirement)]
    return "\n".join(fields) + "\n\n" + (REPOSITORY / "README.md").read_text(encoding="utf-8")


def main() -> None:
    kind, *paths = sys.argv[1:]
    compiler, folder = (Path(path).absolute() for path in paths)
    version = output(compiler, "--version").split()[1]
    with tempfile.TemporaryDirectory(dir=folder) as stage:
        {"wheel": pack_wheel, "dist": pack_archive}[kind](compiler, version, Path(stage), folder)


main()
