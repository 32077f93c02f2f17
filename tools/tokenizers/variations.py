"""Real tokenizers with parts exchanged, so that every supported part is compared."""

from collections.abc import Iterator
from typing import Any

Json = dict[str, Any]
BEHAVIORS = ["Removed", "Isolated", "MergedWithPrevious", "MergedWithNext", "Contiguous"]
EXPRESSIONS = [
    r"(?i:'[sdmt]|'ll)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}|\s*[\r\n]+|\s+(?!\S)|\s+",
    r" ?[^(\s|[.,!?])]+",
    r"\p{Han}+|[\p{L}&&[^a-m]]|[\u0300-\u0310]|\d$",
    r"\b|\W\w",
]


def part(kind: str, **settings: object) -> Json:
    return {"type": kind, **settings}


def normalizers() -> Iterator[Json]:
    yield from map(part, ["NFC", "NFD", "NFKC", "NFKD", "Lowercase", "StripAccents"])
    yield part("Strip", strip_left=True, strip_right=True)
    yield part("Replace", pattern={"Regex": " {2,}"}, content="_")
    yield part("BertNormalizer", clean_text=False, handle_chinese_chars=True, lowercase=False)


def pre_tokenizers() -> Iterator[Json]:
    yield from map(part, ["Whitespace", "WhitespaceSplit", "BertPreTokenizer"])
    yield part("Digits", individual_digits=False)
    for behavior in BEHAVIORS:
        yield part("Punctuation", behavior=behavior)
        yield part("Split", pattern={"String": " "}, behavior=behavior, invert=True)
    for expression in EXPRESSIONS:
        yield part("Split", pattern={"Regex": expression}, behavior="Isolated", invert=False)
    for scheme in ["always", "first", "never"]:
        yield part("Metaspace", replacement="_", prepend_scheme=scheme, split=scheme != "first")


def added(content: str, *flags: str) -> Json:
    names = ["single_word", "lstrip", "rstrip", "normalized", "special"]
    return {"id": 0, "content": content} | {name: name in flags for name in names}


def like_llama(bpe: Json, falls_back: bool) -> Json:
    """No pre-tokenizer, a mark for each space, and bytes or `<unk>` for unknown characters."""
    model = bpe["model"]
    more = ["<unk>", *(f"<0x{byte:02X}>" for byte in range(0xF0))]
    vocab = model["vocab"] | {token: len(model["vocab"]) + at for at, token in enumerate(more)}
    settings = {"unk_token": "<unk>", "byte_fallback": falls_back, "fuse_unk": falls_back}
    mark = "\u0120"
    spaces = part("Replace", pattern={"String": " "}, content=mark)
    decoders = [
        part("Replace", pattern={"String": mark}, content=" "),
        *map(part, ["ByteFallback", "Fuse"]),
        part("Strip", content=" ", start=1, stop=0),
    ]
    return bpe | {
        "normalizer": part("Sequence", normalizers=[part("Prepend", prepend=mark), spaces]),
        "pre_tokenizer": None,
        "decoder": part("Sequence", decoders=decoders),
        "model": model | settings | {"vocab": vocab},
    }


def variations(bpe: Json) -> Iterator[tuple[str, Json]]:
    """Of a byte-level tokenizer, whose ids show every byte."""
    spell = part("ByteLevel", add_prefix_space=False, trim_offsets=False, use_regex=False)
    for normalizer in normalizers():
        yield str(normalizer), bpe | {"normalizer": normalizer}
    for first in pre_tokenizers():
        # The space before each word shows where it starts.
        steps = [first, spell | {"add_prefix_space": True}]
        yield str(first), bpe | {"pre_tokenizer": part("Sequence", pretokenizers=steps)}
    for kind in ["BertProcessing", "RobertaProcessing"]:
        ends = part(kind, cls=["a", 1], sep=["b", 2])
        offsets = {"trim_offsets": True, "add_prefix_space": True} if "Rob" in kind else {}
        yield kind, bpe | {"post_processor": part("Sequence", processors=[spell, ends | offsets])}
    tokens = [
        added("<mask>", "lstrip", "special"),
        added("</s>", "rstrip", "special"),
        added("New York", "normalized"),
        added("word", "single_word"),
        added("    ", "normalized"),
        added("<|"),
    ]
    more = {"added_tokens": bpe["added_tokens"] + tokens, "normalizer": part("Lowercase")}
    yield "added tokens", bpe | more
    yield "ignore_merges", bpe | {"model": bpe["model"] | {"ignore_merges": True}}
    yield "byte fallback", like_llama(bpe, falls_back=True)
    yield "unknown characters", like_llama(bpe, falls_back=False)
