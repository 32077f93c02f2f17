"""scikit-learn estimators of the model that `dagweft init` writes for a table."""

import numbers
import re
from collections.abc import Mapping, Sequence
from typing import Any, Literal, Self

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags, check_array, check_consistent_length, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from dagweft._data import is_instance
from dagweft._model import Model
from dagweft._starter import init

__all__ = ["Classifier", "Regressor"]

Columns = dict[str, Any]


def vectors_of(X: Any) -> list[Any] | None:
    """The columns of a data frame, each of its own type. None for anything else."""
    if is_instance(X, "pandas", "DataFrame"):
        return [series for _, series in X.items()]
    if is_instance(X, "polars", "DataFrame"):
        return list(X.get_columns())
    return list(X.columns) if is_instance(X, "pyarrow", "Table", "RecordBatch") else None


def folded(name: str) -> str:
    return re.sub(r"[\s_]", "", name.casefold())


def are_distinct_words(names: Sequence[Any]) -> bool:
    """Whether no reader of tables could take one for another, or for a number or a list."""
    if not all(isinstance(one, str) and re.fullmatch(r"[^\W\d][\w ./-]*", one) for one in names):
        return False
    return len(set(map(folded, names))) == len(names)


def target_names(y: Any, count: int, features: list[str]) -> list[str]:
    """Those that `y` has, unless they would be confused with the features."""
    names = list(getattr(y, "columns", [getattr(y, "name", None)]))
    taken = set(map(folded, features))
    if are_distinct_words(names) and taken.isdisjoint(map(folded, names)):
        return names
    prefix = "target"
    while any(name.startswith(prefix) for name in taken):
        prefix += "0"
    return [prefix] if count == 1 else [f"{prefix}{at}" for at in range(count)]


def class_names(classes: NDArray[Any]) -> list[str]:
    """What the model calls them: words and integers keep their names, others get their places."""
    keeps = classes.dtype.kind in "iub" or are_distinct_words(classes.tolist())
    return [str(one) for one in (classes if keeps else range(len(classes)))]


class TableEstimator(BaseEstimator):
    """A neural network for a table, as `dagweft init` writes it.

    Parameters
    ----------
    epochs, learning_rate, batch_size, folds, width : optional
        By default, what `init` chooses for the data.
    categorical, exclude : list of names or positions, optional
        Columns whose numbers are names, and columns to leave out.
    group, time : name or position, optional
        A column whose groups are held out whole, or by which the latest rows are held out.
    settings : dict, optional
        Any other values by their paths in the model, such as `{"vars.members": 4}`.
    random_state : int or RandomState, optional
        Seeds the weights, the order of the rows and the folds. None is the seed 0.
    n_jobs : int, optional
        Threads. None is one for each core, or within joblib's workers for their share of them.

    Attributes
    ----------
    model_ : dagweft.Model
    history_ : list of dict
        A record for each epoch.
    """

    def __init__(
        self,
        *,
        epochs: int | None = None,
        learning_rate: float | None = None,
        batch_size: int | None = None,
        folds: int | None = None,
        width: int | None = None,
        categorical: Sequence[str | int] | None = None,
        exclude: Sequence[str | int] | None = None,
        group: str | int | None = None,
        time: str | int | None = None,
        settings: Mapping[str, Any] | None = None,
        random_state: int | np.random.RandomState | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.epochs = epochs
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.folds = folds
        self.width = width
        self.categorical = categorical
        self.exclude = exclude
        self.group = group
        self.time = time
        self.settings = settings
        self.random_state = random_state
        self.n_jobs = n_jobs

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def _features(self, X: Any, reset: bool) -> Columns:
        vectors = vectors_of(X)
        if vectors is None:
            if isinstance(X, list | tuple) and np.asarray(X).dtype.kind == "U":
                X = np.array(X, object)  # Or the numbers among the texts would become texts.
            X = check_array(X, dtype=None, ensure_all_finite=False, estimator=self)
            vectors = list(X.T)
        validate_data(self, X, reset=reset, skip_check_array=True)
        names = getattr(self, "feature_names_in_", [""] * len(vectors))
        if len(set(names) - {""}) < len(vectors):
            names = [f"x{place}" for place in range(len(vectors))]
        return dict(zip(names, vectors, strict=True))

    def _settings(self) -> dict[str, Any]:
        seed = self.random_state
        if seed is not None and not isinstance(seed, numbers.Integral):
            seed = check_random_state(seed).randint(2**31 - 1)
        chosen = {
            "train.epochs": self.epochs,
            "train.optimizer.lr": self.learning_rate,
            "train.batch_size": self.batch_size,
            "train.folds": self.folds,
            "vars.width": self.width,
            "train.seed": seed,
            "data.seed": seed,
        }
        given = {path: value for path, value in chosen.items() if value is not None}
        return given | dict(self.settings or {})

    def _start(
        self, X: Any, y: Any, targets: NDArray[Any], task: Literal["classification", "regression"]
    ) -> tuple[Model, Columns]:
        """The untrained model and its table. `targets` is `y` as a matrix of numbers."""
        self.__dict__.pop("model_", None)
        table = self._features(X, reset=True)
        check_consistent_length(next(iter(table.values()), targets), targets)
        features = list(table)

        def names_of(columns: Any) -> list[str]:
            chosen = np.array([] if columns is None else columns, object, ndmin=1)
            return [one if isinstance(one, str) else features[one] for one in chosen]

        self._targets = target_names(y, targets.shape[1], features)
        table.update(zip(self._targets, targets.T, strict=True))
        model = init(
            table,
            self._targets,
            task=task,
            exclude=names_of(self.exclude),
            categorical=names_of(self.categorical),
            group=names_of(self.group),
            time=next(iter(names_of(self.time)), None),
            settings=self._settings(),
        )
        return model.set_threads(0 if self.n_jobs is None else effective_n_jobs(self.n_jobs)), table

    def _train(self, model: Model, table: Columns) -> Self:
        self.history_ = model.fit(table)
        self.model_ = model
        return self

    def _predict(self, X: Any, interval: float | None = None) -> Columns:
        check_is_fitted(self)
        return dict(self.model_.predict(self._features(X, reset=False), interval=interval))

    def _checked_targets(self, y: Any, dtype: Any) -> NDArray[Any]:
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None"
            )
        checked: NDArray[Any] = check_array(
            y, dtype=dtype, ensure_2d=False, ensure_min_samples=2, input_name="y", estimator=self
        )
        return checked


