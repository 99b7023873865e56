#!/usr/bin/env bash
# Compares the tasks with transformers and sentence-transformers, on checkpoints from the hub and seeded ones.
set -euo pipefail
# shellcheck source=.ci/tools.bash
source .ci/tools.bash

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

command -v espeak-ng > /dev/null || apt_install espeak-ng
python_env reference .ci/reference/requirements.txt
export OMP_NUM_THREADS=1 # Another check runs beside this one, and torch would spin for its core.
"$tools/reference/bin/pip" install --quiet --disable-pip-version-check --no-compile --no-deps --target "$scratch/optimum" \
  --requirement .ci/reference/optimum-requirements.txt
TENON_OPTIMUM=$scratch/optimum "$tools/reference/bin/python" -B -W ignore host/task/testdata/reference/main.py "$scratch"
TENON_TASK_REFERENCE=$scratch go test -count 1 -run WithPython ./host/task ./host/internal/format/sound
