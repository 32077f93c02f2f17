"""Trains `init`'s model briefly on real tables, for tools/onnx/raw_tables.py.

Each gets a folder with its `run` and `test.csv`. That has held-out rows, and copies of some with
cells missing, respelt or unseen.
"""

import subprocess
import sys
from collections.abc import Iterator
from io import StringIO
from pathlib import Path

import numpy as np
import pandas as pd
from real_tables import TUNED, Table
from tables import PROGRAM

SOURCES = "diamonds ames check_times loans_full_schema nycflights InstEval lending_club mlc_churn"
TABLES = [
    *(table for table in TUNED if table.source.split("/")[1] in SOURCES.split()),
    Table("dslabs/trump_tweets", "source", True, "id_str in_reply_to_user_id_str"),
    Table("COUNT/rwm5yr", "docvis", False, categorical="id"),
    Table("modeldata/hotel_rates", "avg_price_per_room", False),
    Table("ggplot2/txhousing", "sales", False),
]


def variants(rows: pd.DataFrame) -> Iterator[pd.DataFrame]:
    yield rows
    rows = rows.head(200)
    yield rows.mask(np.random.default_rng(0).random(rows.shape) < 0.2)
    texts = rows.select_dtypes(exclude=["number", "bool"])
    words = [
        name for name in texts if not texts[name].str.match(r"\d{4}-\d\d-\d\d|\w{3}-\d{4}$").any()
    ]
    for respelt in (str.upper, " {} ".format, "{} anew".format):
        yield rows.assign(**{name: rows[name].map(respelt, na_action="ignore") for name in words})


def prepare(table: Table, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    frame = table.load()
    test = frame.sample(min(1000, len(frame) // 5), random_state=0)
    train = frame.drop(test.index)
    train.sample(min(5000, len(train)), random_state=0).to_csv(folder / "train.csv", index=False)
    rows = pd.read_csv(StringIO(test.to_csv(index=False))).drop(columns=table.target)
    pd.concat(variants(rows)).to_csv(folder / "test.csv", index=False)
    task = "classification" if table.has_classes else "regression"
    init = ["init", "train.csv", "--target", table.target, "--task", task, "-o", "model.json"]
    if table.categorical:
        init += ["--categorical", table.categorical.replace(" ", ",")]
    for command in init, ["train", "model.json", "--out", "run", "--set", "train.epochs=3"]:
        subprocess.run([PROGRAM, *command], cwd=folder, check=True, stdout=subprocess.DEVNULL)


if __name__ == "__main__":
    for each in TABLES:
        prepare(each, Path(sys.argv[1], each.source.split("/")[1]))
