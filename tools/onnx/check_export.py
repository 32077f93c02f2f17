"""Exports every op and every example, and compares ONNX Runtime's results with dagweft's."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from exported import Exported, Json, compare, random_values, require, write_random_run
from program import ROOT, Arrays, Refusal, dagweft, run
from safetensors.numpy import load_file, save_file

Check = tuple[str, Callable[[Path], None]]


def case_inputs(group: Json) -> dict[str, Json]:
    return {
        name: settings if isinstance(settings, dict) else {"shape": settings}
        for name, settings in group["inputs"].items()
    }


def case_model(group: Json, nodes: list[Json]) -> Json:
    nodes = [{"inputs": list(group["inputs"])} | nodes[0], *nodes[1:]]
    nodes[-1] = nodes[-1] | {"name": "y"}
    inputs = {
        name: {"shape": settings["shape"], "dtype": settings.get("dtype")}
        for name, settings in case_inputs(group).items()
    }
    shared = {key: group[key] for key in ("constants", "blocks", "outputs") if key in group}
    batch = group.get("batch", 5)
    return shared | {"inputs": inputs, "nodes": nodes, "train": {"batch_size": batch}}


def is_far_off_centre(nodes: list[Json], feed: Arrays) -> bool:
    """ONNX Runtime's layer norm loses digits on rows whose mean is many times their spread."""
    return nodes[0]["op"] == "layer_norm" and any(x.mean() > 10 * x.std() for x in feed.values())


def check_refusal(trained: Path) -> None:
    try:
        Exported(trained)
    except Refusal as refusal:
        require("ONNX has no counterpart" in str(refusal), f"it is refused with {refusal}")
    else:
        require(False, "it exports, though its group says that it does not")


def check_case(group: Json, nodes: list[Json], folder: Path) -> None:
    """The file must leave free all dimensions but the group's `fixed`, and be right at `sizes`."""
    random = np.random.default_rng(0)
    write_random_run(case_model(group, nodes), folder, random)
    if not group.get("exports", True):
        check_refusal(folder)
        return
    exported = Exported(folder)
    inputs = case_inputs(group)
    named = {dim for name in exported.inputs for dim in inputs[name]["shape"] if type(dim) is str}
    fixed = named - exported.free
    require(fixed == set(group.get("fixed", ())), f"the file fixes {fixed or 'nothing'}")
    for sizes in group.get("sizes", [{"batch": group.get("batch", 5) + 3}]):
        feed = {name: random_values(settings, sizes, random) for name, settings in inputs.items()}
        results = exported.by_reference(feed) if is_far_off_centre(nodes, feed) else exported(feed)
        expected = run(folder, feed)
        if group.get("random"):  # `check_draws` looks at the values.
            results, expected = zeroed(results), zeroed(expected)
        compare(results, expected, f"at {sizes}, the file")


def zeroed(arrays: Arrays) -> Arrays:
    return {name: np.zeros_like(values) for name, values in arrays.items()}


def require_alike_draws(actual: np.ndarray, expected: np.ndarray, who: str) -> None:
    """By the Kolmogorov-Smirnov distance of each column. Chance passes that bound once in 10^7."""
    require(actual.shape == expected.shape, f"{who} gives {actual.shape}, not {expected.shape}")
    rows = len(actual)
    for given, wanted in zip(np.sort(actual, 0).T, np.sort(expected, 0).T, strict=True):
        gap = np.searchsorted(given, wanted, "right") - np.searchsorted(wanted, wanted, "right")
        require(np.abs(gap).max() < 4.1 * np.sqrt(rows), f"{who} draws from another distribution")


def check_draws(folder: Path) -> None:
    rows = 20000
    nodes = [
        {"name": "a", "op": "rand", "size": ["batch", 2]},
        {"name": "b", "op": "randn", "size": [rows, 2]},
        {"name": "c", "op": "rand_like", "inputs": ["x"]},
        {"name": "d", "op": "randn_like", "inputs": ["x"]},
        {"name": "e", "op": "sub", "inputs": ["a", "c"]},
    ]
    model = {"inputs": {"x": {"shape": ["batch", 2]}}, "nodes": nodes, "outputs": list("abcde")}
    write_random_run(model, folder, np.random.default_rng(0))
    exported = Exported(folder)
    dagweft("import", exported.file, "--out", folder / "again")
    feed = {"x": np.zeros((rows, 2), np.float32)}
    expected = run(folder, feed)
    for who, results in (("ONNX Runtime", exported(feed)), ("import", run(folder / "again", feed))):
        for name, wanted in expected.items():
            require_alike_draws(results[name], wanted, f"in `{name}`, {who}")


def check_samples(trained: Path) -> None:
    """The file takes an input all the same, whose rows say how many samples to draw."""
    rows = 4000
    results = Exported(trained)(random_rows(trained, rows, np.random.default_rng(0)))
    dagweft("sample", trained, "--count", str(rows), "-o", trained / "samples.safetensors")
    for name, wanted in load_file(trained / "samples.safetensors").items():
        require_alike_draws(results[name], wanted, "ONNX Runtime")


def random_rows(model: Path, rows: int, random: np.random.Generator) -> Arrays:
    """Every example takes numbers from 0 to 9."""
    nodes = json.loads(dagweft("summary", model, "--json"))["nodes"]
    return {
        node["name"]: random_values(
            {"shape": [rows, *node["shape"][1:]], "dtype": node["dtype"], "range": (0, 9)},
            {},
            random,
        )
        for node in nodes
        if node["op"] == "input"
    }


