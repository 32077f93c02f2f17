# Everything that `./dev build` needs. Linters and peers have environments of their own, in tools/.
channels:
  - conda-forge
dependencies:
  - gxx=15.2
  - cmake=4.2
  - ninja=1.13
  - ccache=4
  - cli11=2.7
  - doctest=2.5
  - fmt=12
  - graphviz=14.1
  - libarrow=25.0
  - libhwy=1.4
  - libjpeg-turbo=3
  - libonnx=1.22
  - libparquet=25.0
  - libpng=1.6
  - libsndfile=1.2
  - libtiff=4.7
  - libutf8proc=2
  - libwebp-base=1.6
  - nlohmann_json=3.12
  - onednn=3.13=omp*
  - openmpi=5
  - pcre2>=10.45
  - soxr=0.1
  - xxhash=0.8
  - zlib=1.3
