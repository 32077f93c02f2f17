"""A run's report in a browser, and its scalars in TensorBoard's own reader."""

import json
import subprocess
import time
from pathlib import Path

import pytest
from fixture import HOSTILE, ROOT, dagweft, example, opened, records
from playwright.sync_api import Browser, expect
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.backend.event_processing.plugin_event_multiplexer import EventMultiplexer


def train(model: Path, run: Path, *words: str) -> Path:
    dagweft("train", model, "--out", run, "--threads", 1, *words)
    return run


def trained_on_table(folder: Path, lines: list[str], target: str, *settings: str) -> Path:
    """The model from `init`, as one run with a validation split."""
    (folder / "table.csv").write_text("\n".join(lines))
    file = folder / "model.json"
    dagweft("init", folder / "table.csv", "--target", target, "-o", file)
    model = json.loads(file.read_text())
    for key in ("folds", "refit"):
        model["train"].pop(key, None)
    model["data"]["validation"] = 0.25
    file.write_text(json.dumps(model))
    return train(file, folder / "run", *(word for one in settings for word in ("--set", one)))


@pytest.fixture(scope="module")
def runs(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("runs")
    train(example("digits"), folder / "digits")
    train(example("digits"), folder / "slow", "--set", "train.optimizer.lr=0.0001")
    train(example("sunspots"), folder / "sunspots")
    return folder


def test_a_classifier_has_curves_a_matrix_its_graph_and_its_settings(
    browser: Browser, scheme: str, runs: Path
) -> None:
    run = runs / "digits"
    with opened(browser, run / "report.html", scheme) as page:
        expect(page.locator(".state")).to_have_text("completed")
        expect(page.locator(".tiles")).to_contain_text(f"{records(run)[-1]['val_accuracy']:.4f}")
        for name, curves in (("loss", 2), ("accuracy", 2), ("learning rate", 1)):
            expect(page.get_by_label(name, exact=True).locator(".curve")).to_have_count(curves)
        expect(page.locator(".confusion .cell")).to_have_count(100)
        classes = page.locator(".card", has_text="classes of digit")
        expect(classes.locator("tbody tr")).to_have_count(10)
        expect(classes).to_contain_text("Always answering")
        expect(page.locator(".drawing")).to_contain_text("logits")
        expect(page.locator(".settings")).to_contain_text("train.optimizer.lr")

        loss = page.locator(".card", has=page.get_by_label("loss", exact=True))
        loss.locator(".chart").hover(position={"x": 1, "y": 50})
        expect(loss.locator(".legend")).to_contain_text(f"{records(run)[0]['loss']:#.4g}")
        before = loss.locator(".curve").first.get_attribute("points")
        loss.get_by_role("button").click()
        assert loss.locator(".curve").first.get_attribute("points") != before


def test_a_regression_has_predicted_against_actual(
    browser: Browser, scheme: str, runs: Path
) -> None:
    run = runs / "sunspots"
    assessment = json.loads((run / "outcome.json").read_text())["assessment"]
    points = assessment["heads"][0]["points"]
    error = sum(abs(actual - predicted) for actual, predicted in points) / len(points)
    kept = json.loads((run / "outcome.json").read_text())["best_epoch"] - 1
    assert error == pytest.approx(records(run)[kept]["val_mae"], rel=1e-4)
    with opened(browser, run / "report.html", scheme) as page:
        expect(page.locator(".point")).to_have_count(len(points))


def test_two_classes_have_baselines_and_plots_of_their_probabilities(
    browser: Browser, scheme: str, tmp_path: Path
) -> None:
    rows = [
        f"{row % 50},{'lost' if row * 7 % 61 < row % 50 - 20 else 'kept'}" for row in range(600)
    ]
    run = trained_on_table(tmp_path, ["age,fate", *rows], "fate", "train.threshold=0.3")
    figures = json.loads(dagweft("eval", run, "--json"))
    with opened(browser, run / "report.html", scheme) as page:
        expect(page.locator(".tiles")).to_contain_text(
            f"{figures['baseline']['accuracy']:.4f} for the baseline"
        )
        table = page.locator(".card", has_text="figures of fate")
        expect(table.locator("tr", has_text="pr_auc").locator("td")).to_have_text(
            [f"{figures['pr_auc']:#.4g}", f"{figures['baseline']['pr_auc']:#.4g}"]
        )
        expect(table).to_contain_text("lost is chosen above a probability of 0.3")
        expect(page.locator(".confusion")).to_contain_text("actual fate")
        curve = page.get_by_label("precision against recall")
        expect(curve).to_contain_text("recall of lost")
        expect(curve.locator("circle")).to_contain_text(f"recall {figures['recall']:#.4g}")
        bins = page.get_by_label("reliability").locator("circle")
        expect(bins).to_have_count(len(figures["reliability"]))


def test_a_regression_shows_its_intervals_under_the_name_of_its_column(
    browser: Browser, scheme: str, tmp_path: Path
) -> None:
    rows = [f"{row},{row * (8 + row * 7 % 5) + 0.5}" for row in range(1, 400)]
    run = trained_on_table(tmp_path, ["area,price", *rows], "price")
    with opened(browser, run / "report.html", scheme) as page:
        chart = page.get_by_label("predicted against actual")
        expect(chart).to_contain_text("actual price")
        expect(chart.locator(".band")).to_have_count(1)
        expect(page.locator(".card", has_text="figures of price")).to_contain_text("80% intervals")


def test_runs_are_compared(browser: Browser, scheme: str, runs: Path) -> None:
    dagweft("report", runs / "digits", runs / "slow", "-o", runs / "both.html")
    with opened(browser, runs / "both.html", scheme) as page:
        expect(page.locator(".runs tbody th")).to_have_text(["digits", "slow"])
        expect(page.get_by_label("loss", exact=True).locator(".curve")).to_have_count(4)
        differing = page.locator("section", has_text="Settings that differ")
        expect(differing.locator("tbody th")).to_have_text(["train.optimizer.lr"])
        expect(page.locator(".drawing")).to_have_count(1)
        expect(page.locator("h3", has_text="slow: figures of")).to_have_count(1)


def test_names_stay_text(browser: Browser, tmp_path: Path) -> None:
    quoted = '"' + HOSTILE.replace('"', '""') + '"'
    rows = [f"{row},{quoted if row % 2 else 'plain'}" for row in range(40)]
    (tmp_path / "table.csv").write_text("\n".join(["x,label", *rows]))
    model = tmp_path / "model.json"
    dagweft("init", tmp_path / "table.csv", "--target", "label", "-o", model)
    named = {**json.loads(model.read_text()), "name": HOSTILE, "description": HOSTILE}
    model.write_text(json.dumps(named))
    run = train(model, tmp_path / "<b>&amp;", "--set", "train.epochs=1")
    with opened(browser, run / "report.html", "light") as page:
        expect(page).to_have_title(run.name)
        expect(page.locator("main > header")).to_contain_text(HOSTILE)
        assert HOSTILE in page.locator(".confusion").text_content()


def test_the_report_is_there_while_the_run_trains(browser: Browser, tmp_path: Path) -> None:
    run = tmp_path / "live"
    words = ["train", str(example("digits")), "--out", str(run), "--threads", "1"]
    words += ["--set", "train.epochs=1000000"]
    with subprocess.Popen([ROOT / "build/bin/dagweft", *words], stderr=subprocess.DEVNULL) as job:
        try:
            while not (run / "report.html").exists():
                assert job.poll() is None
                time.sleep(0.1)
        finally:
            job.kill()
    with opened(browser, run / "report.html", "light") as page:
        expect(page.locator(".state")).to_have_text("training")
        expect(page.locator(".drawing")).to_contain_text("logits")


def test_tensorboard_reads_every_figure_once_after_a_resume(tmp_path: Path) -> None:
    run = train(example("sunspots"), tmp_path / "run", "--set", "train.max_steps=15")
    train(example("sunspots"), run, "--resume")
    reader = EventAccumulator(str(run)).Reload()
    epochs = records(run)
    assert set(reader.Tags()["scalars"]) == set(epochs[0]) - {"step"}
    for tag in reader.Tags()["scalars"]:
        scalars = reader.Scalars(tag)
        assert [scalar.step for scalar in scalars] == [epoch["step"] for epoch in epochs]
        assert [scalar.value for scalar in scalars] == pytest.approx([e[tag] for e in epochs])


def test_a_watching_tensorboard_shows_only_the_run_that_overwrote(tmp_path: Path) -> None:
    run = train(example("sunspots"), tmp_path / "run", "--set", "train.epochs=5")
    watcher = EventMultiplexer({"run": str(run)}).Reload()
    train(example("sunspots"), run, "--overwrite", "--set", "train.epochs=2")
    steps = [event.step for event in watcher.Reload().Tensors("run", "loss")]
    assert steps == [epoch["step"] for epoch in records(run)]
