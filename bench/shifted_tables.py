"""Scores `dagweft init`, unedited, where random rows would flatter it, and on free text.

Beside each test figure stand what dagweft's own validation said, and a linear model's figure.
"""

import json
import subprocess
import tempfile
from pathlib import Path

import pandas as pd
from real_tables import Table
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from tables import PROGRAM


def scores(frame: pd.DataFrame, test: pd.DataFrame, metric: str, *init: str) -> str:
    with tempfile.TemporaryDirectory() as folder:

        def run(*command: str) -> str:
            return subprocess.check_output(
                [PROGRAM, *command], cwd=folder, stderr=subprocess.PIPE
            ).decode()

        frame.drop(test.index).to_csv(Path(folder, "train.csv"), index=False)
        test.to_csv(Path(folder, "test.csv"), index=False)
        run("init", "train.csv", "-o", "model.json", *init)
        run("train", "model.json", "--out", "run")
        own = json.loads(run("eval", "run", "--json"))
        tested = json.loads(run("eval", "run", "--json", "--data", "test.csv"))
    by_new_ids = f", new ids {own['new_ids'][metric]:.3f}" if own.get("id_column") == "id" else ""
    return f"test {tested[metric]:.3f}, validation {own[metric]:.3f}{by_new_ids}"


def ridge_r2(frame: pd.DataFrame, held_out: pd.Index, target: str) -> float:
    train, test = frame.drop(held_out), frame.loc[held_out]
    numbers = list(train.drop(columns=target).select_dtypes("number"))
    encoder = make_column_transformer(
        (StandardScaler(), numbers), remainder=OneHotEncoder(handle_unknown="ignore")
    )
    model = make_pipeline(encoder, Ridge()).fit(train.drop(columns=target), train[target])
    return model.score(test.drop(columns=target), test[target])


def new_patients() -> None:
    frame = Table("COUNT/rwm5yr", "docvis", False).load()
    test = frame[frame.id.isin(frame.id.drop_duplicates().sample(frac=0.2, random_state=0))]
    own = scores(frame, test, "r2", "--target", "docvis", "--categorical", "id")
    linear = ridge_r2(frame.drop(columns="id"), test.index, "docvis")
    print(f"New patients, R²: {own}; linear {linear:.3f}")


def later_dates() -> None:
    target = "avg_price_per_room"
    frame = Table("modeldata/hotel_rates", target, False).load()
    test = frame.sort_values("arrival_date", kind="stable").tail(len(frame) // 5)
    own = scores(frame, test, "r2", "--target", target)
    # The table has the date as a number too.
    linear = ridge_r2(frame.drop(columns="arrival_date"), test.index, target)
    print(f"Later dates, R²: {own}; linear {linear:.3f}")


def tweets() -> None:
    frame = Table("dslabs/trump_tweets", "source", True).load()[["source", "text", "created_at"]]
    frame = frame[frame.source.isin(["Twitter for Android", "Twitter for iPhone"])]
    test = frame.sample(frac=0.2, random_state=0)
    train = frame.drop(test.index)
    model = make_pipeline(TfidfVectorizer(), LogisticRegression()).fit(train.text, train.source)
    linear = roc_auc_score(test.source, model.predict_proba(test.text)[:, 1])
    print(f"Tweets, AUC: {scores(frame, test, 'auc', '--target', 'source')}; linear {linear:.3f}")


if __name__ == "__main__":
    new_patients()
    later_dates()
    tweets()
