# What builds the wheel, with the oldest Python that it serves.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - pip:
      - nanobind==3.1.*
      - scikit-build-core==1.2.*
