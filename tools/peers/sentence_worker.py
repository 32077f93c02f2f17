"""transformers' side of sentence_race.py: `sentence_worker.py PRETRAINED FOLDER`.

It trains the network of FOLDER/model.json, with the same settings.
"""

import csv
import json
import random
import resource
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import torch
from safetensors.torch import save_model
from transformers import BertModel, BertTokenizer, get_cosine_schedule_with_warmup

CLASSES = ["neg", "pos"]
Batch = tuple[torch.Tensor, torch.Tensor, torch.Tensor]


class Classifier(torch.nn.Module):
    def __init__(self, pretrained: Path) -> None:
        super().__init__()
        self.bert = BertModel.from_pretrained(pretrained, add_pooling_layer=False)
        self.dropout = torch.nn.Dropout(self.bert.config.hidden_dropout_prob)
        self.classifier = torch.nn.Linear(self.bert.config.hidden_size, len(CLASSES))

    def forward(self, ids: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        tokens = self.bert(ids, attention_mask=mask).last_hidden_state
        pooled = (tokens * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)
        return self.classifier(self.dropout(pooled))


def batches(table: Path, tokenizer: BertTokenizer, size: int) -> Iterator[Batch]:
    """Of like lengths, each padded to its own longest, in a random order."""
    with table.open(newline="") as file:
        rows = list(csv.DictReader(file))
    ids = tokenizer([row["text"] for row in rows], truncation=True, max_length=512)["input_ids"]
    order = sorted(range(len(rows)), key=lambda at: (len(ids[at]), random.random()))
    groups = [order[at : at + size] for at in range(0, len(order), size)]
    for group in random.sample(groups, len(groups)):
        padded = tokenizer.pad({"input_ids": [ids[at] for at in group]}, return_tensors="pt")
        labels = torch.tensor([CLASSES.index(rows[at]["label"]) for at in group])
        yield padded["input_ids"], padded["attention_mask"], labels


def train(model: Classifier, data: list[Batch], settings: dict) -> None:
    rate, decay = (settings["optimizer"][key] for key in ("lr", "weight_decay"))
    head = {"params": model.classifier.parameters(), **settings["groups"]["classifier"]}
    groups = [{"params": model.bert.parameters()}, head]
    optimizer = torch.optim.AdamW(groups, lr=rate, weight_decay=decay, fused=True)
    schedule = get_cosine_schedule_with_warmup(optimizer, settings["warmup_steps"], len(data))
    model.train()
    for ids, mask, labels in data:
        torch.nn.functional.cross_entropy(model(ids, mask), labels).backward()
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()


@torch.inference_mode()
def accuracy(model: Classifier, data: Iterator[Batch]) -> float:
    model.eval()
    hits = [model(ids, mask).argmax(1) == labels for ids, mask, labels in data]
    return float(torch.cat(hits).float().mean())


def main(pretrained: Path, folder: Path) -> None:
    settings = json.loads((folder / "model.json").read_text())["train"]
    random.seed(settings["seed"])
    torch.manual_seed(settings["seed"])
    torch.set_flush_denormal(True)
    start = time.perf_counter()
    tokenizer, model = BertTokenizer.from_pretrained(pretrained), Classifier(pretrained)
    train(model, list(batches(folder / "train.csv", tokenizer, settings["batch_size"])), settings)
    save_model(model, folder / "peer.safetensors")
    figures = {
        "seconds": time.perf_counter() - start,
        "peak_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024,
        "accuracy": accuracy(
            model, batches(folder / "test.csv", tokenizer, settings["batch_size"])
        ),
    }
    print(json.dumps(figures))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
