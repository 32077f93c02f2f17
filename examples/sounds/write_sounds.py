"""Writes four kinds of noisy sound as WAV files, a folder for each: write_sounds.py FOLDER [SEED].

They differ at random in pitch, loudness, length and sample rate.
"""

import math
import random
import struct
import sys
import wave
from collections.abc import Callable
from pathlib import Path

# For a time in seconds, the pitch in octaves above the first, and the loudness.
KINDS: dict[str, Callable[[float], tuple[float, float]]] = {
    "beeps": lambda time: (0, float(time * 8 % 1 < 0.5)),
    "falling": lambda time: (-1.5 * time, 1),
    "rising": lambda time: (1.5 * time, 1),
    "siren": lambda time: (0.2 * math.sin(40 * time), 1),
}


def write(path: Path, kind: str) -> None:
    rate = random.choice([8000, 8000, 11025])
    pitch = random.uniform(500, 1000)
    level = random.uniform(1000, 15000)
    phase = 0.0
    values = []
    for index in range(int(rate * random.uniform(0.4, 1))):
        octaves, loudness = KINDS[kind](index / rate)
        phase += 2 * math.pi * pitch * 2**octaves / rate
        values.append(round(level * (loudness * math.sin(phase) + random.uniform(-0.5, 0.5))))
    path.parent.mkdir(parents=True, exist_ok=True)
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, rate, 0, "NONE", ""))
        file.writeframes(struct.pack(f"<{len(values)}h", *values))


random.seed(sys.argv[2] if len(sys.argv) > 2 else "0")
for name in KINDS:
    for number in range(40):
        write(Path(sys.argv[1]) / name / f"{number:02}.wav", name)