def train_briefly(model: Path, folder: Path) -> Path:
    """On its own data if that ships with it, else on random numbers."""
    settings = ["train.max_steps=3", "train.batch_size=4", "data.validation=null", "data.test=null"]
    settings.append("train.weights_of=null")
    source = json.loads(model.read_text())["data"]["train"]
    if not isinstance(source, str) or not (model.parent / source).is_file():
        save_file(random_rows(model, 4, np.random.default_rng(0)), folder / "rows.safetensors")
        settings += [f"data.train={folder / 'rows.safetensors'}", "train.epochs=1"]
    options = [word for setting in settings for word in ("--set", setting)]
    dagweft("train", model, "--out", folder / "run", "--threads", "1", *options)
    return folder / "run"


def predict(trained: Path, feed: Arrays) -> Arrays:
    """Unlike `run`, this scales the inputs, and gives a regression in its own units."""
    rows, results = trained / "rows.safetensors", trained / "predicted.safetensors"
    save_file(feed, rows)
    dagweft("predict", trained, "--data", rows, "-o", results, "--set", "data.window=null")
    return load_file(results)


def check_run(trained: Path) -> Exported:
    exported = Exported(trained)
    require("batch" in exported.free, "the file fixes the batch")
    again = trained / "imported"
    dagweft("import", exported.file, "--out", again)
    counts = [json.loads(dagweft("summary", x, "--json"))["parameters"] for x in (trained, again)]
    require(counts[1] <= counts[0], "imported again, it has constants among its parameters")
    for rows in (1, 7):
        feed = random_rows(trained, rows, np.random.default_rng(rows))
        feed = {name: feed[name] for name in exported.inputs}
        expected = predict(trained, feed)
        compare(exported(feed), expected, f"on {rows} rows, ONNX Runtime")
        compare(predict(again, feed), expected, f"on {rows} rows, the file imported again")
    return exported


def check_example(model: Path, folder: Path) -> None:
    check = check_samples if '"randn"' in model.read_text() else check_run
    check(train_briefly(model, folder))


def check_cpp_example(name: str, folder: Path) -> None:
    call = [ROOT / f"build/bin/example_{name}", folder / "run"]
    subprocess.run(call, check=True, stdout=subprocess.DEVNULL)
    check_run(folder / "run")


def check_table(folder: Path) -> None:
    """A user who has only the file can turn a row of the table into a named class."""
    table = ROOT / "examples/penguins/penguins.csv"
    dagweft("init", table, "--target", "species", "-o", folder / "model.json")
    dagweft("train", folder / "model.json", "--out", folder / "run", "--threads", "1")
    exported = check_run(folder / "run")
    fitted = exported.metadata("dagweft.preprocessing")["inputs"]
    settings = exported.metadata("dagweft.data")["inputs"]
    header, *lines = (line.split(",") for line in table.read_text().splitlines())

    def encoded(name: str, cells: list[str]) -> Iterator[float]:
        for column in fitted[name]["columns"]:
            cell = cells[header.index(column["name"])]
            if settings[name].get("is_missing"):
                yield float(cell == "NA")
            elif column["kind"] == "category":
                yield from (float(cell == category) for category in column["categories"])
            else:
                yield column["fill"] if cell == "NA" else float(cell)

    feed = {
        name: np.array([list(encoded(name, cells)) for cells in lines], np.float32)
        for name in exported.inputs
    }
    dagweft("predict", folder / "run", "--data", table, "-o", folder / "all.safetensors")
    results = exported(feed)
    compare(results, load_file(folder / "all.safetensors"), "ONNX Runtime")
    ((output, classes),) = exported.metadata("dagweft.classes").items()
    named = np.array(classes)[results[output].argmax(1)]
    right = np.mean(named == [cells[header.index("species")] for cells in lines])
    require(right > 0.95, f"the classes' names fit only {right:.0%} of the rows")


def all_checks() -> Iterator[Check]:
    for table in ("tests/ops/cases.json", "tests/interop/export_cases.json"):
        for group in json.loads((ROOT / table).read_text())["groups"]:
            for nodes in group["cases"]:
                title = f"{json.dumps(nodes)} on {json.dumps(group['inputs'])}"
                yield title, partial(check_case, group, nodes if type(nodes) is list else [nodes])
    for model in sorted(ROOT.glob("examples/*/*.json")):
        yield str(model.relative_to(ROOT)), partial(check_example, model)
    for source in sorted(ROOT.glob("examples/cpp/*.cpp")):
        if ".save(" in source.read_text():  # Only a run can be exported.
            yield str(source.relative_to(ROOT)), partial(check_cpp_example, source.stem)
    yield "random draws", check_draws
    yield "examples/penguins", check_table


def passes(check: Check) -> bool:
    title, action = check
    try:
        with tempfile.TemporaryDirectory() as folder:
            action(Path(folder))
    except Exception as fault:  # ONNX Runtime's errors share no narrower base.
        print(f"FAILED {title}\n  {fault}")
        return False
    return True


def run_checks(name: str, description: str | None, known: Iterable[Check]) -> int:
    """Those that the command line asks for. Returns the exit code."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("filter", nargs="?", default="", help="text that a check's title must hold")
    wanted = parser.parse_args().filter
    checks = [check for check in known if wanted in check[0]]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        passed = sum(pool.map(passes, checks))
    print(f"{name}: {passed} of {len(checks)} checks pass")
    return 0 if checks and passed == len(checks) else 1


if __name__ == "__main__":
    sys.exit(run_checks("export", __doc__, all_checks()))
