"""However the data is held, it gives the result of the same cells in a file."""

import sys
import tracemalloc
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from conftest import QUICK, Command, read_csv, small_arrays, small_network

import dagweft


def as_arrow(table: pd.DataFrame) -> pa.Table:
    return pa.Table.from_pandas(table, preserve_index=False)


def as_sliced_chunks(table: pd.DataFrame) -> pa.Table:
    doubled = as_arrow(pd.concat([table, table]))
    return pa.concat_tables([doubled.slice(len(table), 13), doubled.slice(13, len(table) - 13)])


def as_file(table: pd.DataFrame, name: str) -> str:
    (table.to_csv if name.endswith(".csv") else table.to_parquet)(name, index=False)
    return name


FORMS: dict[str, Any] = {
    "objects": lambda table: table.astype(object),
    "nullable": lambda table: table.convert_dtypes(),
    "backed by arrow": lambda table: table.convert_dtypes(dtype_backend="pyarrow"),
    "categorical": lambda table: table.astype({"town": "category", "rooms": "category"}),
    "other units": lambda table: table.astype({"built": "M8[s]", "rooms": np.uint8}),
    "reordered": lambda table: table[table.columns[::-1]],
    "decimals": lambda table: table.assign(area=[Decimal(str(one)) for one in table.area]),
    "arrow": as_arrow,
    "arrow in chunks": as_sliced_chunks,
    "arrow reader": lambda table: as_arrow(table).to_reader(50),
    "polars": pl.from_pandas,
    "lazy polars": lambda table: pl.from_pandas(table).lazy(),
    "polars categorical": lambda table: pl.from_pandas(table).cast({"town": pl.Categorical}),
    "lists": lambda table: table.to_dict("list"),
    "vectors": lambda table: {name: column.to_numpy() for name, column in table.items()},
    "rows": lambda table: table.to_dict("records"),
    "records": lambda table: table.to_records(index=False),
    "csv": lambda table: as_file(table, "houses.csv"),
    "parquet": lambda table: as_file(table, "houses.parquet"),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_of_a_table_predicts_alike(
    form: str, pricer: dagweft.Model, houses: pd.DataFrame
) -> None:
    predicted = pricer.predict(FORMS[form](houses))["price"]
    np.testing.assert_array_equal(predicted, pricer.predict(houses)["price"])


def test_a_frame_trains_as_its_file_does_on_the_command_line(
    houses: pd.DataFrame, command: Command
) -> None:
    settings = [word for path, value in QUICK.items() for word in ("--set", f"{path}={value}")]
    command("init", as_file(houses, "houses.csv"), "--target", "price", "-o", "m.json", *settings)
    command("train", "m.json", "--out", "run")
    expected = read_csv(command("predict", "run", "--data", "houses.csv"))
    model = dagweft.init(houses, "price", settings=QUICK)
    model.fit(houses)
    np.testing.assert_allclose(model.predict(houses)["price"], expected["price"], rtol=1e-6)


def test_a_frame_beside_its_targets_is_still_read_by_name(
    pricer: dagweft.Model, houses: pd.DataFrame
) -> None:
    assert pricer.evaluate(houses.drop(columns="price"), houses.price) == pricer.evaluate(houses)
    model, (x, y) = small_network(), small_arrays().values()
    frame = pd.DataFrame(x, columns=list("abc"))
    model.fit(frame, y)
    np.testing.assert_allclose(model.predict(frame[["c", "b", "a"]]), y, atol=0.3)


def test_predictions_come_back_in_the_form_of_the_data(
    pricer: dagweft.Model, houses: pd.DataFrame
) -> None:
    some = houses.iloc[[9, 3, 7]]
    predicted = pricer.predict(some)
    assert list(predicted.index) == [9, 3, 7]
    assert isinstance(pricer.predict(pl.from_pandas(some)), pl.DataFrame)
    assert isinstance(pricer.predict(as_arrow(some)), pa.Table)
    for index, row in some.iterrows():
        expected = {"price": pytest.approx(predicted.price[index], rel=1e-5)}
        assert pricer.predict(row.to_dict()) == pricer.predict(row) == expected


FRAMES: list[Any] = [pd.DataFrame, pl.from_pandas, as_arrow]


def as_pandas(frame: Any) -> pd.DataFrame:
    return frame if isinstance(frame, pd.DataFrame) else frame.to_pandas()


@pytest.mark.parametrize("form", FRAMES)
def test_ids_come_back_as_they_were(form: Any, pricer: dagweft.Model, houses: pd.DataFrame) -> None:
    table, ids = form(houses[:3].assign(code=["7", "8", "9"])), ["code", "built"]
    predicted = pricer.predict(table, id=ids)
    pd.testing.assert_frame_equal(as_pandas(predicted)[ids], as_pandas(table)[ids])


def test_ids_of_lists_keep_their_digits(pricer: dagweft.Model, houses: pd.DataFrame) -> None:
    ids = {"code": ["007", "8"], "key": [2**62 + 1, 5]}
    predicted = pricer.predict(houses[:2].to_dict("list") | ids, id=list(ids))
    assert {name: predicted[name].tolist() for name in ids} == ids


@pytest.mark.parametrize("classes", [("no", "yes"), (False, True), (-1, 7)])
def test_classes_come_back_as_they_were(classes: tuple[Any, Any]) -> None:
    x = np.linspace(-1, 1, 200)
    table = pd.DataFrame({"x": x, "kind": [classes[int(one > 0)] for one in x]})
    model = dagweft.init(table, "kind", settings=QUICK)
    model.fit(table)
    predicted = model.predict(table)["kind"]
    assert predicted.dtype == table.kind.dtype and (predicted == table.kind).mean() > 0.9


@pytest.mark.parametrize("zone", [None, "Asia/Tokyo"])
def test_a_forecast_has_times_of_the_frames_type(zone: str | None) -> None:
    days = pd.date_range("2024-01-01", periods=123, tz=zone)
    table = pd.DataFrame({"day": days, "sold": 10 + days.day_of_week})[:120]
    model = dagweft.init(table, "sold", time="day", horizon=3, settings={"train.epochs": 1})
    model.fit(table)
    for form in FRAMES:
        assert list(as_pandas(model.predict(form(table)))["day"]) == list(days[120:])


def test_faults_in_a_table_name_their_place(pricer: dagweft.Model, houses: pd.DataFrame) -> None:
    for table, code, words in [
        (houses.drop(columns="area"), "data-mismatch", "area"),
        (houses[:3].assign(area=[1, "wide", 3]), "data-value", "(?s)row 1.*wide"),
        ({**houses.to_dict("list"), "area": [1.0]}, "data-mismatch", "rows"),
        (houses[:2].assign(area=[[1], [2]]), "data", "lists"),
    ]:
        with pytest.raises(dagweft.Error, match=words) as raised:
            pricer.predict(table)
        assert raised.value.code == code


class OnlyDLPack:
    def __init__(self, array: np.ndarray) -> None:
        self.array = array

    def __dlpack__(self, **options: Any) -> Any:
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self) -> Any:
        return self.array.__dlpack_device__()


