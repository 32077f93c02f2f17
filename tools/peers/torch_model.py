"""Builds the PyTorch network that a model file describes."""

import operator
from typing import Any

import torch
import torch_draws
from model_file import Json, Link, Model, Operand, Step, typed
from torch import Tensor, fx, nn
from torch.utils._pytree import tree_map
from torch_backward import OwnGradient
from torch_ops import dtype_of, make_module
from torch_optimizers import Optimizers

Tensors = dict[str, Tensor]

DEFAULT_BATCH = 32
# Of a named dimension other than the batch, as in `dagweft bench`.
DEFAULT_LENGTH = 64


class Declared(nn.Module):
    """One of a model's `parameters` or `constants`."""

    def __init__(self, step: Step) -> None:
        super().__init__()
        settings = step.attributes
        if step.op == "parameter":
            self.value = nn.Parameter(torch.empty(settings["shape"]))
            initialize(self.value, settings.get("init", {"type": "normal", "std": 0.02}))
            return
        if "value" in settings:
            values = torch.tensor(numbers(settings["value"]))
        else:  # The weights file holds it.
            values = torch.rand(settings["shape"])
        values = values.to(
            dtype_of(settings.get("dtype", "bool" if values.dtype == torch.bool else "float32"))
        )
        shape = settings.get("shape", values.shape)
        values = values.reshape(shape) if values.dim() else values.expand(shape).clone()
        self.register_buffer("value", values, persistent="value" not in settings)

    def forward(self) -> Tensor:
        return self.value


def numbers(written: Any) -> Any:
    """JSON has no infinity, so a model file writes it as text."""
    if isinstance(written, list):
        return [numbers(item) for item in written]
    return float(written) if isinstance(written, str) else written


def initialize(tensor: Tensor, init: Json | str) -> None:
    arguments = {"val" if key == "value" else key: value for key, value in typed(init).items()}
    getattr(nn.init, arguments.pop("type") + "_")(tensor, **arguments)


def stand_in(tensor: Tensor) -> Tensor:
    """Zeros of the same shape that take no memory, so building does not raise the peak."""
    return tensor.new_zeros(()).expand(tensor.shape)


