"""Compares examples/resnet18, under pretrained weights, with timm's own ResNet-18."""

import sys
import tempfile
from pathlib import Path

import timm
import torch
from agreement import ROOT, dagweft_pass, save

MODEL = ROOT / "examples/resnet18/model.json"
TOLERANCE = 1e-4  # Absolute, on each logit.


def images() -> torch.Tensor:
    """Noise at every scale from blotches to pixels, so that all stages have something to see."""
    fields = [torch.randn(2, 3, side, side) for side in (4, 14, 56, 224)]
    return torch.cat([torch.nn.functional.interpolate(x, 224, mode="bicubic") for x in fields])


def difference(dtype: torch.dtype, folder: Path) -> float:
    """Of the logits, once the weights have been stored in that type."""
    network = timm.create_model("resnet18.a1_in1k", pretrained=True).eval().to(dtype)
    weights = save(network.state_dict(), folder / "weights.safetensors")
    image = images()
    feed = save({"image": image}, folder / "feed.safetensors")
    logits = dagweft_pass(MODEL, weights, feed, gradients=False, threads=2)["fc"]
    with torch.no_grad():
        return float((logits - network.float()(image)).abs().max())


def main() -> int:
    torch.manual_seed(0)
    agree = True
    with tempfile.TemporaryDirectory() as folder:
        for dtype in (torch.float32, torch.float16, torch.bfloat16):
            largest = difference(dtype, Path(folder))
            print(f"weights in {dtype}: the logits differ from timm's by at most {largest:.1e}")
            agree &= largest <= TOLERANCE
    return 0 if agree else 1


if __name__ == "__main__":
    sys.exit(main())
