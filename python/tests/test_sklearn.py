"""The scikit-learn estimators."""

import pickle
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import pytest
from conftest import QUICK
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import dagweft
from dagweft.sklearn import Classifier, Regressor

# docs/python.md lists these too.
EXCEPTIONS = {"check_methods_subset_invariance": "it asks for 1e-7, which is float32's rounding"}


@parametrize_with_checks(  # type: ignore[untyped-decorator]
    [Classifier(epochs=15, folds=2), Regressor(epochs=15, folds=2)],
    expected_failed_checks=lambda _: EXCEPTIONS,
)
@pytest.mark.filterwarnings("ignore::dagweft.ModelWarning")
def test_scikit_learns_checks(estimator: Any, check: Any) -> None:
    check(estimator)


def test_a_row_alone_is_predicted_as_among_others_but_for_rounding() -> None:
    X = np.random.default_rng(0).uniform(0, 3, (60, 3))
    for predict in (
        Regressor(settings=QUICK).fit(X, X[:, 0]).predict,
        Classifier(settings=QUICK).fit(X, X[:, 0] > 1).predict_proba,
    ):
        alone = np.concatenate([predict(row[None]) for row in X])
        np.testing.assert_allclose(alone, predict(X), rtol=0, atol=1e-5)


def test_it_is_the_model_that_init_writes(houses: pd.DataFrame) -> None:
    features = houses.drop(columns="price")
    model = dagweft.init(houses, "price", settings=QUICK)
    model.fit(houses)
    estimator = Regressor(settings=QUICK).fit(features, houses.price)
    np.testing.assert_array_equal(estimator.predict(features), model.predict(features)["price"])
    np.testing.assert_array_equal(
        estimator.predict(pl.from_pandas(features)), estimator.predict(features)
    )
    lower, upper = estimator.predict_interval(features)
    assert np.mean((lower <= houses.price) & (houses.price <= upper)) > 0.6


@pytest.mark.parametrize(
    "classes",
    [
        ["b", "a", "c"],
        [10, -1, 2],
        [True, False],
        ["", " a", "a"],
        ["1", "1.0", "nan"],
        ["NA", "nan", "inf"],
        [2.0, 1.0],
    ],
)
def test_any_classes_come_back(classes: list[Any]) -> None:
    places = np.arange(150) % len(classes)
    X = np.eye(len(classes))[places] + np.random.default_rng(0).normal(0, 0.1, (150, 1))
    y = np.array(classes)[places]
    estimator = Classifier(settings=QUICK).fit(X, y)
    np.testing.assert_array_equal(estimator.predict(X), y)
    np.testing.assert_array_equal(estimator.classes_[estimator.predict_proba(X).argmax(1)], y)


def test_its_model_serves_under_the_users_names(houses: pd.DataFrame) -> None:
    known = houses.dropna()
    estimator = Classifier(settings=QUICK).fit(known[["area", "price"]], known.town)
    row = estimator.model_.predict({"area": 50.0, "price": 180.0})
    assert row["town"] in estimator.classes_ and "probability.Lyon" in row


def test_it_works_in_pipelines_and_joblibs_workers() -> None:
    X = np.random.default_rng(0).normal(size=(200, 3))
    y = X[:, 0] + X[:, 1] > 0
    pipeline = make_pipeline(StandardScaler(), Classifier(epochs=30, folds=2))
    scores = cross_val_score(pipeline, X, y, cv=2, n_jobs=2)
    assert scores.min() > 0.85
    search = GridSearchCV(pipeline, {"classifier__learning_rate": [1e-9, 0.01]}, cv=2).fit(X, y)
    assert search.best_params_ == {"classifier__learning_rate": 0.01}
    best = search.best_estimator_
    for other in (pickle.loads(pickle.dumps(best)), clone(best).fit(X, y)):
        np.testing.assert_array_equal(other.predict_proba(X), best.predict_proba(X))
