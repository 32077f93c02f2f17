# PyTorch, the peer of `./dev crosscheck`, `./dev onnx` and `./dev bench`. torch.compile needs the
# compiler, and the ONNX exporter a newer onnxscript than conda-forge has.
channels:
  - conda-forge
dependencies:
  - python=3.13
  - pytorch-cpu=2.14
  - safetensors
  - numpy
  - jsonschema
  - gxx=15.2
  - pip
  - pip:
      - onnxscript==0.7.*
