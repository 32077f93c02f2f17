#!/usr/bin/env bash
# Runs the shell blocks of the given pages, or of each tutorial, as a reader would in a new folder.
set -euo pipefail
root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
PATH=$root/build/bin:$PATH

(($#)) || set -- "$root"/docs/{tutorial-*,forecasting}.md
for page; do
  folder=$scratch/$(basename "$page")
  mkdir "$folder"
  ln -s "$root"/{examples,LICENSE} "$folder"
  commands=$(awk '/^```/ { inside = $0 == "```sh"; next } inside' "$page")
  if ! (cd "$folder" && bash -eux -c "$commands") >"$scratch/log" 2>&1; then
    cat "$scratch/log" >&2
    exit 1
  fi
  echo "$(basename "$page"): $(grep -c '^+ dagweft' "$scratch/log") commands ran"
done
