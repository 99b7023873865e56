#!/usr/bin/env bash
# Compares Tenon's tokenizers with Hugging Face's. With BENCH set to a pattern, it runs those benchmarks too.
set -euo pipefail
# shellcheck source=.ci/tools.bash
source .ci/tools.bash

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

python_env reference .ci/reference/requirements.txt
"$tools/reference/bin/python" -B host/tokenizer/testdata/reference.py "$scratch"
TENON_TOKENIZER_REFERENCE=$scratch go test -count 1 -run AgreesWithHuggingFace -bench "${BENCH:-^$}" ./host/tokenizer
