"""Races dagweft's training step against its peers, after showing that they compute the same."""

import argparse
import json
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from pathlib import Path

import torch
from agreement import ROOT, Disagreement, dagweft, dagweft_pass, largest_difference, save
from contenders import Machine, Peer, jax_peers, mlpack_peers, pytorch_peers
from dense import Dense
from model_file import Model, self_contained, without_dropout
from safetensors.torch import load_file
from torch_model import Network, Tensors, random_feed

FAMILIES = ["pytorch", "jax", "mlpack"]
LOSS_TOLERANCE = 1e-4
# Among millions of activations, rounding puts a few on the other side of a relu or a maximum.
GRADIENT_TOLERANCE = 1e-2
# Idle threads spin for a while, and must not be left to slow the next contender.
SETTLING_SECONDS = 0.25


@dataclass
class Result:
    model: str
    step_ms: float
    compile_ms: float
    peak_mb: float
    share_of_peak: float
    peer_ms: dict[str, float]
    pytorch_mb: float | None
    """The least of its modes."""

    def fastest_peer(self) -> str:
        return min(self.peer_ms, key=self.peer_ms.__getitem__)

    def ratio(self) -> float:
        return self.peer_ms[self.fastest_peer()] / self.step_ms


def note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def require_same_step(ours: Tensors, theirs: Tensors, loss: str) -> str:
    """Compares the loss, and all the gradients as one vector."""
    loss_error = largest_difference({loss: ours[loss]}, {loss: theirs[loss]}, LOSS_TOLERANCE, 1e-3)
    names = [name for name in ours if name.startswith("grad.")]
    given, wanted = (torch.cat([side[name].flatten() for name in names]) for side in (ours, theirs))
    error = float((given - wanted).norm() / wanted.norm())
    if not error <= GRADIENT_TOLERANCE:
        raise Disagreement(f"the gradients differ by {error:.2g} of their norm")
    return f"loss within {loss_error:.0e}, gradients within {error:.0e}"


class Race:
    def __init__(
        self,
        path: Path,
        folder: Path,
        machine: Machine,
        options: argparse.Namespace,
        given: Tensors | None = None,
    ) -> None:
        """`given` stands in for inputs that random values would not suit."""
        self.path, self.folder, self.machine, self.options = path, folder, machine, options
        self.model = Model(path)
        torch.manual_seed(0)
        self.feed = random_feed(self.model) | (given or {})
        self.weights = Network(self.model, self.feed).state()
        source = self_contained(path)
        (folder / "model.json").write_text(json.dumps(source))
        (folder / "checked.json").write_text(json.dumps(without_dropout(source)))
        files = (
            save(self.weights, folder / "weights.safetensors"),
            save(self.feed, folder / "feed.safetensors"),
        )
        self.ours = dagweft_pass(folder / "checked.json", *files, True, machine.threads)

    def peers(self) -> Iterator[tuple[Peer, Tensors]]:
        """Each with its loss and gradients."""
        if "pytorch" in self.options.peers:
            for peer in pytorch_peers(
                self.machine, self.model, self.folder, not self.options.no_compile
            ):
                yield peer, load_file(self.folder / "peer.safetensors")
        if self.machine.precision == "f32" and (dense := Dense.of(self.model)):
            arguments = dense.write_task(self.folder, self.feed, self.weights)
            for family, start in (("jax", jax_peers), ("mlpack", mlpack_peers)):
                for peer in start(self.machine, arguments) if family in self.options.peers else []:
                    yield peer, dense.read_results(self.folder, self.weights)

    def our_turn(self) -> dict[str, float]:
        time.sleep(SETTLING_SECONDS)
        settings = ["--threads", self.machine.threads, "--seconds", self.options.seconds]
        if self.machine.precision != "f32":
            settings += ["--set", f"train.precision={self.machine.precision}"]
        return json.loads(dagweft("bench", self.path, "--json", *settings))

    def run(self, peak_gflops: float) -> Result | None:
        """None if no chosen peer can run the model."""
        with ExitStack() as stack:
            peers = []
            for peer, theirs in self.peers():
                stack.callback(peer.close)
                peers.append(peer)
                agreement = require_same_step(self.ours, theirs, self.model.loss)
                note(f"{self.path.stem}: {peer.name}: {agreement}")
            if not peers:
                return None
            turns = []
            for _ in range(self.options.rounds):
                turns.append(self.our_turn())
                for peer in peers:
                    time.sleep(SETTLING_SECONDS)
                    peer.take_turn(self.options.seconds)
            step_ms, compile_ms, peak_mb, gflops = (
                statistics.median(turn[key] for turn in turns)
                for key in ("step_ms", "compile_ms", "peak_rss_mb", "gflops")
            )
            times = {peer.name: peer.step_ms() for peer in peers}
            note(
                f"{self.path.stem}: dagweft {step_ms:.3g} ms, "
                + ", ".join(f"{name} {ms:.3g}" for name, ms in times.items())
            )
            pytorch_mb = min(
                (peer.peak_mb() for peer in peers if peer.family == "pytorch"), default=None
            )
            return Result(
                self.path.stem,
                step_ms,
                compile_ms,
                peak_mb,
                gflops / peak_gflops,
                times,
                pytorch_mb,
            )


