"""The texts on which tokenizers are compared."""

import json
import random
from pathlib import Path

AWKWARD = [
    *" \t\n\r\0\x0b\x1c\x7f\x85\xa0\xad\u180e\u200b\u200c\u200d\u2028\u3000\ufeff\ufffd",
    *["  ", "    ", "\r\n", "\n\n", " \n ", ".", "...", "......", "!!!!!", "-----", "''", "_", "$"],
    *["a", "The", "word", "aaaaaaa", "x" * 101, "'s", "'LL", "n't", "##", "0", "12345", "0000000"],
    *["\u0130", "\u03a3", "\u00df", "\u017f", "\ufb01", "\u01c5", "\u212b", "\u00bd", "\u00b2"],
    *["\u00e9", "e\u0301", "\u0323", "\u0301", "\u0344", "\u034f", "\u1df9", "\uff21", "\ufdfa"],
    *["\u1100", "\u1161", "\u11a7", "\u11a8", "\uac00", "\u4e2d", "\u3001", "\uff76", "\uff9e"],
    *["\u0915", "\u094d", "\u093c", "\u093e", "\u0e33", "\u0600", "\u0661", "\u2581", "\u0120"],
    *["\U0001f600", "\U0001f468\u200d\U0001f469", "\U0001f3fd", "\U0001f1e9", "\u2764\ufe0f"],
    *["\ue000", "\U000e0061", "\U0010ffff", "[CLS]", "[MASK]", "[UNK]", "[mask]", "<s>", "</s>"],
    *["<mask>", "<unk>", "<pad>", "<0x41>", "<|endoftext|>", "<|im_start|>", "<|", "New York"],
]


def lines_of(folder: Path, pattern: str) -> list[str]:
    return [
        line
        for file in sorted(folder.glob(pattern))
        for line in file.read_text(errors="replace").split("\n")
        if line
    ]


def real_lines(corpora: Path, count: int) -> list[str]:
    """A declaration in 380 languages, debates in 11, tweets, web pages, reviews and novels."""
    tweets = lines_of(corpora, "twitter_samples/*.json")
    lines = [json.loads(tweet)["text"] for tweet in tweets]
    for pattern in ("udhr2/*.txt", "europarl_raw/*/ep-00-01-17.*", "webtext/*.txt"):
        lines += lines_of(corpora, pattern)
    for pattern in ("sentence_polarity/rt-*", "gutenberg/carroll-*", "gutenberg/shakespeare-*"):
        lines += lines_of(corpora, pattern)
    return random.Random(0).sample(lines, count)


def awkward_lines(count: int) -> list[str]:
    chance = random.Random(0)
    return ["".join(chance.choices(AWKWARD, k=chance.randrange(9))) for _ in range(count)]


def every_character() -> list[str]:
    """Each within a word, and between marks that normalizing may reorder."""
    planes = [*range(0xD800), *range(0xE000, 0x33500), *range(0xE0000, 0xE0200), 0xF0000]
    words = [f"a{chr(code)}b e\u0301{chr(code)}\u0323 " for code in planes]
    return ["".join(words[at : at + 4]) for at in range(0, len(words), 4)]
