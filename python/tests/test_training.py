"""Fitting, storing and explaining, with threads, signals and processes around."""

import copy
import json
import logging
import os
import pickle
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pytest
from conftest import QUICK, Command, read_csv, small_arrays, small_network

import dagweft

ENDLESS = 10**6


def test_fit_learns_and_evaluate_measures_it() -> None:
    model, (x, y) = small_network(), small_arrays().values()
    seen: list[dict[str, Any]] = []
    records = model.fit(x[:96], y[:96], validation=(x[96:], y[96:]), on_epoch=seen.append)
    assert [one["epoch"] for one in records] == [one["epoch"] for one in seen] == [*range(1, 31)]
    error = np.mean((model.predict(x[96:])["guess"] - y[96:]) ** 2)
    assert error < 0.05 * y.var()
    assert model.evaluate(x[96:], y[96:])["loss"] == pytest.approx(error, rel=1e-4)


def test_a_saved_run_serves_the_command_line(
    pricer: dagweft.Model, houses: pd.DataFrame, command: Command
) -> None:
    pricer.save("run")
    houses.to_csv("houses.csv", index=False)
    printed = read_csv(command("predict", "run", "--data", "houses.csv", "--interval", "0.8"))
    loaded = dagweft.Model.load("run")
    pd.testing.assert_frame_equal(loaded.predict(houses, interval=0.8), printed, rtol=1e-6)
    explained = json.loads(command("explain", "run", "--data", "houses.csv", "--json"))
    for explanation in (explained, loaded.explain(houses)):
        assert explanation["targets"][0]["columns"][0]["column"] == "area"
    with pytest.raises(dagweft.Error, match="overwrite=True"):
        pricer.save("run")
    pricer.save("run", overwrite=True)


def test_copies_predict_alike_and_train_apart(pricer: dagweft.Model, houses: pd.DataFrame) -> None:
    before = pricer.predict(houses)
    for other in (pickle.loads(pickle.dumps(pricer)), copy.deepcopy(pricer)):
        pd.testing.assert_frame_equal(other.predict(houses), before)
        other.fit(houses)
        assert not other.predict(houses).equals(before)
    pd.testing.assert_frame_equal(pricer.predict(houses), before)


def test_a_damaged_pickle_is_refused() -> None:
    model = small_network()
    model.fit(small_arrays())
    bias = model.weights()["guess.bias"].tobytes()
    stored = pickle.dumps(model).replace(bias, b"oops")
    with pytest.raises(dagweft.Error, match="damaged"):
        pickle.loads(stored)


def test_an_export_imports_again() -> None:
    model, x = small_network(), small_arrays()["x"]
    model.export_onnx("model.onnx")
    imported = dagweft.Model.import_onnx("model.onnx")
    np.testing.assert_allclose(imported.predict(x)["guess"], model.predict(x)["guess"], atol=1e-6)


def test_an_export_may_take_the_raw_columns(pricer: dagweft.Model, command: Command) -> None:
    pricer.save("run")
    command("export", "run", "-o", "theirs.onnx", "--form", "columns", "--interval", "0.9")
    pricer.export_onnx("ours.onnx", form="columns", interval=0.9)
    assert Path("ours.onnx").read_bytes() == Path("theirs.onnx").read_bytes()


def test_warnings_and_notes_go_where_pythons_do(
    houses: pd.DataFrame, caplog: pytest.LogCaptureFixture
) -> None:
    with pytest.warns(dagweft.ModelWarning, match="`copy` alone gives away") as caught:
        dagweft.init(houses.assign(copy=houses.price), "price")
    assert caught[0].filename == __file__
    with caplog.at_level(logging.INFO, "dagweft"):
        small_network().configure(epochs=1).fit(small_arrays())
    assert "epoch 1" in caplog.text


def interrupt_soon(started: threading.Event) -> None:
    """From a thread, which can run only if `fit` has released the GIL."""

    def interrupt() -> None:
        started.wait()
        os.kill(os.getpid(), signal.SIGINT)

    threading.Thread(target=interrupt, daemon=True).start()


@pytest.fixture
def ctrl_c_raises() -> Any:
    """A shell has its background jobs ignore the signal."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.mark.usefixtures("ctrl_c_raises")
def test_ctrl_c_leaves_a_run_that_resumes_to_the_same_bits() -> None:
    model, started = small_network().configure(epochs=ENDLESS), threading.Event()
    interrupt_soon(started)
    with pytest.raises(KeyboardInterrupt):
        model.fit(small_arrays(), run="run", on_epoch=lambda _: started.set())
    with open("run/metrics.jsonl") as lines:
        epochs = len(lines.readlines()) + 2
    model.configure(epochs=epochs).fit(small_arrays(), run="run", resume=True)
    unbroken = small_network().configure(epochs=epochs)
    unbroken.fit(small_arrays())
    np.testing.assert_equal(model.weights(), unbroken.weights())


@pytest.mark.usefixtures("ctrl_c_raises")
def test_ctrl_c_stops_folds(houses: pd.DataFrame) -> None:
    settings = {**QUICK, "data.split": None, "train.epochs": ENDLESS, "train.early_stopping": None}
    model, started = dagweft.init(houses, "price", settings=settings), threading.Event()
    interrupt_soon(started)
    with pytest.raises(KeyboardInterrupt):
        model.fit(houses, on_epoch=lambda _: started.set())
    assert model.configure(epochs=1).fit(houses)


def test_a_callback_may_predict_stop_or_raise() -> None:
    model, arrays = small_network(), small_arrays()
    losses: list[float] = []
    model.fit(
        arrays,
        on_epoch=lambda _: losses.append(model.evaluate(arrays)["loss"]),
        should_stop=lambda: len(losses) == 3,
    )
    assert len(losses) == 3
    with pytest.raises(ZeroDivisionError):
        model.fit(arrays, on_epoch=lambda _: 1 / 0)
    assert model.evaluate(arrays)["loss"] < losses[0]


def test_samples_follow_their_seed() -> None:
    noise = {"name": "noise", "op": "randn", "inputs": [], "size": ["batch", 2]}
    nodes = [noise, {"name": "noisy", "op": "add", "inputs": ["x", "noise"]}]
    inputs = {"x": {"shape": ["batch", 2]}}
    model = dagweft.Model.load({"inputs": inputs, "nodes": nodes, "outputs": ["noise", "noisy"]})
    drawn = model.sample(500, seed=1)["noise"]
    assert drawn.std() == pytest.approx(1, abs=0.1)
    assert not np.array_equal(drawn, model.sample(500)["noise"])
    np.testing.assert_equal(model.predict_arrays(np.zeros((500, 2)), seed=1)["noisy"], drawn)


def test_threads_predict_at_once(pricer: dagweft.Model, houses: pd.DataFrame) -> None:
    rows = houses[:64].to_dict("records")
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(pricer.predict, rows)) == list(map(pricer.predict, rows))


def test_another_thread_is_told_of_a_fit_and_does_not_hang() -> None:
    model, arrays = small_network().configure(epochs=1), small_arrays()
    with ThreadPoolExecutor(1) as pool, pytest.raises(dagweft.Error, match="another thread"):
        model.fit(arrays, on_epoch=lambda _: pool.submit(model.predict, arrays).result())


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_predicts(pricer: dagweft.Model, houses: pd.DataFrame) -> None:
    expected = pricer.predict(houses)
    if (child := os.fork()) == 0:
        try:
            os._exit(0 if pricer.predict(houses).equals(expected) else 1)
        finally:
            os._exit(2)
    assert os.waitpid(child, 0)[1] == 0
