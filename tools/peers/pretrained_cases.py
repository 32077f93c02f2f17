"""The models that pretrained.py compares: small random ones of every kind, and published ones."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import timm
import torch
import transformers
from huggingface_hub import snapshot_download
from safetensors.torch import save_file

Settings = dict[str, Any]


def randomize(network: torch.nn.Module) -> None:
    """Initial weights would hide faults: biases are 0, scales are 1, and attention is even."""
    for name, tensor in network.state_dict().items():
        if name.endswith("running_var"):
            tensor.uniform_(0.5, 1.5)
        elif tensor.is_floating_point() and tensor.squeeze().dim() < 2:
            tensor.add_(torch.randn_like(tensor) * 0.2)
        elif tensor.is_floating_point():
            tensor.normal_(std=tensor[0].numel() ** -0.5)


@dataclass
class Small:
    """A class of transformers, with random weights."""

    name: str
    settings: Settings
    dtype: torch.dtype = torch.float32
    shard_size: str = "1GB"
    processor: Settings | None = None

    def save(self, folder: Path) -> Path:
        kind = getattr(transformers, self.name)
        network = kind(kind.config_class(**self.settings))
        randomize(network)
        network.to(self.dtype).save_pretrained(folder, max_shard_size=self.shard_size)
        if self.processor:
            (folder / "preprocessor_config.json").write_text(json.dumps(self.processor))
        return folder


@dataclass
class SmallTimm:
    name: str
    arguments: Settings = field(default_factory=dict)
    classes: int = 5

    def save(self, folder: Path) -> Path:
        network = timm.create_model(self.name, num_classes=self.classes, **self.arguments)
        randomize(network)
        folder.mkdir()
        save_file(network.state_dict(), folder / "model.safetensors")
        config = {
            "architecture": self.name,
            "num_classes": self.classes,
            "model_args": self.arguments,
            "pretrained_cfg": {"input_size": [3, 64, 64]},
        }
        (folder / "config.json").write_text(json.dumps(config))
        return folder


@dataclass
class Published:
    name: str

    def save(self, _: Path) -> Path:
        return Path(snapshot_download(self.name, allow_patterns=["*.json", "model.safetensors"]))


Case = Small | SmallTimm | Published

LAYERS = {"hidden_size": 24, "num_hidden_layers": 2, "num_attention_heads": 4}
BERT = LAYERS | {"vocab_size": 50, "intermediate_size": 40, "max_position_embeddings": 40}
DISTILBERT = {"vocab_size": 50, "dim": 24, "n_layers": 2, "n_heads": 3, "hidden_dim": 40}
GPT2 = {"vocab_size": 50, "n_embd": 24, "n_layer": 2, "n_head": 3, "pad_token_id": 0}
LLAMA = BERT | {"num_key_value_heads": 2, "pad_token_id": 0}
LLAMA3_ROPE = {
    "rope_type": "llama3",
    "rope_theta": 500.0,
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 32,
}
VIT = LAYERS | {"image_size": 32, "patch_size": 8}
STAGES = {"hidden_sizes": [8, 16, 24, 32], "depths": [2, 1, 3, 1], "image_size": 64}
TWO_STAGES = {"hidden_sizes": [8, 16], "depths": [1, 2], "image_size": 32}

VIT_IMAGES = {"image_processor_type": "ViTImageProcessor", "size": 32, "rescale_factor": 1 / 127.5}
CONVNEXT_IMAGES = {"image_processor_type": "ConvNextImageProcessor", "size": {"shortest_edge": 64}}
BIT_IMAGES = {"image_processor_type": "BitImageProcessor", "size": 47, "crop_size": 40}

SMALL: list[Case] = [
    Small("BertModel", BERT | {"hidden_act": "gelu_new"}),
    Small("BertForMaskedLM", BERT),
    Small("BertForSequenceClassification", BERT | {"num_labels": 3}, shard_size="20KB"),
    Small("BertForSequenceClassification", BERT | {"num_labels": 1}, torch.float16),
    Small("BertForTokenClassification", BERT | {"num_labels": 4, "hidden_act": "relu"}),
    Small("DistilBertForMaskedLM", DISTILBERT),
    Small("DistilBertForSequenceClassification", DISTILBERT),
    Small("RobertaForMaskedLM", BERT),
    Small("XLMRobertaForMaskedLM", BERT),
    Small("XLMRobertaForSequenceClassification", BERT | {"num_labels": 3}),
    Small("GPT2LMHeadModel", GPT2),
    Small("GPT2LMHeadModel", GPT2 | {"n_inner": 40, "tie_word_embeddings": False}),
    Small("GPT2ForSequenceClassification", GPT2),
    Small("LlamaForCausalLM", LLAMA | {"tie_word_embeddings": True}, torch.bfloat16),
    Small("LlamaForCausalLM", LLAMA | {"head_dim": 16, "rope_parameters": LLAMA3_ROPE}),
    Small(
        "LlamaForSequenceClassification",
        LLAMA | {"num_key_value_heads": 4, "attention_bias": True, "mlp_bias": True},
    ),
    Small("ViTModel", VIT | {"intermediate_size": 40, "qkv_bias": False}),
    Small("ViTForImageClassification", VIT | {"intermediate_size": 40}, processor=VIT_IMAGES),
    Small(
        "Dinov2ForImageClassification",
        VIT | {"mlp_ratio": 2, "drop_path_rate": 0.1},
        processor=BIT_IMAGES,
    ),
    Small("ResNetForImageClassification", STAGES | {"embedding_size": 4}),
    Small("ResNetModel", TWO_STAGES | {"embedding_size": 8, "layer_type": "basic"}),
    Small("ConvNextForImageClassification", STAGES, processor=CONVNEXT_IMAGES),
    Small("ConvNextModel", TWO_STAGES | {"num_stages": 2}),
    SmallTimm("resnet18", {"layers": [2, 1, 1, 1]}),
    SmallTimm("resnext50_32x4d", {"layers": [1, 2, 1, 1], "cardinality": 4}, classes=0),
    SmallTimm("convnext_atto", {"dims": [8, 16, 24, 32], "depths": [1, 1, 2, 1]}),
    SmallTimm("convnext_tiny", {"dims": [8, 16, 24, 32], "depths": [1, 1, 2, 1]}),
    SmallTimm("vit_tiny_patch16_224", {"embed_dim": 24, "depth": 2, "img_size": 64}),
]

PUBLISHED: list[Case] = [
    Published("sentence-transformers/all-MiniLM-L6-v2"),
    Published("google-bert/bert-base-uncased"),
    Published("distilbert/distilbert-base-uncased-finetuned-sst-2-english"),
    Published("FacebookAI/roberta-base"),
    Published("FacebookAI/xlm-roberta-base"),
    Published("distilbert/distilgpt2"),
    Published("HuggingFaceTB/SmolLM2-135M-Instruct"),
    Published("google/vit-base-patch16-224"),
    Published("facebook/dinov2-small"),
    Published("microsoft/resnet-50"),
    Published("timm/resnet18.a1_in1k"),
    Published("timm/resnet50.a1_in1k"),
    Published("timm/convnext_atto.d2_in1k"),
]
