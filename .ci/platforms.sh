#!/usr/bin/env bash
# Tests Windows under Wine, arm64 under qemu, and macOS's code on Linux.
# Arguments choose among them: windows, arm64, macos. docs/platforms.md says what this shows.
set -euo pipefail
# shellcheck source=.ci/tools.bash
source .ci/tools.bash

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# Most of the time goes on compiling for three more targets, so the compiler is spared what it can be.
export CGO_ENABLED=0
readonly lean=-gcflags=all=-dwarf=false
compile() { GOGC=400 go "$1" "$lean" "${@:2}"; }

# The packages that have a file for each OS, and the library, less its slow tests of arithmetic.
readonly per_os=(./internal/shm ./internal/client ./host/tensor ./host -run '^Test' -skip Random)

# tests ARG... is go test, but fails if a pattern has come to match nothing.
tests() {
  go test "$lean" -vet=off -short "$@" | awk '{ print } /no tests to run/ { bad = 1 } END { exit bad }'
}

# default_run TENON...
default_run() { "$@" run | grep 'largest  index 3 (0.9967'; }

# start_wine keeps a program waiting until this shell ends. Otherwise Wine's server stops whenever it is
# idle, and the test that starts it again lends it a pipe, for whose end `go test` waits only a minute.
start_wine() {
  coproc wine cmd
  read -r <&"${COPROC[0]}" # its greeting comes once Wine is ready
  local -r library=$WINEPREFIX/drive_c/windows/system32/bcryptprimitives.dll
  [[ -f $library ]] || x86_64-w64-mingw32-gcc -shared -o "$library" .ci/platforms/bcryptprimitives.c -ladvapi32
}

windows() {
  export WINEPREFIX=$tools/wine WINEDEBUG=-all WINEDLLOVERRIDES='mscoree,mshtml=' GOOS=windows GOARCH=amd64
  apt_install wine wine64 gcc-mingw-w64-x86-64-win32 &
  compile build -o "$scratch/tenon.exe" ./cmd/tenon
  # Wine has no Go with which the tests could build their op.
  GOOS=wasip1 GOARCH=wasm go build -trimpath -buildmode=c-shared -o "$scratch/kit.wasm" ./host/internal/run/sandbox/testdata/kit
  printf '{"Replace": {"%s": "%s"}}' "$(go env GOROOT)/src/testing/wine_windows.go" .ci/platforms/testing_windows.go > "$scratch/overlay"
  wait $!
  start_wine
  default_run wine "$scratch/tenon.exe"
  TENON_TEST_KIT=Z:$scratch/kit.wasm tests -exec wine -overlay "$scratch/overlay" ./host/internal/run/sandbox "${per_os[@]}"
}

arm64() {
  local -r qemu=$PWD/.ci/platforms/on-arm64
  export GOARCH=arm64
  apt_install qemu-user &
  compile build -o "$scratch/tenon-arm64" ./cmd/tenon
  wait $!
  default_run "$qemu" "$scratch/tenon-arm64"
  "$qemu" "$scratch/tenon-arm64" device list | grep -E '^cpu +ready .*neon'
  tests -exec "$qemu" ./devices/cpu ./devices/cpu/internal/simd -run '^Test(KernelsAgree|RandomCases|FunctionsAreAccurate|Rounding|ARowOf)/neon'
  # This core has no dot products.
  QEMU_CPU=cortex-a53 tests -exec "$qemu" ./devices/cpu -run '^TestKernelsAgree/neon/1_threads/^(q8_0|matmul_int8_int8)'
  tests -exec "$qemu" ./internal/shm ./host/tensor
  # These ops are small. One that is written in Go is slow to compile under qemu.
  tests -exec "$qemu" ./host/internal/run/sandbox -run '^Test(AModuleIsATarget|MalformedStrings|CancellingAndClosing)'
}

macos() {
  local -r unoptimised='-gcflags=all=-dwarf=false -N -l' # none of it is run
  GOOS=darwin GOARCH=arm64 compile build "$unoptimised" -o "$scratch/tenon-macos" ./cmd/tenon
  GOOS=darwin GOARCH=arm64 compile vet "$unoptimised" ./...
  # With the usual flags, all but Tenon's own packages are compiled already.
  go test -tags tenon_portable -vet=off -short "${per_os[@]}"
}

# They run side by side, so that one compiles while another downloads or sleeps.
(($#)) || set -- windows arm64 macos
declare -A checks
for platform; do
  case $platform in
    windows) windows ;;
    arm64) arm64 ;;
    macos) macos ;;
    *) echo "expected windows, arm64 or macos" && exit 2 ;;
  esac > "$scratch/$platform.log" 2>&1 &
  checks[$platform]=$!
done
status=0
for platform; do
  verdict=passed
  wait "${checks[$platform]}" || verdict=FAILED status=1
  printf '\n-- %s %s (by %ss)\n' "$platform" "$verdict" "$SECONDS"
  cat "$scratch/$platform.log"
done
exit "$status"
