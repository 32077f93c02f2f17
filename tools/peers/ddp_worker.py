"""PyTorch's DistributedDataParallel, a thread a rank: `ddp_worker.py FOLDER MODE RANKS`.

Each rank normalizes by its own share of the batch, since SyncBatchNorm runs only on GPUs.
"""

import multiprocessing
import sys
from collections.abc import Callable
from pathlib import Path

import torch
from torch import distributed
from torch.nn.parallel import DistributedDataParallel
from torch_worker import prepare
from worker import serve


def join(folder: Path, mode: str, rank: int, ranks: int) -> Callable[[], None]:
    """Returns this rank's step."""
    torch.set_flush_denormal(True)
    torch.set_num_threads(1)
    meeting_place = (folder / f"{mode}.store").as_uri()
    distributed.init_process_group("gloo", meeting_place, rank=rank, world_size=ranks)
    network, feed = prepare(folder / "model.json", mode)
    optimizer = network.optimizer(fused=True)
    module = DistributedDataParallel(
        network.module, forward_sync_buffers=False, gradient_as_bucket_view=True
    )
    inputs = [feed[name].tensor_split(ranks)[rank] for name in network.model.inputs]

    def step() -> None:
        optimizer.zero_grad()
        module(*inputs)[network.model.loss].backward()
        optimizer.step()

    return step


def follow(folder: Path, mode: str, rank: int, ranks: int) -> None:
    """Each step waits for rank 0's, and that rank's end is this one's."""
    step = join(folder, mode, rank, ranks)
    while True:
        step()


def main(folder: Path, mode: str, ranks: int) -> None:
    processes = multiprocessing.get_context("spawn")
    for rank in range(1, ranks):
        processes.Process(target=follow, args=(folder, mode, rank, ranks), daemon=True).start()
    serve(join(folder, mode, 0, ranks))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], int(sys.argv[3]))
