"""Races `dagweft init --horizon`, unedited, against the seasonal naive forecast on real series.

The last steps of each set are cut off before dagweft sees it. With `--cuts`, the same is done again
one horizon earlier each time, and the steps of all cuts are pooled.
"""

import argparse
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import fmean

import numpy as np
import pandas as pd
from real_series import TUNING, UNSEEN, SeriesSet

PROGRAM = Path(__file__).parent.parent / "build/bin/dagweft"


def times_in_order(column: pd.Series) -> list[object]:
    times = column.drop_duplicates()
    months = pd.to_datetime(times.astype(str), format="%Y %b", errors="coerce")
    return list(times.iloc[np.argsort(times if months.isna().any() else months)])


def seasonal_naive(data: SeriesSet, past: pd.DataFrame, future: pd.DataFrame) -> pd.Series:
    """The latest value that lies whole seasons earlier, or else the latest of all."""
    known = past.dropna(subset=data.target).sort_values("step")
    keys = ["one", *data.group]

    def latest(by: list[str]) -> pd.Series:
        values = known.groupby(by, as_index=False)[data.target].last()
        return future[by].merge(values, how="left")[data.target].set_axis(future.index)

    return latest([*keys, "phase"]).fillna(latest(keys))


def forecast(data: SeriesSet, past: pd.DataFrame, options: argparse.Namespace) -> pd.DataFrame:
    init = ["init", "past.csv", "--target", data.target, "--time", data.time, "-o", "model.json"]
    init += ["--horizon", str(data.horizon)]
    init += ["--group", ",".join(data.group)] if data.group else []
    threads = ["--threads", str(options.threads)] if options.threads else []
    train = ["train", "model.json", "--out", "run", *threads, *(f"--set={s}" for s in options.set)]
    predict = ["predict", "run", "--data", "past.csv", "-o", "forecast.csv", *threads]
    with tempfile.TemporaryDirectory() as folder:
        past.to_csv(Path(folder, "past.csv"), index=False)
        for command in init, train, predict:
            subprocess.run([PROGRAM, *command], cwd=folder, check=True, capture_output=True)
        return pd.read_csv(Path(folder, "forecast.csv"))


def join_key(column: pd.Series) -> pd.Series:
    return column.astype(float).round(6) if column.dtype.kind in "if" else column.astype(str)


def outcomes(data: SeriesSet, cut: int, options: argparse.Namespace) -> pd.DataFrame:
    """The steps that were cut off and have a value, beside both forecasts."""
    table = data.load()
    times = times_in_order(table[data.time])
    step = table[data.time].map({time: step for step, time in enumerate(times)})
    first = len(times) - (cut + 1) * data.horizon
    numbered = table.assign(step=step, phase=step % data.season, one=1)
    future = numbered[step.between(first, first + data.horizon - 1)]
    future = future.assign(naive=seasonal_naive(data, numbered[step < first], future))
    future = future.rename(columns={data.target: "actual"}).dropna(subset=["actual", "naive"])

    predicted = forecast(data, table[step < first], options)
    keys = [*data.group, data.time]
    for frame in future, predicted:
        frame[keys] = frame[keys].apply(join_key)
    names = {data.target + end: "forecast" + end for end in ("", ".lower", ".upper")}
    return future.merge(predicted.rename(columns=names), on=keys).dropna(subset="forecast")


def race(title: str, sets: list[SeriesSet], options: argparse.Namespace) -> None:
    print(f"\n| {title} | Steps | MAE | Seasonal naive | Ratio | Covered | Seconds |")
    print("|---" * 7 + "|")
    ratios, coverages = [], []
    for data in sets:
        started = time.perf_counter()
        steps = pd.concat(outcomes(data, cut, options) for cut in range(options.cuts))
        seconds = (time.perf_counter() - started) / options.cuts
        error, naive = ((steps[name] - steps.actual).abs().mean() for name in ("forecast", "naive"))
        ratios.append(error / naive)
        coverages.append(
            steps.actual.between(steps["forecast.lower"], steps["forecast.upper"]).mean()
        )
        print(
            f"| {data.package} `{data.item}` | {len(steps)} | {error:.4g} | {naive:.4g} "
            f"| {ratios[-1]:.2f} | {coverages[-1]:.0%} | {seconds:.1f} |",
            flush=True,
        )
    print(f"| Mean | | | | {fmean(ratios):.3f} | {fmean(coverages):.1%} | |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help="`tuning`, `unseen`, or the names of some sets")
    parser.add_argument("--cuts", type=int, default=3)
    parser.add_argument("--threads", type=int)
    parser.add_argument("--set", action="append", default=[], help="as for `dagweft train`")
    options = parser.parse_args()
    for title, sets in ("tuning", TUNING), ("unseen", UNSEEN):
        chosen = [data for data in sets if not options.only or {title, data.item} & {*options.only}]
        if chosen:
            race(title.capitalize(), chosen, options)


if __name__ == "__main__":
    main()
