#!/usr/bin/env bash
# Runs the node tests of the onnx package. All must pass, but those that docs/operators.md explains.
set -euo pipefail
# shellcheck source=.ci/tools.bash
source .ci/tools.bash

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

python_env ops .ci/ops-requirements.txt
go build -o "$scratch/tenon" ./cmd/tenon
"$tools/ops/bin/python" -B -W ignore .ci/node-tests/write_cases.py "$scratch"
cd "$scratch/node"

mkdir ../excused ../bfloat16
mv test_bernoulli* test_training_dropout{,_default}{,_mask} test_dft_inverse{,_opset19} \
  test_cast{,like}_FLOAT{,16}_to_{,U}INT{2,4} test_castlike_FLOAT{,16}_to_{,U}INT{2,4}_expanded \
  test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True \
  test_image_decoder_decode_jpeg2k_rgb ../excused
mv test_attention_*_bf16{,_expanded} ../bfloat16

../tenon check . | sed '/^pass /d'
../tenon check ../bfloat16 --rtol 0.015625 | sed '/^pass /d' # ONNX's own tolerance for bfloat16
