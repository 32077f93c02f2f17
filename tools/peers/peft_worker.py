"""PEFT in a race: `peft_worker.py FOLDER LORA_JSON BATCH TOKENS`."""

import json
import sys

import torch
from peft import LoraConfig, get_peft_model
from transformers import AutoModelForCausalLM
from worker import serve


def main(folder: str, lora_text: str, batch: int, tokens: int) -> None:
    torch.set_flush_denormal(True)
    lora = json.loads(lora_text)
    targets = [pattern.removeprefix("*.") for pattern in lora["nodes"]]
    base = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    config = LoraConfig(r=lora["r"], lora_alpha=lora["alpha"], target_modules=targets)
    network = get_peft_model(base, config).train()
    learned = [weight for weight in network.parameters() if weight.requires_grad]
    optimizer = torch.optim.AdamW(learned, fused=True)
    ids = torch.randint(base.config.vocab_size, (batch, tokens))

    def step() -> None:
        network(input_ids=ids, labels=ids, use_cache=False).loss.backward()
        optimizer.step()
        optimizer.zero_grad()

    serve(step)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], int(sys.argv[3]), int(sys.argv[4]))
