# The linters behind `./dev lint`.
channels:
  - conda-forge
dependencies:
  - clang-tools=22.1
  - clang-format=22.1
  - clang=22.1
  - biome=2.4
  - ruff
  - mypy
  - python=3.12
