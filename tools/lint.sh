#!/usr/bin/env bash
# Behind `./dev lint`: checks the given files and folders, or everything, and reports all faults.
set -uo pipefail

# The chosen files whose names match the pattern $1.
files() { git ls-files --cached --others --exclude-standard -- "${chosen[@]}" | grep -E "$1"; }

# What the build compiles for each source: its folder's unity file, or else the source itself.
# Those of the sanitizers would only repeat them.
units() {
  for source in $(files '\.cpp$'); do
    grep -rlF --include='unity_*.cxx' --exclude-dir={sanitize,races,venv,dagweft_thread_tests.dir} \
      "\"$PWD/$source\"" "$build" || echo "$source"
  done | sort -u
}

# Runs the command that follows on the files that $1 lists.
check() { [[ -z $1 ]] || xargs -d '\n' "${@:2}" <<<"$1" || status=1; }

build=${DAGWEFT_BUILD:-build}
chosen=("${@:-.}")
ls -d -- "${chosen[@]}" >/dev/null || exit 2
status=0
check "$(files '\.[ch](pp)?$')" clang-format --dry-run --Werror
check "$(files '\.(js|css)$')" biome check --error-on-warnings
check "$(files '\.py$')" ruff check --quiet
check "$(files '\.py$')" ruff format --quiet --diff
# The package needs its own environment and generated files, so `./dev python` lints it.
[[ $build == build-python ]] || chosen+=(':!python' ':!tools/generate/python')
check "$(files '\.py$')" mypy --no-error-summary
# The peers' programs are not part of the build, and need headers that it does not have.
chosen+=(':!tools/peers')
# clang-tidy reads GCC's command lines, and must find the headers that GCC finds by itself. Under
# Clang, doctest would name tests by their lines, which clash in a unity file.
check "$(units)" -n 1 -P "$(nproc)" clang-tidy -p "$build" --quiet \
  --extra-arg="--target=$(g++ -dumpmachine)" --extra-arg="--sysroot=$(g++ -print-sysroot)" \
  --extra-arg="--gcc-install-dir=$(dirname "$(g++ -print-libgcc-file-name)")" \
  --extra-arg="-isystem$PWD/.env/build/include" \
  --extra-arg=-DDOCTEST_COUNTER=__COUNTER__
exit $status
