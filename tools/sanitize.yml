# The compiler behind `./dev sanitize`, `./dev races` and `./dev fuzz`.
channels:
  - conda-forge
dependencies:
  - clangxx=22.1
  - compiler-rt=22.1
  - llvm-openmp=22.1
  - llvm-tools=22.1
  # As in environment.yml, whose libraries the programs load.
  - libgcc-devel_linux-64=15.2
  - libstdcxx-devel_linux-64=15.2