class Network:
    """`module` takes the inputs in the model's order, and gives its outputs and loss by name.

    It is straight-line code that drops each value after its last use, as one written by hand does.
    """

    def __init__(self, model: Model, feed: Tensors) -> None:
        self.model = model
        self.layers: dict[str, nn.Module] = {}
        self.first_input_shapes: dict[str, torch.Size] = {}
        self.graph = fx.Graph()
        self.examples: dict[str, Any] = dict(feed)
        self.nodes = {
            name: self.graph.placeholder(f"input_{n}") for n, name in enumerate(model.inputs)
        }
        self.sizes = {
            dim: size
            for name, settings in model.inputs.items()
            for dim, size in zip(settings["shape"], feed[name].shape, strict=True)
        }
        with torch.no_grad():
            for step in model.steps:
                self.add(step)
        self.graph.output({name: self.node(link) for name, link in model.outputs.items()})
        self.examples.clear()
        self.share_and_freeze()
        self.module = fx.GraphModule(
            {f"layer_{n}": layer for n, layer in enumerate(self.layers.values())}, self.graph
        )

    def add(self, step: Step) -> None:
        inputs = [self.example(operand) for operand in step.inputs]
        layer: nn.Module
        if step.op in ("parameter", "constant"):
            layer = Declared(step)
        elif step.op == "backward":
            layer = OwnGradient(**step.attributes)
        elif step.op in torch_draws.OPS:
            layer = self.draws(step, inputs)
        else:
            layer = make_module(step.op, self.with_sizes(step), inputs)
        if inputs and isinstance(inputs[0], Tensor):
            self.first_input_shapes[step.path] = inputs[0].shape
        self.examples[step.path] = tree_map(stand_in, layer.eval()(*inputs))
        operands = tuple(self.node(operand) for operand in step.inputs)
        self.nodes[step.path] = self.graph.call_module(f"layer_{len(self.layers)}", operands)
        self.layers[step.path] = layer

    def draws(self, step: Step, inputs: list[Any]) -> nn.Module:
        size = step.attributes.get("size")
        if size is None:
            size = list(inputs[0].shape)
            size[0] = "batch" if size[0] == self.sizes["batch"] else size[0]
        key = torch_draws.derive_key(self.model.train.get("seed", 0), *step.path.encode())
        shape = [self.sizes.get(dim, dim) for dim in size]
        return torch_draws.Draws(
            step.op, key, shape, size.index("batch") if "batch" in size else None
        )

    def with_sizes(self, step: Step) -> Json:
        if step.op == "arange":
            return {key: self.sizes.get(value, value) for key, value in step.attributes.items()}
        key = {"reshape": "shape", "expand": "size", "full": "size"}.get(step.op)
        if key is None:
            return step.attributes
        return step.attributes | {key: [self.sizes.get(dim, dim) for dim in step.attributes[key]]}

    def has_several(self, link: Link) -> bool:
        return isinstance(self.examples[link.path], tuple)

    def example(self, operand: Operand) -> Any:
        if not isinstance(operand, Link):
            return operand
        value = self.examples[operand.path]
        return value[operand.output] if self.has_several(operand) else value

    def node(self, operand: Operand) -> Any:
        if not isinstance(operand, Link):
            return operand
        node = self.nodes[operand.path]
        if not self.has_several(operand):
            return node
        return self.graph.call_function(operator.getitem, (node, operand.output))

    def share_and_freeze(self) -> None:
        for step in self.model.steps:
            self.layers[step.path].requires_grad_(not step.frozen)
        for step in self.model.steps:
            layer, owner = self.layers[step.path], self.layers[self.model.owner(step.path)]
            for name in layer.state_dict() if owner is not layer else []:
                tensor = operator.attrgetter(name)(owner)
                if step.frozen and isinstance(tensor, nn.Parameter):
                    tensor = nn.Parameter(tensor.data, requires_grad=False)
                holder, _, leaf = name.rpartition(".")
                setattr(layer.get_submodule(holder), leaf, tensor)

    def set_training(self, training: bool) -> None:
        frozen = {step.path for step in self.model.steps if step.frozen}
        for step in self.model.steps:
            still = step.op == "batch_norm" and {step.path, self.model.owner(step.path)} & frozen
            self.layers[step.path].train(training and not still and not step.eval)

    def state(self) -> Tensors:
        """Each layer's own `state_dict`, under the layer's path."""
        return {
            path if isinstance(layer, Declared) else f"{path}.{name}": tensor
            for path, layer in self.layers.items()
            if self.model.owner(path) == path
            for name, tensor in layer.state_dict(keep_vars=True).items()
        }

    def load(self, weights: Tensors) -> None:
        for name, tensor in self.state().items():
            tensor.data.copy_(weights[name])

    def gradients(self) -> Tensors:
        return {
            f"grad.{name}": torch.zeros_like(tensor)
            if tensor.grad is None
            else tensor.grad.to_dense()
            for name, tensor in self.state().items()
            if tensor.requires_grad
        }

    def optimizer(self, fused: bool = False) -> Optimizers:
        learned = [tensor for tensor in self.state().values() if tensor.requires_grad]
        return Optimizers(self.model, self.layers, learned, fused)


def random_feed(model: Model, batch: int | None = None) -> Tensors:
    """Normal floats, and integers within the range of whatever reads them."""
    sizes = {"batch": batch or model.train.get("batch_size", DEFAULT_BATCH)}
    feed = {}
    for name, settings in model.inputs.items():
        shape = [
            sizes.get(dim, DEFAULT_LENGTH) if isinstance(dim, str) else dim
            for dim in settings["shape"]
        ]
        dtype = dtype_of(settings.get("dtype", "float32"))
        feed[name] = (
            torch.randn(shape) if dtype.is_floating_point else torch.zeros(shape, dtype=dtype)
        )
    for name, count in index_counts(model, feed).items():
        feed[name] = torch.randint(count, feed[name].shape)
    return feed


def index_counts(model: Model, feed: Tensors) -> dict[str, int]:
    """For each input that is read as indices or labels, how many values it can take."""
    shapes = Network(model, feed).first_input_shapes
    counts: dict[str, int] = {}
    moves = ("reshape", "expand", "unsqueeze", "flip")
    moved_from = {step.path: step.inputs[0] for step in model.steps if step.op in moves}
    for step in model.steps:
        if step.op == "embedding":
            link, count = step.inputs[0], step.attributes["num_embeddings"]
        elif step.op == "one_hot":
            link, count = step.inputs[0], step.attributes["num_classes"]
        elif step.op in ("cross_entropy", "nll_loss", "gather", "scatter_add"):
            link, count = step.inputs[1], shapes[step.path][step.attributes.get("dim", -1)]
        else:
            continue
        while isinstance(link, Link) and link.path in moved_from:
            link = moved_from[link.path]
        if isinstance(link, Link) and model.inputs.get(link.path, {}).get("dtype") == "int32":
            counts[link.path] = min(count, counts.get(link.path, count))
    return counts
