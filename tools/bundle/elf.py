"""Reads and edits programs and shared libraries."""

import re
import struct
import subprocess
from pathlib import Path
from typing import NamedTuple


class Symbol(NamedTuple):
    name: str
    version: str
    size: int
    is_function: bool


def output_of(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True)


def needed(file: Path) -> list[str]:
    return output_of("patchelf", "--print-needed", file).split()


def imported_names(file: Path) -> set[str]:
    lines = output_of("nm", "--dynamic", "--undefined-only", "--portability", file).splitlines()
    return {re.split("[@ ]", line)[0] for line in lines}


def exported_symbols(file: Path) -> list[Symbol]:
    symbols = []
    for line in output_of("nm", "--dynamic", "--defined-only", "--portability", file).splitlines():
        label, kind, _, *size = line.split()
        name, _, version = label.replace("@@", "@").partition("@")
        symbols.append(Symbol(name, version, int(size[0], 16) if size else 0, kind in "TWi"))
    return symbols


def relink(file: Path, search_path: str, new_names: dict[str, str]) -> None:
    """Makes the file look in `search_path` alone, for its libraries under their new names."""
    for name in new_names.keys() & needed(file):
        output_of("patchelf", "--replace-needed", name, new_names[name], file)
    output_of("patchelf", "--set-rpath", search_path, file)


def weaken_unique_symbols(file: Path) -> None:
    """The loader keeps one copy of a GNU "unique" symbol in a process, even between libraries that
    cannot see each other. Our C++ library would then share half its state with the system's."""
    dynamic_symbols, unique, weak = 11, 10, 2
    image = bytearray(file.read_bytes())
    (table,) = struct.unpack_from("<Q", image, 0x28)
    entry_size, count = struct.unpack_from("<HH", image, 0x3A)
    for header in range(table, table + count * entry_size, entry_size):
        kind, start, size, step = struct.unpack_from("<4xI16xQQ16xQ", image, header)
        if kind != dynamic_symbols:
            continue
        for info in range(start + 4, start + size, step):
            if image[info] >> 4 == unique:
                image[info] = weak << 4 | image[info] & 0xF
    file.write_bytes(image)
