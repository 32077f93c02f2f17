"""The PyTorch optimizers that `train.optimizer` stands for."""

from typing import Any

import torch
from model_file import Json, Link, Model, typed
from torch import Tensor, nn

KINDS = {name.lower(): getattr(torch.optim, name) for name in torch.optim.__all__}
FUSED = ("adam", "adamw", "sgd", "adagrad")
MATRIX_LAYERS = (nn.Linear, nn.modules.conv._ConvNd, nn.RNNBase, nn.MultiheadAttention)


class FlatMuon(torch.optim.Muon):
    """Takes filters as matrices too, through views of them."""

    def __init__(self, weights: list[Tensor], **settings: Any) -> None:
        self.views = [(weight, weight.data.view(len(weight), -1)) for weight in weights]
        super().__init__([view for _, view in self.views], **settings)

    def step(self, closure: None = None) -> None:
        for weight, view in self.views:
            view.grad = None if weight.grad is None else weight.grad.reshape(view.shape)
            weight.grad = None
        super().step(closure)


def hidden_matrices(model: Model, layers: dict[str, nn.Module]) -> set[Tensor]:
    """Those of the layers whose results reach another layer with a matrix."""
    feeding: set[str] = set()
    hidden: set[Tensor] = set()
    for step in reversed(model.steps):
        has_matrix = isinstance(layers[step.path], MATRIX_LAYERS)
        if has_matrix and step.path in feeding:
            hidden |= {weight for weight in layers[step.path].parameters() if weight.dim() > 1}
        if has_matrix or step.path in feeding:
            feeding |= {link.path for link in step.inputs if isinstance(link, Link)}
    return hidden


class Optimizers:
    """PyTorch needs one for the sparse tables, one for Muon's matrices, and one for the rest."""

    def __init__(
        self, model: Model, layers: dict[str, nn.Module], learned: list[Tensor], fused: bool
    ) -> None:
        self.parts: list[torch.optim.Optimizer] = []
        self.rest = learned
        settings = typed(model.train.get("optimizer", "adam"))
        kind = settings.pop("type")
        if kind == "muon":
            rate = settings.get("lr", 1e-3)
            if settings.get("adjust_lr_fn") != "match_rms_adamw":
                rate = min(rate, 1e-3)
            rate = settings.pop("adamw_lr", rate)
            self.add(FlatMuon, hidden_matrices(model, layers), settings)
            decay = settings.get("weight_decay", 0.1)
            kind, settings = "adamw", {"lr": rate, "weight_decay": decay}

        embeddings = [layer for layer in layers.values() if isinstance(layer, nn.Embedding)]
        tables: set[Tensor] = {layer.weight for layer in embeddings if layer.sparse}
        if kind in ("adam", "adamw"):
            kept = {key: value for key, value in settings.items() if key != "weight_decay"}
            self.add(torch.optim.SparseAdam, tables, kept)
        else:
            self.add(KINDS[kind], tables, settings)
        speed = {"fused": True} if fused and kind in FUSED else {}
        self.add(KINDS[kind], set(self.rest), settings | speed)

    def add(self, kind: Any, wanted: set[Tensor], settings: Json) -> None:
        if taken := [weight for weight in self.rest if weight in wanted]:
            self.parts.append(kind(taken, **settings))
        self.rest = [weight for weight in self.rest if weight not in wanted]

    def zero_grad(self) -> None:
        for part in self.parts:
            part.zero_grad()

    def step(self) -> None:
        for part in self.parts:
            part.step()
