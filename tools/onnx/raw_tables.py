"""Holds a file that takes raw columns to what `predict` writes for the same table."""

import csv
import json
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from exported import require
from program import Arrays, dagweft

Table = dict[str, list[str]]
TOLERANCE = 1e-4  # Relative to each value, or to 1 if that is more.
NUMBER_WORDS = {"": "nan", "na": "nan", "true": "1", "false": "0"}


def read_table(file: Path) -> Table:
    with file.open(newline="", encoding="utf-8") as stream:
        header, *rows = csv.reader(stream)
    return {name: [row[place] for row in rows] for place, name in enumerate(header)}


def write_table(file: Path, table: Table) -> None:
    with file.open("w", newline="", encoding="utf-8") as stream:
        csv.writer(stream).writerows([table.keys(), *zip(*table.values(), strict=True)])


class RawFile:
    def __init__(self, run: Path, *options: str) -> None:
        self.run, self.options, self.file = run, options, run / "columns.onnx"
        dagweft("export", run, "-o", self.file, "--form", "columns", *options)
        onnx.checker.check_model(self.file, full_check=True)
        settings = onnxruntime.SessionOptions()
        settings.intra_op_num_threads = 1
        settings.log_severity_level = 4  # Some runs are meant to fail.
        self.session = onnxruntime.InferenceSession(self.file, settings)
        self.kinds = json.loads(self.session.get_modelmeta().custom_metadata_map["dagweft.columns"])

    def feed(self, table: Table) -> Arrays:
        return {
            port.name: np.array(table[port.name], object)
            if port.type == "tensor(string)"
            else np.array([NUMBER_WORDS.get(x.lower(), x) for x in table[port.name]], float)
            for port in self.session.get_inputs()
        }

    def __call__(self, table: Table) -> Arrays:
        names = [port.name for port in self.session.get_outputs()]
        return dict(zip(names, self.session.run(None, self.feed(table)), strict=True))

    def predicted(self, table: Table) -> Table:
        rows, results = self.run / "rows.csv", self.run / "predicted.csv"
        write_table(rows, table)
        dagweft("predict", self.run, "--data", rows, "-o", results, "--threads", "1", *self.options)
        return read_table(results)

    def compare(self, table: Table) -> float:
        """Of all rows at once, and of the first few alone. Returns the largest error."""
        expected = self.predicted(table)
        parts = [slice(None), *(slice(row, row + 1) for row in range(8))]
        return max(
            largest_error(self(rows_of(table, part)), rows_of(expected, part)) for part in parts
        )


def rows_of(table: Table, part: slice) -> Table:
    return {name: cells[part] for name, cells in table.items()}


def largest_error(actual: Arrays, expected: Table) -> float:
    require(list(actual) == list(expected), f"the file gives {list(actual)}, not {list(expected)}")
    largest = 0.0
    for name, given in actual.items():
        wanted = np.array(expected[name], object if given.dtype == object else float)
        require(given.shape == wanted.shape, f"`{name}` is {given.shape}, not {wanted.shape}")
        if given.dtype == object:
            errors = (given != wanted).astype(float)
        else:
            errors = np.abs(given - wanted) / np.maximum(np.abs(wanted), 1)
        wrong = np.flatnonzero(~(errors <= TOLERANCE))[:5]
        require(not wrong.size, f"`{name}` is {given[wrong]} in rows {wrong}, not {wanted[wrong]}")
        largest = max(largest, errors.max(initial=0))
    return largest


def report(folder: Path) -> None:
    """Of a folder that bench/exported_tables.py has written."""
    table = read_table(folder / "test.csv")
    file = RawFile(folder / "run")
    if file.session.get_outputs()[0].type != "tensor(string)":
        file = RawFile(folder / "run", "--interval", "0.9")
    error = file.compare(table)
    shape = f"{len(next(iter(table.values())))} rows of {len(file.kinds):2} columns"
    print(f"{folder.name:18} {shape}, {file.file.stat().st_size / 1e6:5.1f} MB, error {error:.1e}")


if __name__ == "__main__":
    for name in sys.argv[1:]:
        report(Path(name))
