"""Small untrained PyTorch models, each with something that an exporter merges, copies or drops."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import torch
from torch import Tensor, nn
from torch.nn import functional

ROWS = 6


class Encoder(nn.Module):
    """Its layers are deep copies, so they start equal without being tied."""

    def __init__(self) -> None:
        super().__init__()
        layer = nn.TransformerEncoderLayer(8, 2, 16, dropout=0.25, batch_first=True)
        self.encoder = nn.TransformerEncoder(layer, 2, enable_nested_tensor=False)
        self.head = nn.Linear(8, 2)

    def forward(self, x: Tensor) -> Tensor:
        return self.head(self.encoder(x).mean(1))


class Decoder(nn.Module):
    """Attention to another sequence splits its one matrix and its bias of zeros."""

    def __init__(self) -> None:
        super().__init__()
        self.attentions = nn.ModuleList(
            nn.MultiheadAttention(8, 2, batch_first=True) for _ in range(2)
        )

    def forward(self, x: Tensor) -> Tensor:
        for attention in self.attentions:
            x = x + attention(x, x.tanh(), x.sin(), need_weights=False)[0]
        return x


class Norms(nn.Module):
    """All their ones are equal, and all their zeros, whether they learn or not."""

    def __init__(self) -> None:
        super().__init__()
        self.first = nn.BatchNorm1d(4, momentum=0.3)
        self.conv = nn.Conv1d(4, 4, 1)
        nn.init.zeros_(self.conv.bias)
        self.layers = nn.Sequential(
            nn.PReLU(),
            nn.BatchNorm1d(4),
            nn.PReLU(),
            nn.BatchNorm1d(4, affine=False),
            nn.GroupNorm(2, 4),
            nn.Tanh(),
            nn.GroupNorm(2, 4),
            nn.InstanceNorm1d(4),
            nn.LayerNorm(4),
            nn.Tanh(),
            nn.LayerNorm(4, elementwise_affine=False),
            nn.LayerNorm(4, bias=False),
        )

    def forward(self, x: Tensor) -> Tensor:
        return self.layers(self.conv(self.first(x)))


class Buffers(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("mean", torch.rand(4))
        self.register_buffer("std", torch.ones(4))
        self.register_buffer("mask", torch.ones(8, 8).tril())
        self.register_buffer("inv_freq", torch.rand(4), persistent=False)
        angles = torch.arange(8.0)[:, None] * torch.tensor([1, 1, 0.1, 0.1])
        self.register_buffer("pe", (angles + torch.tensor([0, 1, 0, 1]) * math.pi / 2).sin())
        self.mixing = torch.rand(4, 4)
        self.temperature = nn.Parameter(torch.tensor(2.0))
        self.gain = nn.Parameter(torch.ones(1))
        self.gamma = nn.Parameter(torch.ones(4))
        self.fc = nn.Linear(4, 4)

    def forward(self, x: Tensor) -> Tensor:
        x = self.fc((x - self.mean) / self.std + self.pe[:3]) * self.inv_freq
        x = self.mask[:3, :3] @ x @ self.mixing
        return 2.0 * x.tanh() / self.temperature * self.gain * self.gamma


class Conv1D(nn.Module):
    """GPT-2's layer, whose weight is [in, out]."""

    def __init__(self, features: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(features, features) / 3)
        self.bias = nn.Parameter(torch.zeros(features))

    def forward(self, x: Tensor) -> Tensor:
        return torch.addmm(self.bias, x.flatten(0, 1), self.weight).view(x.shape)


class LanguageModel(nn.Module):
    def __init__(self, tokens: int, head_bias: bool) -> None:
        super().__init__()
        self.wte = nn.Embedding(tokens, 8, padding_idx=0)
        self.wpe = nn.Embedding(3, 8)
        self.blocks = nn.Sequential(nn.LayerNorm(8), Conv1D(8), nn.LayerNorm(8), Conv1D(8))
        self.lm_head = nn.Linear(8, tokens, bias=head_bias)
        self.lm_head.weight = self.wte.weight

    def forward(self, x: Tensor) -> Tensor:
        return self.lm_head(self.blocks(self.wte(x) + self.wpe(torch.arange(3))))


class Reuse(nn.Module):
    """Modules that run twice, two layers with one weight, and a decoder tied to its encoder."""

    def __init__(self) -> None:
        super().__init__()
        self.fc = nn.Linear(4, 4)
        self.mix = nn.Linear(4, 4, bias=False)
        self.norm = nn.LayerNorm(4)
        self.encoder = nn.Linear(4, 3)
        self.twin = nn.Linear(4, 4)
        self.twin.weight = self.fc.weight

    def forward(self, x: Tensor) -> Tensor:
        for _ in range(2):
            x = self.norm(self.mix(self.fc(x).tanh()))
        return functional.linear(self.encoder(self.twin(x)).tanh(), self.encoder.weight.t())


