"""The model that `dagweft init` writes."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

import dagweft._core as core
from dagweft._data import Names, names_in, table_of
from dagweft._model import Model, Path


class Verdict(NamedTuple):
    """What `init` made of a column. Its role is `feature`, `target` or `left out`."""

    column: str
    role: str
    reason: str


class StarterModel(Model):
    """A model that `init` made."""

    verdicts: list[Verdict]


def init(
    data: Any,
    target: Names | None = None,
    *,
    exclude: Names | None = None,
    categorical: Names | None = None,
    task: Literal["classification", "regression"] | None = None,
    group: Names | None = None,
    time: str | int | None = None,
    horizon: int | None = None,
    pretrained: Path | None = None,
    settings: Mapping[str, Any] | None = None,
) -> StarterModel:
    """An untrained model that suits the data, as `dagweft init` writes it.

    Its `verdicts` say what it makes of each column.

    Args:
        data: A table, or the path of a table or of a folder of images or sounds.
        target: The column to predict, or several.
        exclude: Columns to leave out.
        categorical: Columns whose numbers are names.
        task: What a target of whole numbers is for, if the guess is wrong.
        group: A column whose groups are held out whole, or that tells series apart.
        time: A column by which the latest rows are held out.
        horizon: The steps of `time` to forecast.
        pretrained: A pretrained model's folder or a run, to fine-tune.
        settings: Values by their paths in the model, such as `{"train.epochs": 5}`.
    """
    table = table_of(data)
    if table is None:
        raise TypeError(f"`init` takes a table or a path, not a {type(data).__name__}")
    if horizon is not None and horizon < 1:
        raise ValueError(f"the horizon is {horizon}, but must be at least 1")
    compiled, verdicts = core.init(
        table[0],
        ",".join(names_in(target)),
        names_in(exclude),
        names_in(categorical),
        task or "",
        ",".join(names_in(group)),
        ",".join(names_in(time)),
        horizon or 0,
        dict(settings or {}),
        pretrained or "",
    )
    model = StarterModel._of(compiled)
    model.verdicts = [Verdict(*verdict) for verdict in verdicts]
    return model
