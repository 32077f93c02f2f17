"""Compares ids, type ids, decoded text and speed with Hugging Face's `tokenizers`."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from huggingface_hub import hf_hub_download
from texts import awkward_lines, every_character, real_lines
from tokenizers import Tokenizer
from variations import variations

ROOT = Path(__file__).parents[2]
MODELS = [
    "sentence-transformers/all-MiniLM-L6-v2",
    "openai-community/gpt2",
    "HuggingFaceTB/SmolLM2-135M-Instruct",
    "FacebookAI/xlm-roberta-base",
]
END = b"\xff"


@dataclass
class Outcome:
    loading: float
    encoding: float
    results: list[tuple[str, ...]]


def ours(file: Path, texts: list[str], pairs: bool, max_length: int) -> Outcome:
    program = ROOT / "build/bin/dagweft_tokenize"
    threads = os.environ["RAYON_NUM_THREADS"]
    printed = subprocess.run(
        [str(program), str(file), "/dev/stdin", str(int(pairs)), str(max_length), threads],
        input=b"".join(text.encode() + END for text in texts),
        stdout=subprocess.PIPE,
        check=True,
    ).stdout
    times, *fields = (field.decode() for field in printed.split(END)[:-1])
    loading, encoding = map(float, times.split())
    return Outcome(
        loading, encoding, [tuple(fields[at : at + 3]) for at in range(0, len(fields), 3)]
    )


def theirs(file: Path, texts: list[str], pairs: bool, max_length: int) -> Outcome:
    start = time.perf_counter()
    tokenizer = Tokenizer.from_file(str(file))
    loading = time.perf_counter() - start
    tokenizer.no_padding()
    tokenizer.no_truncation()
    if max_length:
        tokenizer.enable_truncation(max_length)
    half = len(texts) // 2
    inputs = list(zip(texts[:half], texts[half:], strict=True)) if pairs else texts
    start = time.perf_counter()
    # Its quickest way finds no offsets, but may lose the type ids of a pair.
    encoded = (tokenizer.encode_batch if pairs else tokenizer.encode_batch_fast)(inputs)
    encoding = time.perf_counter() - start
    decoded = tokenizer.decode_batch([each.ids for each in encoded])
    results: list[tuple[str, ...]] = [
        (" ".join(map(str, each.ids)), " ".join(map(str, each.type_ids)), text)
        for each, text in zip(encoded, decoded, strict=True)
    ]
    return Outcome(loading, encoding, results)


def agree(name: str, file: Path, texts: list[str], pairs: bool = False, length: int = 0) -> bool:
    own, peer = ours(file, texts, pairs, length), theirs(file, texts, pairs, length)
    both = list(zip(own.results, peer.results, strict=True))
    differing = [at for at, (one, other) in enumerate(both) if one != other]
    print(
        f"{len(differing):5} of {len(both):6} differ | loads in {own.loading:.2f} s to "
        f"{peer.loading:.2f} | encodes in {own.encoding:.2f} s to {peer.encoding:.2f} | {name}",
        flush=True,
    )
    for at in differing[:3]:
        print(f"  {texts[at]!a:.300}\n  ours   {both[at][0]!a:.600}\n  theirs {both[at][1]!a:.600}")
    return not differing


def compare_model(model: str, real: list[str], only_real: bool) -> list[bool]:
    file = Path(hf_hub_download(model, "tokenizer.json"))
    verdicts = [agree(f"{model}, real lines", file, real)]
    return (
        verdicts
        if only_real
        else [
            *verdicts,
            agree("awkward lines", file, awkward_lines(20_000)),
            agree("every character", file, every_character()),
            agree(
                "truncated pairs", file, real[:2000] + awkward_lines(2000), pairs=True, length=23
            ),
        ]
    )


def compare_parts(real: list[str]) -> list[bool]:
    texts = real[:1000] + awkward_lines(5000)
    verdicts = [
        agree(file.name, file, texts, pairs=True, length=40)
        for file in sorted(ROOT.glob("tests/data/text/*.json"))
    ]
    gpt2 = json.loads(Path(hf_hub_download(MODELS[1], "tokenizer.json")).read_text())
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "tokenizer.json")
        for name, variation in variations(gpt2):
            file.write_text(json.dumps(variation))
            verdicts.append(agree(name, file, texts, pairs=True))
    return verdicts


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev tokenizers", description=__doc__)
    parser.add_argument("corpora", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--models", nargs="*", default=MODELS, help="names on Hugging Face")
    parser.add_argument("--lines", type=int, default=100_000, help="how many real lines")
    parser.add_argument("--threads", default="1")
    parser.add_argument("--only-real", action="store_true", help="only the real lines")
    options = parser.parse_args()
    os.environ["RAYON_NUM_THREADS"] = options.threads
    real = real_lines(options.corpora, options.lines)
    verdicts = [
        verdict
        for model in options.models
        for verdict in compare_model(model, real, options.only_real)
    ]
    if not options.only_real:
        verdicts += compare_parts(real)
    sys.exit(0 if all(verdicts) else 1)


if __name__ == "__main__":
    main()
