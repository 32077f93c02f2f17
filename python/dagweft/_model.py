"""A network with its weights."""

from __future__ import annotations

import logging
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, Self

from numpy.typing import ArrayLike, NDArray

import dagweft._core as core
from dagweft._building import Module, Shape
from dagweft._data import Form, Names, arrays_of, collected, data_for, names_in
from dagweft._messages import Diagnostic, Error, logger, warn
from dagweft._results import table_in
from dagweft._tensor import Tensor

Path = str | os.PathLike[str]
Record = dict[str, Any]
Arrays = dict[str, NDArray[Any]]


class Model(Module):
    """A network with its weights. It is the same model as a file's, and one validator checks both.

    Its data is a pandas, Polars or Arrow frame, a dict of columns, a list of rows, one row as a
    dict, a dict of arrays by input, one array, or a path.
    """

    def __init__(self, name: str | None = None) -> None:
        if name is not None and not isinstance(name, str):
            raise TypeError("`Model` takes a name; `Model.load` takes a dict or a path")
        self._core = core.Model() if name is None else core.Model(name)

    @classmethod
    def _of(cls, compiled: Any) -> Self:
        model = cls.__new__(cls)
        model._core = compiled
        return model

    @classmethod
    def load(cls, source: Path | Mapping[str, Any]) -> Self:
        """From a model file, a run with its weights, or a dict in the form of a model file."""
        if isinstance(source, Mapping):
            return cls._of(core.Model.of_dict(dict(source)))
        return cls._of(core.Model.load(source))

    @classmethod
    def import_onnx(cls, file: Path, shapes: Mapping[str, Shape] | None = None) -> Self:
        """With its weights. `shapes` replaces what its inputs declare."""
        return cls._of(core.Model.import_onnx(file, dict(shapes or {})))

    @classmethod
    def import_pretrained(cls, folder: Path) -> Self:
        """From a folder of Hugging Face or timm, with its weights, labels and preprocessing."""
        return cls._of(core.Model.import_pretrained(folder))

    def add_loss(self, loss: Tensor, weight: float = 1.0) -> None:
        """Adds a scalar, times a weight, to what training minimizes."""
        self._core.add_loss(loss._handle, weight)

    def configure(self, **settings: Any) -> Self:
        """Sets keys of `train`, as in `configure(epochs=5, optimizer="adam")`."""
        for key, value in settings.items():
            self.set(f"train.{key}", value)
        return self

    def set(self, path: str, value: Any) -> Self:
        """Sets a value within `vars`, `train` or `data`, as `--set` does."""
        self._core.set(path, value)
        return self

    def set_threads(self, threads: int) -> Self:
        """0, the default, is one for each core."""
        self._core.set_threads(threads)
        return self

    def to_dict(self) -> dict[str, Any]:
        """As a model file holds it."""
        return dict(self._core.document())

    def check(self) -> list[Diagnostic]:
        """Every fault and warning."""
        return list(self._core.check())

    def fit(
        self,
        data: Any = None,
        y: ArrayLike | None = None,
        *,
        validation: Any = None,
        run: Path | None = None,
        resume: bool = False,
        overwrite: bool = False,
        tune: bool = False,
        on_epoch: Callable[[Record], object] | None = None,
        should_stop: Callable[[], bool] | None = None,
    ) -> list[Record]:
        """Trains on from the present weights, and returns a record for each epoch.

        Args:
            data: Without any, the model's own `data.train` is read.
            y: The targets, if `data` is one array, or a frame that lacks them.
            validation: Data, or a pair `(x, y)`, in place of the model's `data.validation`.
            run: A folder to train into, with checkpoints and a report.
            resume: Goes on from the run's checkpoint, or starts the run if it has none.
            overwrite: Replaces the run.
            tune: First times the backend's candidate schedules, and keeps the fastest.
            on_epoch: Gets each epoch's record.
            should_stop: Asked after each epoch, and ten times a second.
        """

        if data is None and y is not None:
            raise TypeError("`y` needs its data")

        def report(record: Record) -> None:
            if logger.isEnabledFor(logging.INFO):
                logger.info("%s", "  ".join(f"{k} {shown(v)}" for k, v in record.items()))
            if on_epoch:
                on_epoch(record)

        pair = validation if isinstance(validation, tuple) else (validation,)
        records: list[Record] = core.fit(
            self._core,
            None if data is None else data_for(self._core, data, y)[0],
            None if validation is None else data_for(self._core, *pair)[0],
            run or "",
            resume,
            overwrite,
            tune,
            report,
            should_stop,
        )
        return records

    def evaluate(
        self, data: Any, y: ArrayLike | None = None, *, interval: float | None = None
    ) -> Record:
        """`loss`, the metrics and their `baseline`. It measures intervals of that level, or 0.8."""
        return dict(self._core.evaluate(data_for(self._core, data, y)[0], interval))

    def predict(self, data: Any, *, interval: float | None = None, id: Names | None = None) -> Any:
        """For a table, the table that `dagweft predict` writes, in the form that the data has.

        For arrays, it is what `predict_arrays` gives.

        Args:
            interval: Adds the bounds between which this share of the true values lie.
            id: A column to carry through, or several.
        """
        if type(data) is not dict:
            data = collected(data)
        given, form = data_for(self._core, data)
        ids = names_in(id)
        if form is Form.ROW:
            return self._core.predict_row(given, interval, ids)
        if form is Form.ARRAYS and not ids:
            return self._core.predict_arrays(given, interval, False, 0)
        columns = self._core.predict_columns(given, interval, ids)
        return table_in(form, columns, data, ids, self._core.has_windows())

    def predict_arrays(
        self, data: Any, *, interval: float | None = None, classes: bool = False, seed: int = 0
    ) -> Arrays:
        """Each output by its name, in the target's own units, for any data.

        Args:
            interval: Adds `OUTPUT.lower` and `OUTPUT.upper` for each regression.
            classes: Adds `OUTPUT.class`, the index of the class that is chosen.
            seed: Of the draws of `rand` and its kin.
        """
        given = data_for(self._core, data)[0]
        return dict(self._core.predict_arrays(given, interval, classes, seed))

    def sample(self, count: int, *, seed: int = 0) -> Arrays:
        """The outputs that follow from random draws alone, as a GAN's do."""
        return dict(self._core.sample(count, seed))

    def explain(
        self, data: Any, y: ArrayLike | None = None, *, rows: bool = False, seed: int = 0
    ) -> Record:
        """Each column's importance, or with `rows` its share in each prediction.

        It is what `dagweft explain --json` gives. The targets are optional.
        """
        return dict(self._core.explain(data_for(self._core, data, y)[0], rows, seed))

    def classes(self, label: str = "label") -> list[str]:
        """The names that an input's classes had in training, in the order of their scores."""
        return list(self._core.classes(label))

    def forward(self, feed: Mapping[str, ArrayLike], *, training: bool = False) -> Arrays:
        """One pass over the arrays as they are: the outputs, and the loss if its inputs are fed."""
        return dict(self._core.forward(arrays_of(feed), training))

    def backward(self, upstream: Mapping[str, ArrayLike] | None = None) -> Arrays:
        """The gradients of the last `forward`, from those of some results, or from the loss."""
        return dict(self._core.backward(arrays_of(upstream or {})))

    def weights(self) -> Arrays:
        """Copies of the parameters and buffers, under the names of PyTorch's `state_dict`."""
        return dict(self._core.weights())

    def set_weights(self, weights: Mapping[str, ArrayLike]) -> None:
        """Changes those that are given."""
        self._core.set_weights(arrays_of(weights))

    def load_weights(self, path: Path, fresh: Sequence[str] = ()) -> None:
        """From a safetensors file or a run. The nodes in `fresh` get their initial values."""
        warn(self._core.load_weights(path, [fresh] if isinstance(fresh, str) else list(fresh)))

    def reset(self) -> None:
        """Gives every weight its initial values again."""
        self._core.reset()

    def save(self, folder: Path, *, overwrite: bool = False) -> None:
        """As a run, which the command line can use."""
        self._core.save(folder, overwrite)

    def save_definition(self, file: Path) -> None:
        """As a model file, which holds no weights."""
        self._core.save_definition(file)

    def export_onnx(
        self,
        file: Path,
        *,
        form: Literal["tensors", "columns"] | None = None,
        interval: float | None = None,
    ) -> None:
        """As `dagweft export` does. In the form `columns`, the file takes a table's raw columns."""
        forms = {None: None, **core.Model.ExportForm.__members__}
        if form not in forms:
            raise ValueError(f"the form is `tensors` or `columns`, not {form!r}")
        warn(self._core.export_onnx(file, forms[form], interval))

    def draw(self, file: Path, *, depth: int | None = None) -> None:
        """As .dot, .svg, .png, .pdf or .html. `depth` is the levels of blocks to open."""
        self._core.draw(file, depth)

    def _repr_svg_(self) -> str:
        return str(self._core.drawing(".svg", None))

    def __copy__(self) -> Self:
        copy = self._of(self._core.copy())
        vars(copy).update({key: value for key, value in vars(self).items() if key != "_core"})
        return copy

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self.__copy__()

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_core": self._core.to_bytes()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _core=core.Model.from_bytes(state["_core"]))


def shown(value: Any) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def check(source: Path | Mapping[str, Any]) -> list[Diagnostic]:
    """Every fault and warning of a model file, a run or a dict."""
    try:
        return Model.load(source).check()
    except Error as error:
        return error.diagnostics
