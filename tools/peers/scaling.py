"""Times a step on ranks of one thread, against one process on the same cores and PyTorch DDP."""

import argparse
import json
import statistics
import subprocess
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from agreement import DAGWEFT, ROOT, save
from contenders import HERE, Machine, Peer, python_of
from model_file import Model, self_contained
from race import SETTLING_SECONDS
from torch_model import Network, random_feed


def write_task(path: Path, folder: Path) -> None:
    model = Model(path)
    feed = random_feed(model)
    (folder / "model.json").write_text(json.dumps(self_contained(path)))
    save(Network(model, feed).state(), folder / "weights.safetensors")
    save(feed, folder / "feed.safetensors")


def step_ms(launcher: list[object], path: Path, threads: int, seconds: float) -> float:
    command = [*launcher, DAGWEFT, "bench", path, "--json", "--threads", threads]
    output = subprocess.check_output([*map(str, command), "--seconds", str(seconds)])
    return json.loads(output)["step_ms"]


def measure(options: argparse.Namespace, folder: Path) -> dict[str, float]:
    machine = Machine(options.ranks, avx2=False, precision="f32")
    machine.confine()
    write_task(options.model, folder)
    mpirun = [ROOT / ".env/build/bin/mpirun", "--allow-run-as-root", "-n", options.ranks]
    ours = {"dagweft, one process": ([], options.ranks), "dagweft, ranks": (mpirun, 1)}
    times: dict[str, list[float]] = {name: [] for name in ours}
    with ExitStack() as stack:
        peers = []
        for mode in options.modes.split(","):
            command = [python_of("pytorch"), HERE / "ddp_worker.py", folder, mode, options.ranks]
            peers.append(Peer("PyTorch DDP,", mode, command, machine.peer_settings(openmp=1)))
            stack.callback(peers[-1].close)
        for _ in range(options.rounds):
            for name, (launcher, threads) in ours.items():
                time.sleep(SETTLING_SECONDS)
                times[name].append(step_ms(launcher, options.model, threads, options.seconds))
            for peer in peers:
                time.sleep(SETTLING_SECONDS)
                peer.take_turn(options.seconds)
    times |= {peer.name: peer.times for peer in peers}
    return {name: statistics.median(turns) for name, turns in times.items()}


def main() -> None:
    parser = argparse.ArgumentParser("./dev scaling", description=__doc__)
    parser.add_argument(
        "model", nargs="?", type=Path, default=ROOT / "bench/workloads/resnet20.json"
    )
    parser.add_argument("--ranks", type=int, default=2)
    parser.add_argument("--modes", default="eager,channels_last,compile+channels_last")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=1)
    with tempfile.TemporaryDirectory() as folder:
        results = measure(parser.parse_args(), Path(folder))
    for name, ms in results.items():
        print(f"{name:<36}{ms:8.3g} ms{results['dagweft, one process'] / ms:7.0%}")


if __name__ == "__main__":
    main()
