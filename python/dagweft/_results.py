"""A table of predictions, in the form that its data came in."""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dagweft._data import Form

# A name, whether its values are amounts, the values, and what they stand for if they are places.
Column = tuple[str, bool, NDArray[np.float64], list[Any]]
Columns = dict[str, Any]


def column_values(column: Column) -> NDArray[Any]:
    _, are_amounts, values, meanings = column
    if are_amounts:
        return values
    missing = np.isnan(values)
    cells = np.where(missing, 0, values).astype(np.int64)
    if meanings:
        cells = np.array(meanings, object if isinstance(meanings[0], str) else None)[cells]
    return np.where(missing, None, cells) if missing.any() else cells  # type: ignore[call-overload]


def times_in(texts: NDArray[Any]) -> NDArray[np.datetime64]:
    """Forecasts and windows are named by times in ISO 8601, in UTC if they have a zone."""
    return np.array([text and text.removesuffix("+00:00") for text in texts], "M8[us]")


def pandas_frame(columns: Columns, source: Any, ids: list[str] | None) -> Any:
    pandas = sys.modules["pandas"]
    for name in filter(source.columns.__contains__, list(columns)):
        dtype = getattr(source[name], "dtype", np.dtype(object))
        if ids is not None and name in ids:
            columns[name] = source[name].array.copy()
        elif ids is None and dtype.kind == "M" and columns[name].dtype == object:
            zone = "UTC" if getattr(dtype, "tz", None) else None
            columns[name] = pandas.DatetimeIndex(times_in(columns[name]), tz=zone).astype(dtype)
    return pandas.DataFrame(columns, index=None if ids is None else source.index, copy=False)


def polars_frame(columns: Columns, source: Any, ids: list[str] | None) -> Any:
    polars, types = sys.modules["polars"], source.schema
    for name, values in columns.items():
        is_time = name in types and types[name] in (polars.Date, polars.Datetime)
        if ids is not None and name in ids and name in types:
            columns[name] = source[name]
        elif values.dtype == object:
            is_time = is_time and ids is None
            columns[name] = (
                polars.Series(times_in(values)).cast(types[name]) if is_time else values.tolist()
            )
    return polars.DataFrame(columns)


def arrow_table(columns: Columns, source: Any, ids: list[str] | None) -> Any:
    arrow = sys.modules["pyarrow"]
    for field in (field for field in source.schema if field.name in columns):
        is_time = arrow.types.is_timestamp(field.type) or arrow.types.is_date(field.type)
        if ids is not None and field.name in ids:
            columns[field.name] = source[field.name]
        elif ids is None and is_time and columns[field.name].dtype == object:
            columns[field.name] = arrow.array(times_in(columns[field.name])).cast(field.type)
    return arrow.table(columns)


FRAMES = {Form.PANDAS: pandas_frame, Form.POLARS: polars_frame, Form.ARROW: arrow_table}


def table_in(
    form: Form, predicted: list[Column], source: Any, ids: list[str], has_windows: bool
) -> Any:
    """Ids and times come as texts. In a frame they get the types that they have in the source."""
    columns = {column[0]: column_values(column) for column in predicted}
    if form not in FRAMES:
        return columns
    # Each maker takes the ids only where the predictions have the source's rows.
    has_same_rows = not has_windows and len(source) == len(predicted[0][2])
    return FRAMES[form](columns, source, ids if has_same_rows else None)
