#!/usr/bin/env bash
# Behind `./dev fuzz`: runs the fuzzer $1, or `all`, and passes the other arguments to libFuzzer.
set -euo pipefail

if [[ $1 == all ]]; then
  for source in tools/fuzz/*.cpp; do "$0" "$(basename "$source" .cpp)" "${@:2}"; done
  exit
fi

folder=build/fuzz/$1
python tools/fuzz/seeds.py "$1" "$folder"
mkdir -p "$folder/corpus"
# Leaks are found at the end. Looking for them after each input would take most of the time.
exec "build/sanitize/bin/fuzz_$1" -dict="$folder/dictionary" -artifact_prefix="$folder/" \
  -max_len=16384 -entropic_scale_per_exec_time=1 -detect_leaks=0 -timeout=60 -rss_limit_mb=4096 -print_final_stats=1 \
  "${@:2}" "$folder/corpus" "$folder/seeds"
