"""Copies the libraries that dagweft's files need out of the environment that they were built in."""

import hashlib
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterable
from pathlib import Path

import elf

GLIBC = re.compile(r"(ld-linux-x86-64|lib(c|m|mvec|dl|rt|pthread|resolv))\.so")

# Arrow links these for cloud storage, telemetry, ORC and encryption, and hwloc's XML parser links
# ICU. dagweft calls none of that, and they weigh more than everything else together.
UNCALLED = re.compile(
    r"lib(aws|azure|google_cloud|opentelemetry_(exporter|otlp|proto)|orc|crypto|ssl|icu)"
)

ABSENT_SOURCE = r"""
#include <stdio.h>
#include <stdlib.h>
static void absent(void) {
  fputs("error: a fault in dagweft itself: it called a library that is not bundled\n", stderr);
  abort();
}
"""


def closure(files: Iterable[Path], folder: Path) -> set[str]:
    """All that the files load from the folder, but for what only uncalled libraries need."""
    found: set[str] = set()
    unread = list(files)
    while unread:
        for name in set(elf.needed(unread.pop())) - found:
            if not GLIBC.match(name):
                found.add(name)
                unread += [] if UNCALLED.match(name) else [folder / name]
    return found


def copy_stripped(source: Path, copy: Path) -> Path:
    copy.parent.mkdir(parents=True, exist_ok=True)
    elf.output_of("strip", "--strip-unneeded", source, "-o", copy)
    return copy


def private_name(library: Path) -> str:
    """One that no other library in the process has, though it may well hold another copy."""
    digest = hashlib.sha256(library.read_bytes()).hexdigest()[:8]
    return library.name.replace(".so", f"-dagweft{digest}.so", 1)


def write_stand_in(file: Path, symbols: Iterable[elf.Symbol]) -> None:
    """A library with those symbols, so that whatever links them still loads."""
    source = ABSENT_SOURCE
    versions: dict[str, str] = {}
    for name, version, size, is_function in symbols:
        if is_function:
            source += f'void {name}(void) __attribute__((alias("absent")));\n'
        else:
            source += f"char {name}[{max(size, 1)}] __attribute__((aligned(16)));\n"
        if version:
            versions[version] = versions.get(version, "") + f"{name}; "
    with tempfile.NamedTemporaryFile("w") as script:
        script.writelines(f"{version} {{ {names}}};\n" for version, names in versions.items())
        script.flush()
        command = ["gcc", "-xc", "-", "-shared", "-fPIC", "-o", str(file)]
        command.append(f"-Wl,--version-script={script.name},-soname,{file.name}")
        subprocess.run(command, input=source, text=True, check=True)
    elf.output_of("patchelf", "--remove-rpath", file)


def bundle_libraries(
    ours: dict[Path, str], source: Path, folder: Path, left_out: set[str]
) -> list[Path]:
    """Fills the folder from `source`, and gives each of our files its search path to it. Returns
    the originals."""
    names = closure(ours, source) - left_out
    absent = [source / name for name in sorted(names) if UNCALLED.match(name)]
    kept = [source / name for name in sorted(names) if not UNCALLED.match(name)]
    stand_in = folder / "libdagweft_absent.so"
    new_names = {file.name: private_name(file) for file in kept}
    new_names |= {file.name: stand_in.name for file in absent}

    copies = [copy_stripped(file, folder / new_names[file.name]) for file in kept]
    for copy in copies:
        elf.output_of("patchelf", "--set-soname", copy.name, copy)
    for file, search_path in (ours | dict.fromkeys(copies, "$ORIGIN")).items():
        elf.relink(file, search_path, new_names)
        elf.weaken_unique_symbols(file)

    # What a kept library defines too, such as an instance of a template, needs no stand-in.
    wanted = {name for file in [*ours, *copies] for name in elf.imported_names(file)}
    wanted -= {symbol.name for file in copies for symbol in elf.exported_symbols(file)}
    offered = {symbol.name: symbol for file in absent for symbol in elf.exported_symbols(file)}
    write_stand_in(stand_in, [offered[name] for name in sorted(wanted & offered.keys())])
    return kept


def bundle_graphviz(prefix: Path, libraries: Path) -> list[Path]:
    """`dot` with the plugins for its layout and SVG, where draw/dot_program.cpp looks for it."""
    folder = libraries / "dagweft-graphviz"
    places = {prefix / "bin/dot": folder / "dot"}
    for plugin in ("core", "dot_layout"):
        file = min(prefix.glob(f"lib/graphviz/libgvplugin_{plugin}.so.*"))
        places[file] = folder / "graphviz" / file.name
    places |= {prefix / "lib" / name: folder / name for name in closure(places, prefix / "lib")}
    for original, copy in places.items():
        elf.relink(copy_stripped(original, copy), "$ORIGIN:$ORIGIN/..", {})
    elf.output_of(folder / "dot", "-c")  # Writes the list of plugins.
    return list(places)


def copy_files(source: Path, folder: Path, patterns: Iterable[str]) -> None:
    for file in (file for pattern in patterns for file in source.glob(pattern)):
        copy = folder / file.relative_to(source)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(file, copy, follow_symlinks=False)
