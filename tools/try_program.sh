#!/usr/bin/env bash
# Does a job of each kind with the program $1, so that it calls each of its libraries. It needs only
# a shell, and the files that tools/package.sh puts in the current folder.
set -euxo pipefail
dagweft=$1

"$dagweft" --version
"$dagweft" train digits/model.json --out run --overwrite
"$dagweft" eval run --json | grep -E 'accuracy": (0\.9|1)'
"$dagweft" predict run --data digits/digits.csv | wc -l | grep -x "$(wc -l <digits/digits.csv)"
"$dagweft" draw run -o model.svg
"$dagweft" draw run -o model.html
grep -q strokes model.svg
grep -q "<style" run/report.html
"$dagweft" export run -o model.onnx
"$dagweft" import model.onnx --out imported --overwrite

"$dagweft" init table.parquet --target label -o parquet.json
"$dagweft" init images -o images.json
for model in parquet images; do
  "$dagweft" train $model.json --out $model-run --overwrite --set train.epochs=1
  rm $model.json
done
