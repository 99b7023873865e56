#!/usr/bin/env bash
# Builds examples/device outside the checkout, as a vendor would, and uses it.
set -euo pipefail

readonly checkout=$PWD
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

go build -o "$scratch/bin/tenon" ./cmd/tenon
cp -r examples/device "$scratch/source"
cd "$scratch/source"
go mod edit -replace "github.com/tenon-runtime/tenon=$checkout"
go build -mod=mod -o "$scratch/bin/tenon-device-example" .
export PATH=$scratch/bin:$PATH

tenon device list | tee "$scratch/list"
grep -Eq '^example +ready' "$scratch/list"
tenon device test example | tee "$scratch/checks"
for check in Conv order arenas concurrency errors cancellation leaks; do
  grep -Eq "^pass +$check " "$scratch/checks"
done

cd "$checkout"
tenon plan digits --device example | grep 'it runs only convolutions'
tenon run digits --device example | grep 'largest  index 3 (0.9967'
go test -count=1 -v -run '^TestTheExampleDeviceRunsEveryConvolutionOfResNet18$' ./host | tee "$scratch/resnet"
grep -q -- '--- PASS: .*/seeded' "$scratch/resnet"
