"""The sound ops by torch.stft, with the defaults of torchaudio's transforms."""

import math
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional


def spectrogram(
    x: Tensor,
    n_fft: int = 400,
    win_length: int | None = None,
    hop_length: int | None = None,
    pad: int = 0,
    power: float = 2.0,
    normalized: bool = False,
    **padding: Any,
) -> Tensor:
    window = torch.hann_window(win_length or n_fft, dtype=x.dtype)
    if normalized:
        window = window / window.norm()
    signals = functional.pad(x, (pad, pad)).flatten(0, -2)
    hop = hop_length or len(window) // 2
    spectra = torch.stft(signals, n_fft, hop, len(window), window, return_complex=True, **padding)
    return spectra.abs().pow(power).unflatten(0, x.shape[:-1])


def band_corners(low: float, high: float, count: int, mel_scale: str) -> Tensor:
    """In Hz, evenly spaced in mels. A scale's unit does not matter for that."""
    ends = torch.tensor([low, high], dtype=torch.float64)
    if mel_scale == "htk":
        return 700 * torch.linspace(*(ends / 700).log1p(), count, dtype=ends.dtype).expm1()
    slope = 1.8 / math.log(6.4)
    ends = torch.where(ends < 1000, ends / 1000, 1 + slope * (ends / 1000).log())
    mels = torch.linspace(*ends, count, dtype=ends.dtype)
    return 1000 * torch.where(mels < 1, mels, ((mels - 1) / slope).exp())


def mel_spectrogram(
    x: Tensor,
    sample_rate: int = 16000,
    n_mels: int = 128,
    f_min: float = 0,
    f_max: float | None = None,
    norm: str | None = None,
    mel_scale: str = "htk",
    **framing: Any,
) -> Tensor:
    spectra = spectrogram(x, **framing)
    hertz = torch.linspace(0, sample_rate // 2, spectra.shape[-2], dtype=torch.float64)
    corners = band_corners(f_min, f_max or sample_rate // 2, n_mels + 2, mel_scale)
    left, peak, right = corners.unfold(0, n_mels, 1).unsqueeze(-1)
    filters = torch.minimum((hertz - left) / (peak - left), (right - hertz) / (right - peak)).relu()
    if norm:
        filters *= 2 / (right - left)
    return filters.to(x.dtype) @ spectra


def amplitude_to_db(x: Tensor, stype: str = "power", top_db: float | None = None) -> Tensor:
    """The first axis is the batch."""
    decibels = x.clamp(min=1e-10).log10() * {"power": 10, "magnitude": 20}[stype]
    if top_db is None:
        return decibels
    loudest = decibels.amax(list(range(max(1, x.dim() - 3), x.dim())), keepdim=True)
    return torch.maximum(decibels, loudest - top_db)
