"""Races `dagweft init`, unedited, against LightGBM and CatBoost at their defaults on real tables.

Each contender reads the same four fifths of a table from a CSV file, learns from them, and predicts
the rest. Its time is that whole job. The error is the RMSE, or for classes the log loss.
"""

import argparse
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import geometric_mean

import catboost
import lightgbm
import numpy as np
import pandas as pd
from real_tables import TUNED, UNSEEN, Table

PROGRAM = Path(__file__).parent.parent / "build/bin/dagweft"

# A column of amounts, or a column of probabilities for each class.
Contender = Callable[[Table, Path], pd.DataFrame]


def write_split(table: Table, folder: Path, seed: int) -> pd.Series:
    """Writes train.csv and test.csv, and returns the targets that the second lacks."""
    frame = table.load()
    test = frame.sample(frac=0.2, random_state=seed)
    frame.drop(test.index).to_csv(folder / "train.csv", index=False)
    test.drop(columns=table.target).to_csv(folder / "test.csv", index=False)
    return test[table.target]


def read_for_booster(table: Table, file: Path) -> pd.DataFrame:
    frame = pd.read_csv(file)
    names = {*frame.select_dtypes(exclude=["number", "bool"]), *table.categorical.split()}
    for name in names:
        frame[name] = frame[name].fillna("missing").astype(str).astype("category")
    return frame


def booster(classifier: type, regressor: type, **quiet: int | bool) -> Contender:
    def predict(table: Table, folder: Path) -> pd.DataFrame:
        train, test = (
            read_for_booster(table, folder / f"{name}.csv") for name in ("train", "test")
        )
        target = train.pop(table.target)
        model = (classifier if table.has_classes else regressor)(**quiet)
        categories = list(train.select_dtypes("category"))
        named = {"cat_features": categories} if isinstance(model, catboost.CatBoost) else {}
        model.fit(train, target, **named)
        if not table.has_classes:
            return pd.DataFrame({table.target: model.predict(test)})
        return pd.DataFrame(model.predict_proba(test), columns=map(str, model.classes_))

    return predict


def dagweft(table: Table, folder: Path) -> pd.DataFrame:
    task = "classification" if table.has_classes else "regression"
    init = ["init", "train.csv", "--target", table.target, "--task", task, "-o", "model.json"]
    if table.categorical:
        init += ["--categorical", table.categorical.replace(" ", ",")]
    train = ["train", "model.json", "--out", "run"]
    for command in init, train, ["predict", "run", "--data", "test.csv", "-o", "out.csv"]:
        subprocess.run([PROGRAM, *command], cwd=folder, check=True, capture_output=True)
    predicted = pd.read_csv(folder / "out.csv")
    if not table.has_classes:
        return predicted
    shares = predicted.filter(like="probability.")
    return shares.rename(columns=lambda name: name.removeprefix("probability."))


CONTENDERS = {
    "dagweft": dagweft,
    "LightGBM": booster(lightgbm.LGBMClassifier, lightgbm.LGBMRegressor, verbose=-1),
    "CatBoost": booster(
        catboost.CatBoostClassifier,
        catboost.CatBoostRegressor,
        verbose=0,
        allow_writing_files=False,
    ),
}


def error_of(table: Table, predicted: pd.DataFrame, actual: pd.Series) -> float:
    if not table.has_classes:
        return float(np.sqrt(np.mean((predicted[table.target].to_numpy() - actual) ** 2)))
    places = predicted.columns.get_indexer(actual.astype(str))
    shares = np.where(places < 0, 0, predicted.to_numpy()[np.arange(len(actual)), places])
    return float(-np.log(np.maximum(shares, 1e-15)).mean())


def race(table: Table, seed: int) -> dict[str, float]:
    figures = {}
    with tempfile.TemporaryDirectory() as name:
        actual = write_split(table, Path(name), seed)
        for contender, predict in CONTENDERS.items():
            start = time.perf_counter()
            predicted = predict(table, Path(name))
            figures[f"{contender} s"] = time.perf_counter() - start
            figures[contender] = error_of(table, predicted, actual)
    figures["ratio"] = figures["dagweft"] / min(figures["LightGBM"], figures["CatBoost"])
    return figures


def summarize(title: str, results: pd.DataFrame) -> None:
    if results.empty:
        return
    times = ", ".join(f"{name} {results[f'{name} s'].sum():.1f} s" for name in CONTENDERS)
    ratios = results["ratio"]
    print(f"{title}: {geometric_mean(ratios):.3f}, at worst {ratios.max():.3f}; {times}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", nargs="?", default="", help="only tables with this in their name")
    parser.add_argument("--seed", type=int, default=0, help="of the rows that are held out")
    options = parser.parse_args()
    tables = [table for table in TUNED + UNSEEN if options.text in table.source]
    results = pd.DataFrame(
        [race(table, options.seed) for table in tables], index=[table.source for table in tables]
    )
    seconds = [f"{name} s" for name in CONTENDERS]
    print(results[[*CONTENDERS, "ratio", *seconds]].to_string(float_format="{:.4g}".format))
    print("\nThe error over the better booster's, as a geometric mean, and the total time")
    is_tuned = results.index.isin([table.source for table in TUNED])
    summarize("tuned on", results[is_tuned])
    summarize("unseen", results[~is_tuned])
    summarize("all", results)


if __name__ == "__main__":
    main()
