"""Hands the user's arrays and tables to the compiled module, which borrows their memory."""

import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from enum import Enum, auto
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

import dagweft._core as core

Names = str | int | Sequence[str | int]


class Form(Enum):
    """What the data came as, which is what predictions go back as."""

    ARRAYS = auto()
    ROW = auto()
    COLUMNS = auto()
    PANDAS = auto()
    POLARS = auto()
    ARROW = auto()


def is_instance(value: Any, module: str, *names: str) -> bool:
    """Imports nothing, since no value can be of a library that is not loaded."""
    library = sys.modules.get(module)
    return library is not None and isinstance(value, attrgetter(*names)(library))


def names_in(names: Names | None) -> list[str]:
    if names is None:
        return []
    return [str(names)] if isinstance(names, str | int) else [str(name) for name in names]


def plain_array(values: Any) -> NDArray[Any]:
    """In the machine's byte order, aligned, and with NaN where it was masked."""
    if isinstance(values, np.ma.MaskedArray) and np.ma.is_masked(values):
        is_number = values.dtype.kind in "fiu"
        return np.where(values.mask, np.nan if is_number else None, values.data)  # type: ignore[arg-type]
    array = np.asarray(values)
    if array.dtype.isnative and array.flags.aligned:
        return array
    return array.astype(array.dtype.newbyteorder("="))


def add_array(data: Any, name: str, values: Any) -> None:
    if isinstance(values, list) and values and all(getattr(one, "ndim", 0) for one in values):
        lengths = [len(sample) for sample in values]
        if min(lengths) < max(lengths):
            add_array(data, f"{name}.lengths", lengths)
            values = np.concatenate(values)
    if isinstance(values, np.ndarray) or not hasattr(values, "__dlpack__"):
        values = plain_array(values)
        if values.dtype.kind not in "fiub":
            raise TypeError(f"the array `{name}` holds values of type {values.dtype}, not numbers")
    try:
        data.add_array(name, values)
    except TypeError:
        raise TypeError(f"the array `{name}` cannot be read; is it on the CPU?") from None


def arrays_of(arrays: Mapping[str, Any]) -> Any:
    data = core.Data.of_arrays()
    for name, values in arrays.items():
        add_array(data, name, values)
    return data


def add_buffers(data: Any, name: str, code: str, values: NDArray[Any], missing: Any) -> None:
    """`code` is Arrow's for the type."""
    rows = len(values)
    values = np.packbits(values, bitorder="little") if code == "b" else np.ascontiguousarray(values)
    validity = np.packbits(np.broadcast_to(~missing, rows), bitorder="little")
    data.add_buffers(name, code, rows, values.view(np.uint8), validity)


def add_times(data: Any, name: str, values: NDArray[Any], zone: str = "") -> None:
    unit, count = np.datetime_data(values.dtype)
    if unit not in ("s", "ms", "us", "ns") or count != 1:
        unit = "ns" if unit in ("ps", "fs", "as") else "us"
        values = values.astype(f"{values.dtype.char}8[{unit}]")
    code = f"tD{unit[0]}" if values.dtype.kind == "m" else f"ts{unit[0]}:{zone}"
    add_buffers(data, name, code, values, np.isnat(values))


def add_vector(data: Any, name: str, values: NDArray[Any]) -> None:
    kind = values.dtype.kind
    if values.ndim != 1:
        raise TypeError(f"the column `{name}` has the shape {values.shape}, not one value a row")
    if kind in "fiu":
        is_odd_float = kind == "f" and values.itemsize not in (4, 8)
        data.add_numbers([name], values.astype(np.float64) if is_odd_float else values)
    elif kind == "b":
        add_buffers(data, name, "b", values, np.False_)
    elif kind in "mM":
        add_times(data, name, values)
    else:
        data.add_objects(name, (values.astype(str) if kind == "S" else values).tolist())


ARROW_CODES = {"b1": "b", "f4": "f", "f8": "g", "i1": "c", "i2": "s", "i4": "i", "i8": "l"}
ARROW_CODES |= {"u1": "C", "u2": "S", "u4": "I", "u8": "L"}


def add_series(data: Any, name: str, series: Any) -> None:
    """A column of pandas. Its own way to Arrow would need pyarrow, and would copy."""
    pandas, dtype = sys.modules["pandas"], series.dtype
    if isinstance(dtype, np.dtype):
        add_vector(data, name, plain_array(series.to_numpy()))
    elif isinstance(series.array, pandas.arrays.ArrowExtensionArray):
        data.add_stream(series.array.__arrow_array__().__arrow_c_stream__(), name)
    elif isinstance(dtype, pandas.DatetimeTZDtype):
        add_times(data, name, series.array.tz_convert(None).to_numpy(), "UTC")
    elif code := ARROW_CODES.get(np.dtype(getattr(dtype, "numpy_dtype", object)).str[1:]):
        values = series.to_numpy(dtype.numpy_dtype, na_value=0)
        add_buffers(data, name, code, values, series.isna().to_numpy())
    else:
        data.add_objects(name, series.tolist())