@pytest.mark.parametrize(
    "form",
    [
        np.asfortranarray,
        np.ndarray.tolist,
        lambda x: OnlyDLPack(x),
        lambda x: x.astype(np.float64),
        lambda x: x.astype(np.float16),
        lambda x: x.astype(np.int64),
        lambda x: x.astype(">f4"),
        lambda x: x[::-1].copy()[::-1],
        lambda x: np.repeat(x, 2, axis=1)[:, ::2],
        lambda x: np.frombuffer(b"." + x.tobytes(), x.dtype, offset=1).reshape(x.shape),
    ],
)
def test_each_form_of_an_array_gives_the_networks_formula(form: Any) -> None:
    model, x = small_network(), small_arrays()["x"].round()
    w = model.weights()
    hidden = np.tanh(x @ w["hidden.weight"].T + w["hidden.bias"])
    expected = hidden @ w["guess.weight"].T + w["guess.bias"]
    for data in (form(x), {"x": form(x)}):
        np.testing.assert_allclose(model.predict(data)["guess"], expected, atol=1e-5)


@pytest.mark.parametrize("data", [None, 3, np.ones((2, 3), complex), np.array([["a", "b", "c"]])])
def test_what_is_no_data_is_a_type_error(data: Any) -> None:
    with pytest.raises(TypeError):
        small_network().predict(data)


def test_samples_may_differ_in_length() -> None:
    model = dagweft.Model()
    model.output((2 * model.input("x", ("batch", "time", 1))).named("twice"))
    predicted = model.predict({"x": [np.ones((3, 1)), np.full((1, 1), 4.0)]})
    assert predicted["twice"].ravel().tolist() == [2, 2, 2, 8]
    assert predicted["twice.lengths"].tolist() == [3, 1]


def test_numpy_copies_nothing_and_nothing_is_kept() -> None:
    model, x = small_network(), np.ones((100_000, 3))
    frame = pd.DataFrame(x, copy=False, columns=list("abc"))
    for data in (x, np.asfortranarray(x), frame):
        model.predict(data)
        references = sys.getrefcount(data)
        tracemalloc.start()
        model.predict(data)
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        assert peak < x.nbytes / 10 and sys.getrefcount(data) == references
