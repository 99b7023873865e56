#!/usr/bin/env bash
# Writes, tests, builds and runs an op in each language as a user would, and checks the example ops.
set -euo pipefail
# shellcheck source=.ci/tools.bash
source .ci/tools.bash

readonly checkout=$PWD rust_version=1.96.0
readonly rust=$tools/rust-$rust_version python=$tools/ops/bin/python
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# The standard library for WebAssembly must match the compiler, so both come from conda-forge.
install_rust() {
  [[ -e $rust/installed ]] && return
  conda_install "$rust" {rust,rust-std-"$(uname -m)"-unknown-linux-gnu,rust-std-wasm32-unknown-unknown}="$rust_version"
  touch "$rust/installed"
}

installs=()
apt_install clang lld wabt & installs+=($!)
install_rust & installs+=($!)
python_env ops .ci/ops-requirements.txt & installs+=($!)
go build -o "$scratch/bin/tenon" ./cmd/tenon
GOOS=wasip1 GOARCH=wasm go vet -trimpath ./ops/sdk/go ./examples/embed/... ./host/internal/run/sandbox/testdata/kit
for install in "${installs[@]}"; do wait "$install"; done
export PATH=$scratch/bin:$rust/bin:$PATH TENON_CACHE_DIR=$scratch/cache ORT_DISABLE_TELEMETRY=1
go test ./host/internal/source/toolchain -run 'DefaultAttributes|OutsideTheFolder' # which skip a language that has no compiler

# expect STATUS TEXT... -- ARGUMENT... runs tenon, and fails unless it exits so and prints every text.
expect() {
  local wanted=$1 status=0 texts=() text
  while shift && [[ $1 != -- ]]; do texts+=("$1"); done
  tenon "${@:2}" > "$scratch/output" 2>&1 || status=$?
  for text in "${texts[@]}"; do
    ((status == wanted)) && grep -qF -- "$text" "$scratch/output" && continue
    cat "$scratch/output"
    echo "tenon ${*:2}: expected the status $wanted and '$text', got the status $status" >&2
    exit 1
  done
}

(
  # No registry can be reached, and nothing that one gave earlier is in sight.
  export GOPROXY=off GOTOOLCHAIN=local GOMODCACHE=$scratch/no-modules CARGO_NET_OFFLINE=true CARGO_HOME=$scratch/no-crates
  mkdir "$scratch/empty" && cd "$scratch/empty"
  for language in go rust c; do
    tenon op new "in-$language" --lang "$language"
    tenon op build "in-$language"
  done
  sed -n '/^(module/,/^`/p' "$checkout/docs/op-abi.md" | sed '$d' | wat2wasm - -o from-the-docs.wasm
  for module in in-{go,rust,c}/op.wasm from-the-docs.wasm; do
    expect 0 'values   2 -5 7' -- run "$module" -i 'x=[1, -2.5, 3.5]'
  done
  (cd in-go && go test ./...)
  (cd in-rust && cargo test --quiet --workspace)
  (cd in-c && cc -Wall -Wextra -Werror -Isdk op_test.c -o op_test && ./op_test)

  (cd in-rust && cargo fmt --all --check && cargo clippy --quiet --workspace --all-targets -- -D warnings)
  for crate in in-rust "$checkout/examples/swiglu"; do
    (cd "$crate" && cargo fmt --check &&
      cargo clippy --quiet --locked --target wasm32-unknown-unknown --target-dir "$scratch/clippy" -- -D warnings)
  done

  # A trap names the function that the compiler put it in.
  sed -i 's/2 \* x->f32\[i\]/x->f32[i + 100000000]/' in-c/op.c
  sed -i 's/2.0 \* x/x * shape[1] as f32/' in-rust/src/lib.rs
  tenon op build in-c && tenon op build in-rust
  expect 1 'op in-c: trap: out of bounds' tenon_run -- run in-c/op.wasm -i 'x=[1]'
  expect 1 'op in-rust: ' 'index out of bounds' tenon_run -- run in-rust/op.wasm -i 'x=[1]'
)

"$python" -c 'import numpy, sys; numpy.save(sys.argv[1], numpy.float16([[1.5], [-7]]))' "$scratch/halves.npy"
tour=(-c ops/sdk/testdata/config.toml -i "any=$scratch/halves.npy")
expect 0 '"file-file+" "file-file+木"' 'float16[2, 1]' '1.5 -7' 'a line from C' 'a line from Rust' -- \
  run both "${tour[@]}" -i 'text=["", "木"]'
expect 1 'op c: no text for C' -- run c "${tour[@]}" -i 'text=[]'
expect 1 'op rust: no text for Rust' -- run rust "${tour[@]}" -i 'text=[]'

for example in resize swiglu; do
  expect 0 'output ' -- run -c "examples/$example/config.toml"
  "$python" "examples/$example/check.py" tenon
done
"$python" examples/embed/check.py tenon
