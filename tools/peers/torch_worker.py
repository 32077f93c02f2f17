"""PyTorch in the race: `torch_worker.py FOLDER MODE THREADS PRECISION`."""

import sys
from pathlib import Path

import torch
from agreement import save, torch_pass
from model_file import Model
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional
from torch_model import Network, Tensors
from torch_ops import Attention
from worker import serve


class SelfAttention(nn.Module):
    """Faster than the module that it takes its weights from, which transposes to time first."""

    def __init__(self, layer: Attention) -> None:
        super().__init__()
        self.layer = layer

    def forward(self, x: Tensor) -> Tensor:
        layer = self.layer
        projected = functional.linear(x, layer.in_proj_weight, layer.in_proj_bias)
        query, key, value = (
            part.unflatten(-1, (layer.num_heads, -1)).transpose(1, 2)
            for part in projected.chunk(3, -1)
        )
        mixed = functional.scaled_dot_product_attention(
            query, key, value, dropout_p=layer.dropout, is_causal=layer.is_causal
        )
        return layer.out_proj(mixed.transpose(1, 2).flatten(2))


def prepare(model: Path, mode: str) -> tuple[Network, Tensors]:
    feed = load_file(model.with_name("feed.safetensors"))
    network = Network(Model(model), feed)
    network.load(load_file(model.with_name("weights.safetensors")))
    network.set_training(True)
    for node in network.graph.nodes:
        layer = getattr(network.module, node.target) if node.op == "call_module" else None
        if isinstance(layer, Attention) and len(node.args) == 1:
            setattr(network.module, node.target, SelfAttention(layer))
    if "channels_last" in mode:
        network.module.to(memory_format=torch.channels_last)
        feed = {
            name: values.contiguous(memory_format=torch.channels_last)
            if values.dim() == 4
            else values
            for name, values in feed.items()
        }
    if "compile" in mode:
        network.module = torch.compile(network.module)
    return network, feed


def main(folder: Path, mode: str, threads: int, precision: str) -> None:
    torch.set_flush_denormal(True)
    torch.set_num_threads(threads)
    network, feed = prepare(folder / "checked.json", mode)
    save(torch_pass(network, feed, gradients=True), folder / "peer.safetensors")
    if (folder / "checked.json").read_text() != (folder / "model.json").read_text():
        network, feed = prepare(folder / "model.json", mode)

    optimizer = network.optimizer(fused=True)
    module, loss = network.module, network.model.loss
    if precision == "bf16":
        module = torch.autocast("cpu", torch.bfloat16)(module)
    inputs = [feed[name] for name in network.model.inputs]

    def step() -> None:
        optimizer.zero_grad()
        module(*inputs)[loss].backward()
        optimizer.step()

    serve(step)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], int(sys.argv[3]), sys.argv[4])