def table(results: list[Result]) -> str:
    heads = "Model|ms|Fastest peer|Its ms|Ratio|Of peak|Compile ms|MiB|PyTorch's MiB|Memory ratio"
    rows = [heads.split("|")]
    shares = []
    for r in results:
        memory = ["", ""]
        if r.pytorch_mb:
            shares.append(r.peak_mb / r.pytorch_mb)
            memory = [f"{r.pytorch_mb:.0f}", f"{shares[-1]:.2f}"]
        peer = r.fastest_peer()
        speed = [
            f"{r.step_ms:.3g}",
            peer,
            f"{r.peer_ms[peer]:.3g}",
            f"{r.ratio():.2f}",
            f"{r.share_of_peak:.0%}",
        ]
        rows.append([r.model, *speed, f"{r.compile_ms:.0f}", f"{r.peak_mb:.0f}", *memory])
    ratio = statistics.geometric_mean(r.ratio() for r in results)
    share = f"{statistics.geometric_mean(shares):.2f}" if shares else ""
    rows.append(["geometric mean", "", "", "", f"{ratio:.2f}", "", "", "", "", share])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    return "\n".join("| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in rows)


def variant(path: Path, folder: Path, options: argparse.Namespace) -> Path:
    """The model as `--sparse` and `--optimizer` change it."""
    if not options.sparse and not options.optimizer:
        return path
    text = json.dumps(self_contained(path))
    if options.sparse:
        text = text.replace('"op": "embedding"', '"op": "embedding", "sparse": true')
    model = json.loads(text)
    if options.optimizer:
        model["train"]["optimizer"] = options.optimizer
    changed = folder / "variant" / path.name
    changed.parent.mkdir()
    changed.write_text(json.dumps(model))
    return changed


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    add = parser.add_argument
    add(
        "models",
        nargs="*",
        type=Path,
        default=[ROOT / "bench/workloads"],
        help="model files, or folders of them",
    )
    add(
        "--peers",
        type=lambda text: text.split(","),
        default=FAMILIES,
        help="of " + ",".join(FAMILIES),
    )
    add("--no-compile", action="store_true", help="skip torch.compile, for a quick look")
    add("--threads", type=int, default=len(os.sched_getaffinity(0)), help="for every side")
    add("--avx2", action="store_true", help="hold every side to AVX2")
    add("--precision", choices=["f32", "bf16"], default="f32", help="bf16 races PyTorch's autocast")
    add("--sparse", action="store_true", help="make every embedding sparse")
    add("--optimizer", metavar="TYPE", help="in place of the model's, with its defaults")
    add("--rounds", type=int, default=3, help="the turns that each side takes")
    add("--seconds", type=float, default=1.0, help="the length of a turn")
    add("--json", type=Path, metavar="FILE", help="also write all figures there")
    options = parser.parse_args()
    if unknown := set(options.peers) - set(FAMILIES):
        parser.error(f"there is no peer {unknown.pop()}; choose from {', '.join(FAMILIES)}")
    if min(options.threads, options.rounds, options.seconds) <= 0:
        parser.error("--threads, --rounds and --seconds must be above 0")
    return options


def main() -> int:
    options = parse_options()
    machine = Machine(options.threads, options.avx2, options.precision)
    machine.confine()
    peak = machine.peak_gflops()
    results, status = [], 0
    for given in options.models:
        for path in sorted(given.glob("*.json")) if given.is_dir() else [given]:
            try:
                dagweft("check", path)
                with tempfile.TemporaryDirectory() as folder:
                    model = variant(path, Path(folder), options)
                    results.append(Race(model, Path(folder), machine, options).run(peak))
            except (Disagreement, RuntimeError) as fault:
                note(f"{path}: not raced: {fault}")
                status = 1
    raced = [result for result in results if result]
    if not raced:
        note("nothing was raced")
        return 1
    terms = f"{machine.precision} on {machine.threads} threads{', AVX2' * machine.avx2}"
    print(f"{terms}; the peak in f32 is {peak:.0f} GFLOP/s\n")
    print(table(raced))
    if options.json:
        figures = {"peak_gflops": peak, **asdict(machine), "results": [*map(asdict, raced)]}
        options.json.write_text(json.dumps(figures, indent=2) + "\n")
    return status


if __name__ == "__main__":
    sys.exit(main())
