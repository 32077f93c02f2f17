# Behind `./dev pages` and `./dev lsp`: TensorBoard's own reader, what drives the browser, and a
# client of language servers.
channels:
  - conda-forge
dependencies:
  - python=3.12
  - pytest
  - tensorboard=2.20
  - pip
  - pip:
      - playwright==1.60.*
      - pytest-lsp==1.0.*
