# For rattler-build, with conda-forge as the channel. `./dev package conda` builds and tries it.
package:
  name: dagweft
  version: 0.1.0

source:
  path: ../..

build:
  script:
    - cmake -B build -G Ninja ${CMAKE_ARGS} -DCMAKE_UNITY_BUILD=ON -DDAGWEFT_BUILD_TESTS=OFF
      -DDAGWEFT_DOT_PROGRAM="$PREFIX/bin/dot"
    - cmake --build build --parallel "$CPU_COUNT"
    - cmake --install build --strip

requirements:
  build:
    - ${{ compiler('c') }}
    - ${{ compiler('cxx') }}
    - ${{ stdlib('c') }}
    - cmake >=3.25
    - ninja
  host:
    - cli11 2.7.*
    - expat 2.*
    - fmt 12.*
    - libarrow 25.0.*
    - libhwloc 2.*
    - libhwy 1.4.*
    - libjpeg-turbo 3.*
    - libonnx 1.22.*
    - libparquet 25.0.*
    - libpng 1.6.*
    - libprotobuf
    - libsndfile 1.2.*
    - libtiff 4.7.*
    - libutf8proc 2.*
    - libwebp-base 1.6.*
    - nlohmann_json 3.12.*
    - onednn 3.13.* omp*
    - openmpi 5.*
    - pcre2 >=10.45
    - soxr 0.1.*
    - xbyak 7.*
    - xxhash 0.8.*
    - zlib 1.3.*
  run:
    - graphviz
    - libonnx 1.22.*
    - onednn 3.13.* omp*
  # Only training across ranks loads MPI, so those who want that install it.
  ignore_run_exports:
    from_package:
      - openmpi
  run_constraints:
    - openmpi 5.*
  run_exports:
    - ${{ pin_subpackage('dagweft', upper_bound='x.x') }}

tests:
  - script:
      - dagweft --version | grep -x "dagweft $PKG_VERSION"

about:
  summary: Checks, draws and trains neural networks that are described as graphs, on the CPU
  license: Apache-2.0
  license_file: LICENSE
