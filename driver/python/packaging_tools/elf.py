"""What a shared library asks of the system, and how to ask for less."""

import re
import struct
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from elftools.elf.dynamic import DynamicSection
from elftools.elf.elffile import ELFFile
from elftools.elf.gnuversions import GNUVerNeedSection, GNUVerSymSection

# Those of manylinux_2_34.
NEWEST = {"GLIBC": (2, 34), "GLIBCXX": (3, 4, 29), "CXXABI": (1, 3, 13)}
# The symbols of later versions that do as well without: an older one of the same name, or ours.
UNVERSIONED = {"_ZNSt18condition_variable4waitERSt11unique_lockISt5mutexE", "arc4random"}
GLOBAL_VERSION = 1

STAND_IN = r"""
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>

static void refuse(const char *name) {
    fprintf(stderr, "cleavecc: the LLVM that it carries was packed without %s\n", name);
    abort();
}

unsigned arc4random(void) {
    unsigned value = 0;
    if (getrandom(&value, sizeof value, 0) < 0) refuse("a source of random numbers");
    return value;
}
"""


def needed(file: Path) -> list[str]:
    with ELFFile.load_from_path(str(file)) as elf:
        dynamic = elf.get_section_by_name(".dynamic")
        assert isinstance(dynamic, DynamicSection)
        return [tag.needed for tag in dynamic.iter_tags("DT_NEEDED")]  # type: ignore[attr-defined]


def _symbols(file: Path, which: str) -> Iterator[tuple[str, str]]:
    """Each name with its version. pyelftools takes seconds over LLVM's table."""
    listing = subprocess.check_output(["nm", "-D", which, "--format=just-symbols", file], text=True)
    for symbol in listing.split():
        name, _, version = symbol.partition("@")
        yield name, version.lstrip("@")


def write_stand_in(library: Path, user: Path, destination: Path) -> None:
    """A library under the same name, whose functions end the program with a message."""
    offered = {name for name, _ in _symbols(library, "--defined-only")}
    used = [symbol for symbol in _symbols(user, "--undefined-only") if symbol[0] in offered]
    code = "".join(f'void {name}(void) {{ refuse("{destination.name}"); }}\n' for name, _ in used)
    versions = {
        version: [it[0] for it in used if it[1] == version] for _, version in used if version
    }
    with tempfile.TemporaryDirectory() as folder:
        source, script = Path(folder, "stand_in.c"), Path(folder, "versions")
        source.write_text(STAND_IN + code)
        script.write_text(
            "".join(f"{it} {{ {'; '.join(names)}; }};\n" for it, names in versions.items())
        )
        flags = ["-shared", "-fPIC", "-s", f"-Wl,-soname,{destination.name}"]
        flags += [f"-Wl,--version-script={script}"] if versions else []
        subprocess.check_call(["cc", *flags, source, "-o", destination])


def _is_too_new(version: str) -> bool:
    match = re.fullmatch(r"([A-Z]+)_([\d.]+)", version)
    if not match or match[1] not in NEWEST:
        return False
    return tuple(map(int, match[2].split("."))) > NEWEST[match[1]]


def lower_versions(file: Path) -> None:
    """Makes the file load with the libraries of NEWEST, or fails."""
    late = {name for name, version in _symbols(file, "--undefined-only") if _is_too_new(version)}
    if not late <= UNVERSIONED:
        raise SystemExit(f"{file.name} needs a newer system for {', '.join(late - UNVERSIONED)}")
    image = bytearray(file.read_bytes())
    with ELFFile.load_from_path(str(file)) as elf:
        needs, versions = map(elf.get_section_by_name, [".gnu.version_r", ".gnu.version"])
        assert isinstance(needs, GNUVerNeedSection) and isinstance(versions, GNUVerSymSection)
        dropped = _repeat_old_versions(needs, image)
        for offset in range(versions["sh_offset"], versions["sh_offset"] + versions["sh_size"], 2):
            if struct.unpack_from("<H", image, offset)[0] in dropped:
                struct.pack_into("<H", image, offset, GLOBAL_VERSION)
    file.write_bytes(image)


def _repeat_old_versions(needs: GNUVerNeedSection, image: bytearray) -> set[int]:
    """The loader checks each listed version, used or not. Returns the numbers of those replaced."""
    dropped, library_offset = set(), needs["sh_offset"]
    for library, entries in needs.iter_versions():
        listed, offset = list(entries), library_offset + library["vn_aux"]
        for entry in listed:
            if _is_too_new(entry.name):
                old = next(other for other in listed if not _is_too_new(other.name))
                struct.pack_into(
                    "<IHHI", image, offset, old["vna_hash"], 0, entry["vna_other"], old["vna_name"]
                )
                dropped.add(entry["vna_other"])
            offset += entry["vna_next"]
        library_offset += library["vn_next"]
    return dropped
