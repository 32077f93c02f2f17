"""Writes a fuzzer's first inputs and its dictionary: `seeds.py FUZZER FOLDER`."""

import io
import itertools
import json
import math
import re
import struct
import sys
import zipfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from onnx_seeds import onnx_models

ROOT = Path(__file__).parents[2]
SHAPES = [(), (0,), (3,), (2, 3), (2, 0, 2), (1, 2, 2, 3)]

Inputs = Iterator[bytes]


def files(*patterns: str) -> Inputs:
    for pattern in patterns:
        yield from (file.read_bytes() for file in sorted(ROOT.glob(pattern)))


def elements(shape: tuple[int, ...], width: int) -> bytes:
    return b"".join((at % 2).to_bytes(width, "little") for at in range(math.prod(shape)))


def idx() -> Inputs:
    widths = {0x08: 1, 0x09: 1, 0x0B: 2, 0x0C: 4, 0x0D: 4, 0x0E: 8}
    for (code, width), shape in itertools.product(widths.items(), SHAPES):
        header = struct.pack(f">HBB{len(shape)}I", 0, code, len(shape), *shape)
        yield header + elements(shape, width)


def npy_file(kind: str, shape: tuple[int, ...], fortran: bool) -> bytes:
    header = repr({"descr": kind, "fortran_order": fortran, "shape": shape}).encode()
    start = b"\x93NUMPY\1\0" + struct.pack("<H", len(header))
    return start + header + elements(shape, int(kind[2]))


def npy_files() -> Inputs:
    types = ["|b1", "|u1", "<i2", ">u4", "<i8", "<f2", ">f4", "<f8"]
    return itertools.starmap(npy_file, itertools.product(types, SHAPES, [False, True]))


def numpy() -> Inputs:
    yield from files("tests/data/files/*.np[yz]")
    long = npy_file("|u1", (70_000,), False)  # It is unpacked in several parts.
    for index, array in enumerate([*npy_files(), long, long]):
        yield array
        out = io.BytesIO()
        method = zipfile.ZIP_DEFLATED if index % 2 else zipfile.ZIP_STORED
        with (
            zipfile.ZipFile(out, "w", method) as archive,
            archive.open("x.npy", "w", force_zip64=index % 3 == 0) as member,
        ):
            member.write(array)
        yield out.getvalue()


def safetensors() -> Inputs:
    yield from files("tests/data/files/*.safetensors")
    widths = {"BOOL": 1, "U8": 1, "BF16": 2, "F16": 2, "I32": 4, "F32": 4, "U64": 8, "F64": 8}
    for (kind, width), shape in itertools.product(widths.items(), SHAPES):
        body = elements(shape, width)
        entry = {"dtype": kind, "shape": shape, "data_offsets": [0, len(body)]}
        header = json.dumps({"x": entry}).encode()
        yield struct.pack("<Q", len(header)) + header + body


def expression() -> Inputs:
    for text in files("examples/*/*.json", "bench/*/*.json", "tests/ir/model/*/*.json"):
        yield from re.findall(rb'"([^"]*\$[^"]*)"', text)
    yield b"-($least // -1) % (9223372036854775807 - $a * 2)"


def op_cases() -> Inputs:
    for group in json.loads((ROOT / "tests/ops/cases.json").read_text())["groups"]:
        inputs = {
            name: {"shape": given}
            if isinstance(given, list)
            else {key: given[key] for key in ("shape", "dtype") if key in given}
            for name, given in group["inputs"].items()
        }
        shared = {key: group[key] for key in ("constants", "blocks") if key in group}
        for case in group["cases"]:
            first, *rest = case if isinstance(case, list) else [case]
            nodes = [{"inputs": list(inputs)} | first, *rest, {"name": "total", "op": "sum"}]
            model = {"inputs": inputs, "nodes": nodes, "train": {"loss": "total"}}
            yield json.dumps(model | shared).encode()


def model() -> Inputs:
    yield from files("examples/*/*.json", "bench/further/*.json", "tests/ir/model/*/*.json")
    yield from op_cases()


