# What puts the libraries into the archive and the wheel, for `./dev package`.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - patchelf=0.17
  - pip
  - wheel
