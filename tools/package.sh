#!/usr/bin/env bash
# Behind `./dev package`: gets dagweft in one of the ways that users do, and trains with it in a
# folder outside the checkout. $1 is the way, and $2 the conda program.
set -euo pipefail
root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cp -r "$root"/examples/{c,digits,project} "$scratch"
cd "$scratch"
mkdir -p images/{a,b}
cp "$root"/tests/data/files/{colour.jpg,grey.png} images/a
cp "$root"/tests/data/files/{lossy.webp,tiled.tif} images/b
cp "$root"/{tools/try_program.sh,tests/data/files/table.parquet} .

fail() { echo "$*" >&2 && exit 1; }
quietly() { "$@" >log 2>&1 || { cat log >&2 && fail "failed: $*"; }; }
# Reads a line of JSON, and requires that the network has learnt the digits.
has_learnt() { grep -E 'accuracy": (0\.9|1)' >/dev/null || fail "$1 did not learn"; }

# With an empty environment, as where nothing has been activated.
try_program() {
  quietly env -i ./try_program.sh "$1/bin/dagweft"
  for file in dagweft/model.schema.json zsh/site-functions/_dagweft \
    bash-completion/completions/dagweft fish/vendor_completions.d/dagweft.fish; do
    [[ -s $1/share/$file ]] || fail "share/$file is missing"
  done
}

# Only a launcher makes the program load its MPI module, and without that ranks refuse to start.
try_ranks() {
  OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,sm \
    quietly "$2" -n 2 --oversubscribe "$1/bin/dagweft" train digits/model.json --out ranks --set train.epochs=1
}

# The arguments are for CMake.
try_project() {
  quietly cmake -S project -B project/build -G Ninja "$@"
  quietly cmake --build project/build
  env -i project/build/train_model digits/model.json project.onnx | has_learnt "the C++ project"
  quietly env -i project/build/custom_op
}

# The C example, by pkg-config and by CMake, on the first digit with the run of `try_program`.
try_c() {
  local lib flags row=() names cells at expected
  lib=$(dirname "$1"/lib*/libdagweft_runtime.so)
  if type -P pkg-config >/dev/null; then
    read -ra flags < <(PKG_CONFIG_PATH=$lib/pkgconfig pkg-config --cflags --libs dagweft)
  else
    echo "package: there is no pkg-config, so dagweft.pc is not tried"
    flags=(-I "$1/include" -L "$lib" -ldagweft_runtime)
  fi
  quietly "$2" -std=c99 -Wall -Wextra -Wpedantic -Werror c/predict.c "${flags[@]}" -Wl,-rpath,"$lib" -o predict
  rm -rf c/build
  quietly cmake -S c -B c/build -G Ninja -DCMAKE_PREFIX_PATH="$1" -DCMAKE_C_COMPILER="$2"
  quietly cmake --build c/build
  { IFS=, read -ra names && IFS=, read -ra cells; } <digits/digits.csv
  for at in "${!names[@]}"; do row+=("${names[at]}" "${cells[at]}"); done
  expected=$(head -n 2 digits/digits.csv | "$1/bin/dagweft" predict run --data - | tail -n 1 | cut -d, -f1)
  for program in ./predict c/build/bin/example_predict; do
    env -i $program run "${row[@]}" | grep -x "digit: $expected" >/dev/null || fail "$program gives another digit"
  done
  if ldd predict | grep -E 'arrow|parquet|onnx|protobuf'; then fail "the C library loads those"; fi
  if nm -D --defined-only "$lib/libdagweft_runtime.so" | grep -v ' dagweft_'; then fail "the C library exports those"; fi
}

# Each header that the manual names is installed and whole, and the library exports nothing else.
try_surface() {
  grep -oh '<dagweft/[a-z_/]*\.hpp>' "$root/docs/cpp.md" | sed 's/^/#include /' >headers.cpp
  quietly "${CXX:-c++}" -std=c++20 -I "$1/include" -include headers.cpp \
    "$root/examples/cpp/training_step.cpp" "$1"/lib*/libdagweft.so -Wl,--allow-shlib-undefined -o step
  quietly env LD_LIBRARY_PATH="$(dirname "$1"/lib*/libdagweft.so)" ./step
  nm -DC --defined-only "$1"/lib*/libdagweft.so | grep -oP '^\S+ \S dagweft::\K\w+' | sort -u >exported
  grep -rohE '\w+' "$1/include" | sort -u >declared
  if comm -23 exported declared | grep .; then fail "those are exported, but in no installed header"; fi
}

