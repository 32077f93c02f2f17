"""Texts that several tests edit."""

MODEL = """{
  "vars": {"width": 16},
  "inputs": {
    "x": {"shape": ["batch", "time", 8]},
    "y": {"shape": ["batch"], "dtype": "int32"}
  },
  "blocks": {
    "residual": {
      "description": "Adds *its* input.",
      "vars": {"size": 4},
      "inputs": ["h"],
      "nodes": [
        {"name": "fc", "op": "linear", "out_features": "$size"},
        {"name": "sum", "op": "add", "inputs": ["fc", "h"]}
      ]
    }
  },
  "nodes": [
    {"name": "rnn", "op": "lstm", "inputs": ["x"], "hidden_size": "$width"},
    {"name": "stage", "op": "residual", "size": "$width", "repeat": 2},
    {"op": "mean", "dim": 1},
    {"name": "logits", "op": "linear", "out_features": 3},
    {"name": "loss", "op": "cross_entropy", "inputs": ["logits", "y"]}
  ],
  "train": {"loss": "loss", "optimizer": "adam", "freeze": ["stage.0.fc"]}
}
"""

LIBRARY = """{
  "blocks": {
    "skip": {
      "vars": {"size": 8},
      "inputs": ["h"],
      "nodes": [
        {"name": "fc", "op": "linear", "out_features": "$size"},
        {"op": "add", "inputs": ["fc", "h"]}
      ]
    }
  }
}
"""

USER = """{
  "inputs": {"x": {"shape": ["batch", 8]}},
  "blocks": {"skip": "library.json"},
  "nodes": [{"name": "a", "op": "skip", "size": 8, "init": {"fc.weight": "zeros"}}]
}
"""


def changed(text: str, old: str, new: str) -> str:
    assert text.count(old) == 1, old
    return text.replace(old, new)


def marked(text: str, part: str) -> str:
    """With the cursor where `part` has it."""
    return changed(text, part.replace("‸", ""), part)
