#!/usr/bin/env bash
# Checks that what users made with the last release works with this tree: see "Compatibility" in
# docs/design.md. The release comes from git's history, so a shallow clone must fetch it first.
set -euo pipefail
# shellcheck source=.ci/tools.bash
source .ci/tools.bash

readonly commit=ed000b311d5497bd58b381e559bc86f4b11e9824 checkout=$PWD
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
readonly old=$scratch/old new=$scratch/new
export HF_HUB_OFFLINE=1 TENON_CACHE_DIR=$scratch/cache

python_env serve .ci/serve-requirements.txt
go build -o "$new/" ./cmd/tenon ./internal/apirecord
"$new/apirecord" > "$new/api.txt"
git archive --prefix release/ "$commit" | tar -x -C "$scratch"
cd "$scratch/release"
go build -o "$old/" ./cmd/tenon ./cmd/tenon-device-cpu
go build -C examples/device -o "$old/tenon-device-example" .
"$new/apirecord" > "$old/api.txt"

echo "Go names, flags, keys and routes"
"$tools/serve/bin/python" "$checkout/.ci/compatibility/compare.py" "$old" "$new"

echo "Ops and device plugins that the release built"
"$old/tenon" op new double --lang go
"$old/tenon" op build double
"$new/tenon" run double/op.wasm -i 'x=[1, -2.5]' | grep -E 'values +2 -5$'
mv "$old/tenon-device-cpu" "$old/tenon-device-released"
for device in example released; do
  PATH=$old "$new/tenon" plan digits --device "$device" --json | grep -F "\"device\": \"$device\""
  PATH=$old "$new/tenon" run digits --device "$device" | grep -F 'largest  index 3 (0.9967'
done

echo "The release's examples, against this tree"
cd examples
rm ./*/go.mod
go mod init example.com/examples
go work init . "$checkout"
go build ./...
go test -vet=off ./graph ./pipeline ./variables ./embed/pool
