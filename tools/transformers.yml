# The makers' own code for pretrained models and tokenizers, and the client that downloads them.
channels:
  - conda-forge
dependencies:
  - python=3.13
  - pytorch-cpu
  - transformers=5
  - timm=1.0
  - peft
  - huggingface_hub
  - safetensors
