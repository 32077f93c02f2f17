# Behind `./dev pages`: TensorBoard's own reader, and what drives the browser.
channels:
  - conda-forge
dependencies:
  - python=3.12
  - pytest
  - tensorboard=2.20
  - pip
  - pip:
      - playwright==1.60.*