# No file under the folder $1 loads anything from outside it but glibc and its unwinder, or lacks a library.
try_closed() {
  local glibc='/(ld-linux-x86-64|lib(c|m|mvec|dl|rt|pthread|resolv|gcc_s))\.so'
  find "$1" -type f \( -path '*/bin/dagweft' -o -name dot -o -name '*.so*' \) -exec ldd {} + >loaded
  if grep -F '=>' loaded | grep -vF "=> $1/" | grep -vE "$glibc"; then fail "those are not bundled"; fi
}

python_job='import dagweft
model = dagweft.Model.load("digits/model.json")
model.fit("digits/digits.csv")
model.predict("digits/digits.csv")
assert "strokes" in model._repr_svg_()
assert dagweft.check("absent.json")[0].code == "file"'

unpack_archive() { mkdir -p "$1" && tar -xzf "$root"/build/archive/*.tar.gz -C "$1" --strip-components 1; }

# In a Debian that has nothing but its base, and then Python and pip. It needs root.
try_debian() {
  local inside=(env -i PATH=/usr/bin:/usr/sbin unshare --pid --fork --mount-proc --root=debian --wd=/job)
  quietly debootstrap --variant=minbase stable debian
  unpack_archive debian/opt/dagweft
  mkdir debian/job
  cp -r digits images table.parquet try_program.sh "$root"/build/wheel/*.whl debian/job
  quietly "${inside[@]}" ./try_program.sh /opt/dagweft/bin/dagweft
  rm -r debian/opt/dagweft

  quietly "${inside[@]}" apt-get install --yes --no-install-recommends python3-venv
  quietly "${inside[@]}" python3 -m venv /opt/venv
  quietly python -m pip download debian/job/*.whl --dest debian/job/wheels --only-binary :all: \
    --python-version "$("${inside[@]}" python3 -c 'import platform; print(platform.python_version())')"
  quietly "${inside[@]}" /opt/venv/bin/pip install --no-index --find-links wheels dagweft
  quietly "${inside[@]}" ./try_program.sh /opt/venv/bin/dagweft
  quietly "${inside[@]}" /opt/venv/bin/python -c "$python_job"
}

case $1 in
  install)
    quietly cmake --install "$root/build" --prefix "$scratch/first"
    mv first moved
    if ldd moved/bin/dagweft moved/lib*/*.so | grep -F "$root/build"; then fail "that is not installed"; fi
    try_program "$scratch/moved"
    try_ranks "$scratch/moved" mpiexec
    try_surface "$scratch/moved"
    try_c "$scratch/moved" "$CC"
    [[ ! -x /usr/bin/cc ]] || try_c "$scratch/moved" /usr/bin/cc
    try_project -DCMAKE_PREFIX_PATH="$scratch/moved"
    # The system's compiler may be older than the one that built the library.
    if [[ -x /usr/bin/g++ ]] && (($(/usr/bin/g++ -dumpversion | cut -d. -f1) >= 12)); then
      rm -rf project/build
      try_project -DCMAKE_PREFIX_PATH="$scratch/moved" -DCMAKE_CXX_COMPILER=/usr/bin/g++
    fi
    ;;
  archive)
    unpack_archive unpacked
    try_closed "$scratch/unpacked"
    try_program "$scratch/unpacked"
    ;;
  wheel)
    python -m venv venv
    quietly venv/bin/pip install "$root"/build/wheel/*.whl
    try_closed "$(echo "$scratch"/venv/lib/*/site-packages/dagweft)"
    quietly env -i ./try_program.sh "$scratch/venv/bin/dagweft"
    quietly env -i venv/bin/python -c "$python_job"
    ;;
  debian) try_debian ;;
  conda)
    quietly rattler-build build --recipe "$root/packaging/conda" --channel conda-forge --output-dir channel
    rm -rf channel/bld
    quietly "$2" create --yes --prefix "$scratch/env" --override-channels \
      --channel "$scratch/channel" --channel conda-forge dagweft
    try_program "$scratch/env"
    try_project -DCMAKE_PREFIX_PATH="$scratch/env"
    quietly "$2" install --yes --prefix "$scratch/env" --override-channels --channel conda-forge openmpi
    try_ranks "$scratch/env" "$scratch/env/bin/mpiexec"
    mkdir -p "$root/build/conda"
    cp -r channel/{linux-*,noarch} "$root/build/conda"
    echo "The channel with the package is build/conda."
    ;;
  fetch)
    try_project -DDAGWEFT_GIT="file://$root" -DCMAKE_PREFIX_PATH="$root/.env/build" -DCMAKE_UNITY_BUILD=ON
    ;;
  *) fail "no such way: $1" ;;
esac
echo "package: $1 works"
