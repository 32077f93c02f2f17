"""A table of predictions, in the form that its data came in."""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dagweft._data import Form

# A name, whether its values are amounts, the values, and what they stand for if they are places.
Column = tuple[str, bool, NDArray[np.float64], list[Any]]


def column_values(column: Column) -> NDArray[Any]:
    _, are_amounts, values, meanings = column
    if are_amounts:
        return values
    missing = np.isnan(values)
    cells = np.where(missing, 0, values).astype(np.int64)
    if meanings:
        cells = np.array(meanings, object if isinstance(meanings[0], str) else None)[cells]
    return np.where(missing, None, cells) if missing.any() else cells  # type: ignore[call-overload]


def pandas_frame(columns: dict[str, NDArray[Any]], source: Any, keeps_index: bool) -> Any:
    pandas = sys.modules["pandas"]
    frame = pandas.DataFrame(columns, index=source.index if keeps_index else None, copy=False)
    for name, dtype in zip(source.columns, source.dtypes, strict=True):
        # The times of a forecast, and ids, come as text.
        if dtype.kind == "M" and name in columns and columns[name].dtype == object:
            zone = getattr(dtype, "tz", None)
            times = pandas.to_datetime(frame[name], format="ISO8601", utc=zone is not None)
            frame[name] = times.astype(dtype)
    return frame


def table_in(form: Form, predicted: list[Column], source: Any, model: Any) -> Any:
    columns = {column[0]: column_values(column) for column in predicted}
    if form is Form.PANDAS:
        has_same_rows = len(source) == len(predicted[0][2]) and not model.has_windows()
        return pandas_frame(columns, source, has_same_rows)
    if form is Form.POLARS:
        plain = {name: v.tolist() if v.dtype == object else v for name, v in columns.items()}
        return sys.modules["polars"].DataFrame(plain)
    return sys.modules["pyarrow"].table(columns) if form is Form.ARROW else columns
