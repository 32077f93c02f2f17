"""Data and models that several tests share. The tests run against the installed package."""

import io
import shutil
import subprocess
import sysconfig
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import dagweft

QUICK = {"train.epochs": 8, "train.folds": 2, "vars.members": 2, "vars.width": 16}

Command = Callable[..., str]


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def command() -> Command:
    """Runs the `dagweft` program that came with the package, and returns what it prints."""
    program = shutil.which("dagweft", path=sysconfig.get_path("scripts")) or "dagweft"
    return lambda *arguments: subprocess.check_output([program, *arguments], text=True)


def read_csv(text: str) -> pd.DataFrame:
    return pd.read_csv(io.StringIO(text))


@pytest.fixture(scope="session")
def houses() -> pd.DataFrame:
    """A column of each usual type, some with gaps."""
    random, rows = np.random.default_rng(0), 240
    table = pd.DataFrame(
        {
            "area": random.uniform(30, 200, rows).round(1),
            "rooms": random.integers(1, 6, rows),
            "town": random.choice(["Bath", "Lyon", "Malmö"], rows),
            "garden": random.random(rows) < 0.4,
            "built": pd.Timestamp("1990-01-01") + pd.to_timedelta(random.permutation(rows), "D"),
        }
    )
    table["price"] = (2 * table.area + 80 * (table.town == "Lyon") + 40 * table.garden).round(2)
    table.loc[[3, 50], "area"] = np.nan
    table.loc[[7], "town"] = None
    return table


@pytest.fixture(scope="session")
def pricer(houses: pd.DataFrame) -> dagweft.Model:
    model = dagweft.init(houses, "price", settings={**QUICK, "data.split": None})
    model.fit(houses)
    return model


def small_network() -> dagweft.Model:
    model = dagweft.Model()
    x, y = model.input("x", ("batch", 3)), model.input("y", ("batch", 1))
    guess = x.linear(16, name="hidden").tanh().linear(1, name="guess")
    model.output(guess)
    model.add_loss(dagweft.mse_loss(guess, y))
    return model.configure(epochs=30, batch_size=16, optimizer={"type": "adam", "lr": 0.02})


def small_arrays() -> dict[str, np.ndarray]:
    x = np.random.default_rng(1).normal(size=(128, 3)).astype(np.float32)
    return {"x": x, "y": x[:, :1] - 0.5 * x[:, 1:2]}