class Classifier(ClassifierMixin, TableEstimator):
    __doc__ = TableEstimator.__doc__

    def fit(self, X: Any, y: ArrayLike) -> Self:
        """`X` may hold numbers, texts, dates and missing values as they are."""
        labels = column_or_1d(self._checked_targets(y, None), warn=True)
        check_classification_targets(labels)
        self.classes_, places = np.unique(labels, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("y has only one class, so there is nothing to predict")
        model, table = self._start(X, y, places[:, None], "classification")
        (target,) = self._targets
        names = class_names(self.classes_)
        model.set("data.inputs.label", {"column": target, "classes": names})
        return self._train(model, table | {target: np.array(names, object)[places]})

    def predict(self, X: Any) -> NDArray[Any]:
        check_is_fitted(self)
        arrays = self.model_.predict_arrays(self._features(X, reset=False), classes=True)
        (places,) = (values for name, values in arrays.items() if name.endswith(".class"))
        return np.asarray(self.classes_[places])

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """A column for each of `classes_`."""
        columns = self._predict(X)
        names = self.model_.classes()
        shares = np.column_stack([columns[f"probability.{name}"] for name in names])
        return np.asarray(shares / shares.sum(axis=1, keepdims=True))


class Regressor(RegressorMixin, TableEstimator):
    __doc__ = TableEstimator.__doc__

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def fit(self, X: Any, y: ArrayLike) -> Self:
        """`X` may hold numbers, texts, dates and missing values as they are."""
        amounts = self._checked_targets(y, np.float64)
        self._shape_of_y = amounts.shape[1:]
        return self._train(*self._start(X, y, amounts.reshape(len(amounts), -1), "regression"))

    def predict(self, X: Any) -> NDArray[np.float64]:
        return self._like_y(self._predict(X), "")

    def predict_interval(
        self, X: Any, level: float = 0.8
    ) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The lower and upper bounds between which that share of the true values lie."""
        columns = self._predict(X, level)
        return self._like_y(columns, ".lower"), self._like_y(columns, ".upper")

    def _like_y(self, columns: Columns, suffix: str) -> NDArray[np.float64]:
        amounts = np.column_stack([columns[target + suffix] for target in self._targets])
        return amounts.reshape(-1, *self._shape_of_y)
