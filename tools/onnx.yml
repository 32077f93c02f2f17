# ONNX's own checker and tests, and ONNX Runtime, the peers of `./dev onnx`.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - onnx=1.22
  - onnxruntime=*=*cpu*
  - safetensors
  - numpy
  - huggingface_hub
