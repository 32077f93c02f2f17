"""Calls the dagweft program, for the checks beside this file."""

import subprocess
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file

ROOT = Path(__file__).resolve().parents[2]
Arrays = dict[str, np.ndarray]


class Refusal(Exception):
    """dagweft ended with exit code 1, and this message."""


def call(*arguments: str | Path) -> subprocess.CompletedProcess[str]:
    """Any end but success or a refusal is a RuntimeError."""
    command = [ROOT / "build/bin/dagweft", *arguments]
    result = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if result.returncode == 1:
        raise Refusal(result.stderr)
    if result.returncode != 0:
        raise RuntimeError(f"exit code {result.returncode}: {result.stderr}")
    return result


def dagweft(*arguments: str | Path) -> str:
    """Returns standard output."""
    return call(*arguments).stdout


def run(folder: Path, feed: Arrays) -> Arrays:
    """The outputs of the run in that folder."""
    fed, results = folder / "feed.safetensors", folder / "results.safetensors"
    save_file({name: np.array(array, order="C") for name, array in feed.items()}, fed)
    dagweft("run", folder, "--feed", fed, "-o", results, "--threads", "1")
    return load_file(results)
