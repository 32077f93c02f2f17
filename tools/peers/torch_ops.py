"""Each op of a model file as the PyTorch module or function that it is named after.

Attributes are passed on by name and none is filled in, so the defaults are PyTorch's own.
"""

import operator
import re
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
import torch_losses
import torch_positions
import torch_sound
import torch_tables
from model_file import Json
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import rnn


class Function(nn.Module):
    def __init__(self, function: Callable[..., Any], **attributes: Any) -> None:
        super().__init__()
        self.function = partial(function, **attributes)

    def forward(self, *inputs: Any) -> Any:
        return self.function(*inputs)


class Attention(nn.MultiheadAttention):
    def __init__(self, inputs: list[Tensor], is_causal: bool = False, **attributes: Any) -> None:
        query, key, value = self.sources(*inputs)
        super().__init__(
            query.shape[-1],
            kdim=key.shape[-1],
            vdim=value.shape[-1],
            batch_first=True,
            **attributes,
        )
        self.is_causal = is_causal

    @staticmethod
    def sources(*inputs: Tensor) -> tuple[Tensor, ...]:
        return (*inputs, inputs[-1], inputs[-1])[:3]

    def forward(self, *inputs: Tensor) -> Tensor:
        query, key, value = self.sources(*inputs)
        padding, pairs, only_causal = attention_masks(inputs, self.is_causal)
        return super().forward(
            query, key, value, padding, need_weights=False, attn_mask=pairs, is_causal=only_causal
        )[0]


class GroupedAttention(torch_positions.GroupedAttention):
    def __init__(self, inputs: list[Tensor], is_causal: bool = False, **attributes: Any) -> None:
        super().__init__([x.shape[-1] for x in Attention.sources(*inputs)], **attributes)
        self.is_causal = is_causal

    def forward(self, *inputs: Tensor) -> Tensor:
        padding, pairs, only_causal = attention_masks(inputs, self.is_causal)
        sources = Attention.sources(*inputs)
        if padding is None:
            return self.attend(sources, None if only_causal else pairs, only_causal)
        return self.attend(sources, padding[:, None, None] + (0 if pairs is None else pairs), False)


def attention_masks(
    inputs: tuple[Tensor, ...], is_causal: bool
) -> tuple[Tensor | None, Tensor | None, bool]:
    """The mask of the keys' padding, that of the pairs, and whether that one is just causal."""
    query, key, _ = Attention.sources(*inputs)
    masks = [additive(mask, query.dtype) for mask in inputs[3:]]
    padding = masks.pop(0) if masks and masks[0].shape == key.shape[:2] else None
    only_causal = is_causal and not masks
    if is_causal:
        masks.append(query.new_full((query.shape[1], key.shape[1]), -torch.inf).triu(1))
    return padding, sum(masks[1:], masks[0]) if masks else None, only_causal


def additive(mask: Tensor, dtype: torch.dtype) -> Tensor:
    return torch.where(mask, -torch.inf, 0).to(dtype) if mask.dtype == torch.bool else mask


class Recurrent(nn.RNNBase):
    """Takes the states, and then perhaps lengths, which make a packed sequence."""

    def forward(self, x: Tensor, *more: Tensor) -> tuple[Tensor, ...]:
        states = [one for one in more if one.is_floating_point()]
        is_lstm = isinstance(self, nn.LSTM)
        if is_lstm and len(states) == 1:
            states.append(x.new_zeros(*states[0].shape[:2], self.hidden_size))
        start = None if not states else tuple(states) if is_lstm else states[0]
        if more and not more[-1].is_floating_point():
            if start is not None:  # With a packed sequence, the LSTM checks no state's shape.
                self.check_forward_args(x, start, None)
            lengths = more[-1].clamp(min=1)  # The example that a module is sized by holds zeros.
            packed = rnn.pack_padded_sequence(x, lengths, batch_first=True, enforce_sorted=False)
            output, last = super().forward(packed, start)
            output, _ = rnn.pad_packed_sequence(output, batch_first=True, total_length=x.shape[1])
        else:
            output, last = super().forward(x, start)
        return (output, *last) if is_lstm else (output, last)


class Rnn(Recurrent, nn.RNN):
    pass


class Gru(Recurrent, nn.GRU):
    pass


class Lstm(Recurrent, nn.LSTM):
    pass


class DotProductAttention(Function):
    def forward(self, *inputs: Tensor) -> Tensor:
        return self.function(*inputs, **({} if self.training else {"dropout_p": 0.0}))


class GaussianNoise(nn.Module):
    def __init__(self, std: float = 1.0) -> None:
        super().__init__()
        self.std = std

    def forward(self, x: Tensor, scale: Tensor | float = 1.0) -> Tensor:
        return x + self.training * self.std * scale * torch.randn_like(x)