def lsp() -> Inputs:
    for text in files("examples/*/model.json", "tests/ir/model/sound/*.json"):
        whole = re.sub(rb'"\.\./[^"]*"', b'""', text)
        yield from (whole, whole[: len(whole) * 2 // 3], whole.replace(b"},", b",", 1))
    start, end = {"line": 0, "character": 2}, {"line": 1, "character": 0}
    params = {
        "textDocument": {"uri": "a:b", "version": 1, "text": '{"nodes": [{"op": "é"}],\n"vars"'},
        "contentChanges": [{"range": {"start": start, "end": end}, "text": "😀"}, {"text": "{}"}],
        "position": start,
    }
    methods = ["didOpen", "hover", "didChange", "completion", "didClose"]
    messages = [
        {"method": f"textDocument/{method}", "params": params}
        | ({} if method.startswith("did") else {"id": 1})
        for method in methods
    ]
    bodies = [json.dumps(message).encode() for message in messages]
    yield b"".join(b"Content-Length: %d\r\n\r\n%s" % (len(body), body) for body in bodies)


def checkpoint() -> Inputs:
    yield from files("tests/formats/1/run/checkpoint.safetensors")
    for facts in files("tests/formats/1/run/run.json"):
        yield json.dumps(json.loads(facts)).encode()


def workbook() -> Inputs:
    yield from files("tests/data/files/*.xls", "tests/data/files/encrypted.xlsx")
    for packed in files("tests/data/files/[1cu]*.xlsx", "tests/data/files/*.ods"):
        with zipfile.ZipFile(io.BytesIO(packed)) as book:
            names = [name for name in book.namelist() if not re.search("theme|Props|png", name)]
            yield b"".join(b"%s\0%s\0" % (name.encode(), book.read(name)) for name in names)


def table() -> Inputs:
    columns = [
        ["1.5", "-2e3", "", "NA", "4"],
        ['"1,234.5"', "$12", "(5)", "12%", "1 000"],
        ["2024-01-31", "2024-02-29T12:30:00+01:00", "", "1999-12-31 23:59", "2000-01-01"],
        ["31.01.2024", "1/2/24", "31 Jan 2024", "13/01/2024 1:05 PM", "Feb 3, 2021"],
        ["true", "false", "yes", "no", ""],
        ["Oslo", "oslo", '"a ""b""\nc"', "Zürich", "Oslo"],
    ]
    for feature, target, separator in itertools.product(columns, columns, ",;\t"):
        rows = [("x", "y"), *zip(feature * 2, target * 2, strict=True)]
        text = "".join(separator.join(row) + "\n" for row in rows)
        yield (f"Title\r\n\r\n{text}Total;9\n" if separator == ";" else text).encode()


def tokenizer() -> Inputs:
    return files("tests/data/text/*.json")


SEEDS: dict[str, tuple[Callable[[], Inputs], list[str]]] = {
    "checkpoint": (checkpoint, ["data/fitted_json.cpp", "train/trainer.cpp", "data/arrays/safet*"]),
    "expression": (expression, ["ir/model/validator/arithmetic.cpp"]),
    "idx": (idx, []),
    "lsp": (lsp, ["lsp/server.cpp", "schemas/model.schema.json"]),
    "model": (model, ["schemas/model.schema.json"]),
    "numpy": (numpy, ["data/arrays/np?.cpp"]),
    "onnx": (onnx_models, ["interop/import/**/*.cpp"]),
    "safetensors": (safetensors, ["data/arrays/safetensors.cpp"]),
    "table": (
        table,
        ["data/tables/cell_text.cpp", "data/tables/numbers.cpp", "data/tables/dates.cpp"],
    ),
    "tokenizer": (tokenizer, ["data/text/*.cpp"]),
    "workbook": (workbook, ["data/tables/workbooks/*.cpp"]),
}


def dictionary(sources: Iterable[bytes]) -> str:
    """The short texts that those sources quote, and the integers at which sizes overflow."""
    words = {word for text in sources for word in re.findall(rb'"([^"\\\s{}]{1,32})"', text)}
    for edge in (2**bits + step for bits in (15, 16, 30, 31, 32, 62, 63) for step in (-1, 0)):
        width = (edge.bit_length() + 15) // 16 * 2
        words |= {b"%d" % edge, edge.to_bytes(width, "little"), edge.to_bytes(width, "big")}
    escaped = ("".join(f"\\x{byte:02x}" for byte in word) for word in sorted(words))
    return "".join(f'"{word}"\n' for word in escaped)


def main(fuzzer: str, folder: Path) -> None:
    make_inputs, sources = SEEDS[fuzzer]
    (folder / "seeds").mkdir(parents=True, exist_ok=True)
    for index, seed in enumerate(dict.fromkeys(make_inputs())):
        (folder / "seeds" / str(index)).write_bytes(seed)
    (folder / "dictionary").write_text(dictionary(files(*sources)))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