class Scale(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.gamma = nn.Parameter(torch.full((4,), 0.5))
        self.beta = nn.Parameter(torch.zeros(4))

    def forward(self, x: Tensor) -> Tensor:
        return (x * self.gamma.view(1, 1, -1) + self.beta.view(1, 1, -1)).tanh()


class Tokens(nn.Module):
    """Equal parameters that the exporter reshapes or expands."""

    def __init__(self) -> None:
        super().__init__()
        self.cls_token = nn.Parameter(torch.zeros(1, 1, 4))
        self.dist_token = nn.Parameter(torch.zeros(1, 1, 4))
        self.scales = nn.Sequential(Scale(), Scale())

    def forward(self, x: Tensor) -> Tensor:
        tokens = [token.expand(x.shape[0], -1, -1) for token in (self.cls_token, self.dist_token)]
        return self.scales(torch.cat([*tokens, x], 1))


class Parallel(nn.Module):
    """Equal layers on one input, which the optimizer computes once."""

    def __init__(self) -> None:
        super().__init__()
        self.norms = nn.ModuleList(nn.LayerNorm(4) for _ in range(2))
        self.heads = nn.ModuleList(nn.Linear(4, 4) for _ in range(2))
        self.heads[1].load_state_dict(self.heads[0].state_dict())

    def forward(self, x: Tensor) -> Tensor:
        x = self.norms[0](x).tanh() + self.norms[1](x).sin()
        return torch.cat([head(x) for head in self.heads], -1)


class Recurrent(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.start = nn.Parameter(torch.zeros(1, 1, 4))
        self.gru = nn.GRU(4, 4, batch_first=True)
        self.lstm = nn.LSTM(4, 4, 2, batch_first=True)

    def forward(self, x: Tensor) -> Tensor:
        x = self.gru(x, self.start.expand(1, x.shape[0], 4).contiguous())[0]
        return self.lstm(self.gru(x)[0])[0]


class Stated(nn.Module):
    """What only the newer exporter's records tell."""

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("offset", torch.rand(4))
        self.register_buffer("blur", torch.rand(3, 3, 1))
        self.prior_mean = nn.Parameter(torch.rand(4))
        self.norms = nn.Sequential(nn.RMSNorm(4, 1e-5), nn.Tanh(), nn.RMSNorm(4, 1e-5))
        self.fc = nn.Linear(4, 4)

    def forward(self, x: Tensor) -> Tensor:
        x = self.norms(functional.conv1d(x + self.prior_mean, self.blur) + self.offset)
        return x * self.fc(x).detach() + self.fc(x.tanh())


class Simplified(nn.Module):
    """The optimizer drops a product with 1, and stores the exponential for its argument."""

    def __init__(self) -> None:
        super().__init__()
        self.unit = nn.Parameter(torch.tensor(1.0))
        self.log_scale = nn.Parameter(torch.tensor(0.5))
        self.fc = nn.Linear(4, 4)

    def forward(self, x: Tensor) -> Tensor:
        return (self.fc(x) * self.unit).tanh() * self.log_scale.exp()


class Rearranging(nn.Module):
    """Ops that sort, scatter and regroup, which the two exporters spell differently."""

    def __init__(self) -> None:
        super().__init__()
        self.fc = nn.Linear(4, 8)
        self.mix = nn.Parameter(torch.randn(4, 4, 4))

    def forward(self, x: Tensor) -> Tensor:
        x = self.fc(x)
        windows = x.unfold(2, 4, 3).sum(2)
        x = functional.normalize(functional.glu(x), dim=-1)
        x = torch.einsum("bni,nij->bnj", x, self.mix).roll(1, 1)
        values, places = x.topk(2, dim=1)
        x = x.scatter_add(1, places, values) + functional.one_hot(places[:, 0], 4)
        x = x.sort(dim=2).values * functional.cosine_similarity(x, x.tanh(), 2)[..., None]
        image = functional.pixel_shuffle(x.reshape(-1, 4, 2, 2), 2)
        return functional.unfold(image, 2, stride=2) + windows


def convolutional() -> nn.Module:
    return nn.Sequential(
        nn.Conv1d(3, 4, 3, padding=1, bias=False),
        nn.BatchNorm1d(4),
        nn.ReLU(),
        nn.Dropout(0.25),
        nn.Conv1d(4, 4, 3, bias=False),
        nn.BatchNorm1d(4),
    )


def reals(*shape: int) -> Callable[[], Tensor]:
    return lambda: torch.randn(ROWS, *shape)


def tokens() -> Tensor:
    return torch.arange(3 * ROWS).reshape(ROWS, 3) % 7


@dataclass
class Case:
    model: Callable[[], nn.Module]
    example: Callable[[], Tensor]
    dropouts: int = 0
    exporters: tuple[str, ...] = ("dynamo", "torchscript")
    # For the ways of exporting that lose what training needs: what `import` must then say.
    warnings: dict[str, list[str]] = field(default_factory=dict)


FOLDED = ["folded batch norms", "`optimize=False`"]
CASES = {
    "encoder": Case(Encoder, reals(3, 8), dropouts=8),
    "decoder": Case(Decoder, reals(3, 8)),
    "norms": Case(Norms, reals(4, 4)),
    "buffers": Case(Buffers, reals(3, 4)),
    "small language model": Case(lambda: LanguageModel(7, head_bias=True), tokens),
    # The optimizer neither merges nor transposes a table of this size.
    "large language model": Case(lambda: LanguageModel(1100, head_bias=False), tokens),
    "reuse": Case(Reuse, reals(3, 4)),
    "tokens": Case(Tokens, reals(3, 4)),
    "parallel": Case(Parallel, reals(3, 4)),
    "recurrent": Case(Recurrent, reals(3, 4)),
    "rearranging": Case(Rearranging, reals(4, 4)),
    "stated": Case(Stated, reals(3, 4), exporters=("dynamo",)),
    "simplified": Case(
        Simplified,
        reals(4),
        warnings={"dynamo": ["in their place: `log_scale`", "no difference: `unit`"]},
    ),
    "convolutional": Case(
        convolutional, reals(3, 5), dropouts=1, warnings={"dynamo": FOLDED, "torchscript": FOLDED}
    ),
}
