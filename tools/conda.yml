# Builds the conda package, for `./dev package conda`.
channels:
  - conda-forge
dependencies:
  - rattler-build
