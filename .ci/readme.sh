#!/usr/bin/env bash
# Runs the README's shell commands in a copy of the project, but for those that download.
set -euo pipefail

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
git ls-files -z | xargs -0 cp --parents --target-directory "$scratch"
cd "$scratch"

# The tests are a check of their own.
# shellcheck disable=SC2016 # these are backquotes of Markdown
sed -n '/^```sh$/,/^```$/p' README.md | grep -vE '^```|^go test |# downloads' > commands
grep -q '^go run ./cmd/tenon run ' commands
GOBIN=$scratch/bin HF_HUB_OFFLINE=1 TENON_CACHE_DIR=$scratch/cache bash -euxo pipefail commands