class DropPath(nn.Module):
    """timm's layer, from PyTorch's dropout of one number for each sample."""

    def __init__(self, drop_prob: float = 0.0, scale_by_keep: bool = True) -> None:
        super().__init__()
        self.drop_prob, self.scale_by_keep = drop_prob, scale_by_keep

    def forward(self, x: Tensor) -> Tensor:
        if not self.training or self.drop_prob == 0:
            return x
        factors = functional.dropout(x.new_ones(len(x), *[1] * (x.dim() - 1)), self.drop_prob)
        return x * (factors if self.scale_by_keep else factors > 0)


def by_sample(weight: Tensor, losses: Tensor) -> Tensor:
    """Lets a weight for each sample, [batch], broadcast along the other axes."""
    if weight.shape == losses.shape[:1]:
        weight = weight.reshape(-1, *[1] * (losses.dim() - 1))
    return weight.expand_as(losses)


def class_loss(
    loss: Callable[..., Tensor],
    scores: Tensor,
    target: Tensor,
    sample_weight: Tensor | None = None,
    dim: int = -1,
    **attributes: Any,
) -> Tensor:
    scores = scores.movedim(dim, -1)
    rows = scores.shape[:-1]
    scores = scores.reshape(-1, scores.shape[-1])
    soft = target.is_floating_point()
    target = target.movedim(dim, -1).reshape(scores.shape) if soft else target.reshape(-1)
    if "weight" in attributes:
        attributes["weight"] = scores.new_tensor(attributes["weight"])
    reduction = attributes.pop("reduction", "mean")
    if sample_weight is None and reduction != "none":
        return loss(scores, target, reduction=reduction, **attributes)

    losses = loss(scores, target, reduction="none", **attributes).reshape(rows)
    if sample_weight is None:
        return losses
    shares = by_sample(sample_weight, losses)
    losses = losses * shares
    if reduction != "mean":
        return losses.sum() if reduction == "sum" else losses
    if not soft:
        # What a row counts for is its loss when every log-probability is -1.
        attributes.pop("label_smoothing", None)
        counts = functional.nll_loss(
            -torch.ones_like(scores), target, reduction="none", **attributes
        )
        shares = shares * counts.reshape(rows)
    return losses.sum() / shares.sum()


def element_loss(
    loss: Callable[..., Tensor],
    x: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    **attributes: Any,
) -> Tensor:
    if "pos_weight" in attributes:
        attributes["pos_weight"] = x.new_tensor(attributes["pos_weight"])
    if weight is not None:
        attributes["weight"] = by_sample(weight, x)
        if loss.__name__.startswith("binary"):  # These two refuse a weight that needs a gradient.
            weight, reduction = attributes.pop("weight"), attributes.pop("reduction", "mean")
            losses = element_loss(loss, x, target, reduction="none", **attributes) * weight
            return losses if reduction == "none" else getattr(losses, reduction)()
    return loss(x, target.reshape(x.shape).to(x.dtype), **attributes)


def reduction_in_float(reduce: Callable[..., Tensor], x: Tensor, **attributes: Any) -> Tensor:
    return reduce(x if x.is_floating_point() else x.float(), **attributes)


def take_slice(
    x: Tensor, dim: int = 0, start: int = 0, end: int | None = None, step: int = 1
) -> Tensor:
    return torch.ops.aten.slice(x, dim, start, end, step)


def given_convolution(
    x: Tensor, weight: Tensor, *bias: Tensor, transposed: bool = False, **attributes: Any
) -> Tensor:
    name = f"conv{'_transpose' if transposed else ''}{weight.dim() - 2}d"
    return getattr(functional, name)(x, weight, *bias, **attributes)


def scatter_add(x: Tensor, index: Tensor, src: Tensor, dim: int) -> Tensor:
    """PyTorch has no gradient for a `src` that is larger than the index."""
    used = src if src.shape == index.shape else src[tuple(map(slice, index.shape))]
    return torch.scatter_add(x, dim, index, used)


def unfold(x: Tensor, **attributes: Any) -> Tensor:
    return (functional.unfold if "kernel_size" in attributes else Tensor.unfold)(x, **attributes)


def normalize(x: Tensor, p: float | str = 2.0, **attributes: Any) -> Tensor:
    return functional.normalize(x, float(p), **attributes)


def extremum(choose: Callable[..., Tensor], a: Tensor | float, b: Tensor | float) -> Tensor:
    return choose(torch.as_tensor(a), torch.as_tensor(b))


def dtype_of(name: str) -> torch.dtype:
    return {"float32": torch.get_default_dtype(), "int32": torch.int64, "bool": torch.bool}[name]


# fmt: off
MODULES = {
    "relu": nn.ReLU, "relu6": nn.ReLU6, "gelu": nn.GELU, "silu": nn.SiLU, "elu": nn.ELU,
    "leaky_relu": nn.LeakyReLU, "prelu": nn.PReLU, "mish": nn.Mish, "softplus": nn.Softplus,
    "hardswish": nn.Hardswish, "hardsigmoid": nn.Hardsigmoid, "identity": nn.Identity,
    "flatten": nn.Flatten, "embedding": nn.Embedding, "gaussian_noise": GaussianNoise,
    "glu": nn.GLU, "drop_path": DropPath,
}
# fmt: on

FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: getattr(operator, name) for name in ("add", "sub", "mul", "pow")},
    **{name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")},
    **{name: partial(extremum, getattr(torch, name)) for name in ("maximum", "minimum")},
    **{
        name: partial(reduction_in_float, getattr(torch, name))
        for name in ("sum", "mean", "amax", "amin")
    },
    **{
        name: partial(class_loss, getattr(functional, name))
        for name in ("cross_entropy", "nll_loss")
    },
    **{
        name: getattr(torch_sound, name)
        for name in ("spectrogram", "mel_spectrogram", "amplitude_to_db")
    },
    "ensemble_mean": torch_tables.ensemble_mean,
    "poisson_deviance": torch_tables.poisson_deviance,
    **{
        name: getattr(torch_losses, name)
        for name in ("quantile_loss", "ctc_loss", "ctc_greedy_decode")
    },
    **{name: getattr(torch_positions, name) for name in ("rotary_embedding", "rotate_pairs")},
    **{
        name: getattr(functional, name)
        for name in ("poisson_nll_loss", "gaussian_nll_loss", "triplet_margin_loss")
    },
    "div": operator.truediv,
    "cast": lambda x, dtype: x.to(dtype_of(dtype)),
    "concat": lambda *parts, **attributes: torch.cat(parts, **attributes),
    "stack": lambda *parts, **attributes: torch.stack(parts, **attributes),
    "expand": lambda x, size: x.expand(size),
    "gather": lambda x, index, dim: torch.gather(x, dim, index),
    "slice": take_slice,
    "pad": functional.pad,
    "arange": lambda end, start=0, step=1: torch.arange(start, end, step),
    "full": lambda dtype="float32", **attributes: torch.full(dtype=dtype_of(dtype), **attributes),
    "index_select": lambda x, index, dim: torch.index_select(x, dim, index),
    "scatter_add": scatter_add,
    "index_add": lambda x, index, source, dim, **more: x.index_add(dim, index, source, **more),
    "einsum": lambda *operands, equation: torch.einsum(equation, *operands),
    "sort": lambda x, **attributes: tuple(torch.sort(x, **attributes)),
    "topk": lambda x, **attributes: tuple(torch.topk(x, **attributes)),
    "one_hot": functional.one_hot,
    "unfold": unfold,
    "normalize": normalize,
    "convolution": given_convolution,
    "local_response_norm": functional.local_response_norm,
    "interpolate": functional.interpolate,
}


def layer_with_weights(op: str, attributes: Json, inputs: list[Tensor]) -> nn.Module | None:
    """The modules that must be told the sizes that a model file leaves out."""
    shape = inputs[0].shape
    rank = f"{max(len(shape) - 2, 1)}d"
    match op:
        case "linear":
            return nn.Linear(shape[-1], **attributes)
        case "batch_norm" | "instance_norm":
            return getattr(nn, class_name(op) + rank)(shape[1], **attributes)
        case "gate":
            return torch_tables.Gate(shape[1])
        case "quantile_bins":
            return torch_tables.QuantileBins(shape[1], **attributes)
        case "group_norm":
            return nn.GroupNorm(num_channels=shape[1], **attributes)
        case "layer_norm" | "rms_norm":
            module = nn.LayerNorm if op == "layer_norm" else nn.RMSNorm
            return module(**({"normalized_shape": shape[-1]} | attributes))
        case "rnn" | "gru" | "lstm":
            module = {"rnn": Rnn, "gru": Gru, "lstm": Lstm}[op]
            return module(shape[-1], batch_first=True, **attributes)
        case "multihead_attention":
            is_grouped = "num_key_value_heads" in attributes
            return (GroupedAttention if is_grouped else Attention)(inputs, **attributes)
    return getattr(nn, class_name(op))(shape[1], **attributes) if op.startswith("conv") else None


def class_name(op: str) -> str:
    return "".join(word.capitalize() for word in op.split("_"))


def make_module(op: str, attributes: Json, inputs: list[Any]) -> nn.Module:
    """`inputs` are examples, for their shapes."""
    if op in FUNCTIONS:
        return Function(FUNCTIONS[op], **attributes)
    if op in MODULES:
        return MODULES[op](**attributes)
    if re.search("pool|dropout", op):
        return getattr(nn, class_name(op))(**attributes)
    if re.search("_loss|entropy|kl_div", op):
        return Function(partial(element_loss, getattr(functional, op)), **attributes)
    if op == "scaled_dot_product_attention":
        return DotProductAttention(functional.scaled_dot_product_attention, **attributes)
    module = layer_with_weights(op, attributes, inputs)
    return Function(getattr(torch, op), **attributes) if module is None else module