def add_column(data: Any, name: str, values: Any) -> None:
    if is_instance(values, "pandas", "Series", "Index"):
        add_series(data, name, values)
    elif hasattr(values, "__arrow_c_stream__"):
        data.add_stream(values.__arrow_c_stream__(), name)
    elif is_instance(values, "pyarrow", "Array"):
        add_column(data, name, sys.modules["pyarrow"].chunked_array([values]))
    elif hasattr(values, "__array__"):
        add_vector(data, name, plain_array(values))
    elif core.is_scalar(values):
        raise TypeError(f"the column `{name}` is one value, but others have several")
    else:
        data.add_objects(name, list(values))


def columns_of(columns: Iterable[tuple[Any, Any]]) -> Any:
    data = core.Data.of_columns()
    for name, values in columns:
        add_column(data, str(name), values)
    return data


def columns_of_rows(rows: Sequence[Mapping[Any, Any]]) -> Any:
    names = dict.fromkeys(name for row in rows for name in row)
    return columns_of((name, [row.get(name) for row in rows]) for name in names)


def collected(table: Any) -> Any:
    """A lazy frame or a reader as a frame. Anything else stays as it is."""
    if is_instance(table, "polars", "LazyFrame"):
        return table.collect()
    return table.read_all() if is_instance(table, "pyarrow", "RecordBatchReader") else table


def table_of(table: Any) -> tuple[Any, Form] | None:
    """None if it is no path and no table."""
    if isinstance(table, str | os.PathLike):
        return core.Data.of_path(table), Form.COLUMNS
    if is_instance(table, "pandas", "DataFrame"):
        return columns_of(table.items()), Form.PANDAS
    if isinstance(table, Mapping):
        return columns_of(table.items()), Form.COLUMNS
    if isinstance(table, list) and table and isinstance(table[0], Mapping):
        return columns_of_rows(table), Form.COLUMNS
    if isinstance(table, np.ndarray) and table.dtype.names:
        return columns_of((name, table[name]) for name in table.dtype.names), Form.COLUMNS
    table = collected(table)
    if not hasattr(table, "__arrow_c_stream__") or getattr(table, "ndim", 2) != 2:
        return None
    data = core.Data.of_columns()
    data.add_stream(table.__arrow_c_stream__())
    if is_instance(table, "polars", "DataFrame"):
        return data, Form.POLARS
    is_arrow = is_instance(table, "pyarrow", "Table", "RecordBatch")
    return data, Form.ARROW if is_arrow else Form.COLUMNS


def holds_inputs(named: Mapping[Any, Any], model: Any) -> bool:
    """Whether these are arrays for the model's inputs, and not the columns of a table."""
    if any(getattr(one, "ndim", 2 * hasattr(one, "__dlpack__")) > 1 for one in named.values()):
        return True
    inputs = {*model.input_names(False), *model.input_names(True)}
    if not all(str(name).removesuffix(".lengths") in inputs for name in named):
        return False
    firsts = [np.asarray(v[:1] if isinstance(v, list) else v) for v in named.values()]
    return all(first.dtype.kind in "fiub" for first in firsts)


def only_input(model: Any, is_target: bool) -> str:
    names: list[str] = model.input_names(is_target)
    if len(names) == 1:
        return names[0]
    kind = "targets" if is_target else "inputs besides its targets"
    raise TypeError(f"the model has {len(names)} {kind}, so pass a table, or a dict of arrays")


def data_with_targets(model: Any, data: Any, y: Any) -> tuple[Any, Form]:
    """A table stays one, so that its columns are known by their names from then on."""
    if isinstance(data, str | os.PathLike | Mapping):
        raise TypeError("`y` goes with one array or a frame; put the target among the other data")
    target = only_input(model, True)
    if not (table := table_of(data)):
        return arrays_of({only_input(model, False): data, target: y}), Form.ARRAYS
    settings = model.document().get("data", {}).get("inputs", {}).get(target, {})
    names = names_in(settings.get("column") or settings.get("columns") or target)
    columns = list(plain_array(y).T) if np.ndim(y) == 2 else [y]
    if len(columns) != len(names):
        raise ValueError(f"`y` has {len(columns)} columns, but the model reads {names}")
    for name, values in zip(names, columns, strict=True):
        add_column(table[0], name, values)
    return table


def data_for(model: Any, data: Any, y: Any = None) -> tuple[Any, Form]:
    """`model` is the compiled one."""
    if y is not None:
        return data_with_targets(model, data, y)
    if type(data) is dict and data:
        if row := core.Data.of_row(data):
            return row, Form.ROW
        if holds_inputs(data, model):
            return arrays_of(data), Form.ARRAYS
        return columns_of(data.items()), Form.COLUMNS
    if type(data) is not np.ndarray or data.dtype.names:
        is_row = is_instance(data, "pandas", "Series") and data.index.inferred_type == "string"
        if is_row or isinstance(data, Mapping) and data:
            return data_for(model, dict(data.items()))
        if table := table_of(data):
            return table
    if core.is_scalar(data):
        raise TypeError(f"data is a table, arrays or a path, not a {type(data).__name__}")
    return arrays_of({only_input(model, False): data}), Form.ARRAYS
