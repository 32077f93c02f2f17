# Behind `./dev python`: the oldest Python that the wheel serves, what builds the wheel, and the
# libraries whose data the tests pass to it.
channels:
  - conda-forge
dependencies:
  - python=3.11
  # The plain wheel needs a newer C++ library than the system may have, which NumPy would load.
  - libstdcxx>=15
  - pip
  - pip:
      - nanobind==3.1.*
      - nanobind-backend==1.*
      - scikit-build-core==1.2.*
      - mypy
      - numpy
      - pandas
      - polars
      - pyarrow
      - pytest
      - scikit-learn
