#!/usr/bin/env bash
# Checks the CUDA device without a GPU: its PTX, its bindings, and its work on the driver's double.
set -euo pipefail

# shellcheck source=.ci/tools.bash
source .ci/tools.bash
# shellcheck source=devices/cuda/toolkit.bash
source devices/cuda/toolkit.bash
command -v g++ > /dev/null || apt_install g++
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export CGO_ENABLED=0
readonly kernels=devices/cuda/internal/kernels

devices/cuda/double/build "$toolkit" "$scratch/double" test &
building=$!
go build -o "$scratch/bin/" ./cmd/tenon ./cmd/tenon-device-cuda

echo "the PTX is current, and assembles"
mkdir -p "$scratch/generated/src"
go run -C "$kernels" ./gen -nvrtc "$toolkit/lib/libnvrtc.so.12" -out "$scratch/generated"
for file in src/arguments.cuh {kernels,quantized,tensor}.ptx; do
  cmp "$kernels/$file" "$scratch/generated/$file" || { echo "run devices/cuda/generate" >&2 && exit 1; }
done
for pair in kernels:60 kernels:90 quantized:61 quantized:90 tensor:80 tensor:90; do
  "$toolkit/bin/ptxas" --warning-as-error -arch "sm_${pair#*:}" -o /dev/null "$kernels/${pair%:*}.ptx"
done

echo "the bindings match NVIDIA's headers"
TENON_CUDA_TOOLKIT=$toolkit go test -count 1 -v -run Headers ./devices/cuda

# refused WORDS checks that both commands fail for one reason, and say the same.
refused() {
  local status=0
  "$scratch/bin/tenon" run digits --device cuda 2> "$scratch/said" || status=$?
  ((status == 1))
  grep "$1" "$scratch/said"
  "$scratch/bin/tenon" device list | grep -E "^cuda +unusable .*$1"
}
echo "what is missing is named"
PATH=$(dirname "$(command -v grep)") refused "go install ./cmd/tenon-device-cuda"
export PATH=$scratch/bin:$PATH
ldconfig -p | grep libcuda.so.1 || refused "install NVIDIA driver"
wait "$building"
LD_LIBRARY_PATH=$scratch/double CUDA_DOUBLE_DRIVER_VERSION=11040 refused "driver is too old"

echo "the device on the double"
export TENON_CUDA_DOUBLE=$scratch/double
go test -count 1 ./cmd/tenon-device-cuda &
testing=$!
LD_LIBRARY_PATH=$scratch/double:$scratch/double/blas tenon device test cuda | tee "$scratch/checks"
for check in {,Packed,Paged}Attention StorePages ReduceRows Rotate Conv {,Mixed,Quantized,Block,Integer}MatMul \
  QuantizedGather Bounds Quantize Dequantize Normalize order arenas concurrency errors cancellation leaks; do
  grep -Eq "^pass +$check " "$scratch/checks"
done
LD_LIBRARY_PATH=$scratch/double env -C "$scratch" tenon bench -c "$PWD/config.toml" digits --device cuda --runs 1 --profile |
  grep "cuda  Conv"
go test -count 1 -run CUDA ./host/task
wait "$testing"
