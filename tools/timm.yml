# timm's own ResNet-18, the peer of `./dev fine-tuning`, and the client that downloads its weights.
channels:
  - conda-forge
dependencies:
  - python=3.13
  - pytorch-cpu
  - timm=1.0
  - huggingface_hub
  - safetensors
