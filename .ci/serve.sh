#!/usr/bin/env bash
# Uses `tenon serve` through unmodified clients, a load tool and a browser.
# SCREENSHOT names a file in which to keep a picture of the status page.
set -euo pipefail
# shellcheck source=.ci/tools.bash
source .ci/tools.bash

readonly analyzer_version=2.60.0 clients=host/serve/testdata
readonly python=$tools/serve/bin/python analyzer=$tools/perf-analyzer-$analyzer_version
scratch=$(mktemp -d)
server=
trap '[[ -z $server ]] || { kill "$server"; cat "$scratch/log"; }; rm -rf "$scratch"' EXIT
export PYTHONDONTWRITEBYTECODE=1

# NVIDIA builds it for a newer C library than Debian 12 has, so it runs on conda-forge's.
# It opens CUDA's runtime for any shared memory, though it needs no GPU.
install_analyzer() {
  [[ -e $analyzer/installed ]] && return
  conda_install "$analyzer" sysroot_linux-64=2.39 libstdcxx=16.2.0 libgcc=16.2.0
  python3 -m pip install --quiet --disable-pip-version-check --root-user-action ignore --no-deps --upgrade \
    --target "$analyzer/wheel" --platform manylinux_2_38_x86_64 --platform manylinux2014_x86_64 \
    "perf-analyzer==$analyzer_version" nvidia-cuda-runtime-cu12==12.9.79
  ln -sf "$analyzer/wheel/nvidia/cuda_runtime/lib/libcudart.so.12" "$analyzer/lib/libcudart.so"
  touch "$analyzer/installed"
}

perf_analyzer() {
  local libc=$analyzer/x86_64-conda-linux-gnu/sysroot/lib64
  "$libc/ld-linux-x86-64.so.2" --library-path "$libc:$analyzer/lib" "$analyzer/wheel/perf_analyzer/bin/perf_analyzer" "$@"
}

installs=()
apt_install chromium & installs+=($!)
python_env serve .ci/serve-requirements.txt & installs+=($!)
install_analyzer & installs+=($!)
go build -o "$scratch/tenon" ./cmd/tenon
for install in "${installs[@]}"; do wait "$install"; done

"$python" "$clients/served_models.py" "$scratch"
touch "$scratch/log"
"$scratch/tenon" -c "$scratch/config.toml" serve encoder "$scratch/models" --http 0 --grpc 0 2> "$scratch/log" &
server=$!
until [[ $(< "$scratch/log") =~ msg=serving\ http=([^ ]+)\ grpc=([^ ]+) ]]; do
  kill -0 "$server"
  sleep 0.1
done
readonly http=${BASH_REMATCH[1]} grpc=${BASH_REMATCH[2]}

"$python" "$clients/with_tritonclient.py" "$http" "$grpc"
"$python" "$clients/with_kserve.py" "$http" "$grpc"

for way in "-i http -u $http" "-i http -u $http --shared-memory system" "-i grpc -u $grpc" "-i grpc -u $grpc --async --streaming"; do
  # shellcheck disable=SC2086 # a way is several arguments
  perf_analyzer -m encoder -b 2 --shape input_ids:12 --shape attention_mask:12 --input-data zero \
    --concurrency-range 4 --request-count 400 $way | tee "$scratch/report"
  grep -Eq 'Successful request count: [1-9]' "$scratch/report"
  grep -Eq 'Concurrency: 4, throughput: [1-9]' "$scratch/report"
done

"$python" "$clients/with_browser.py" "$http" "${SCREENSHOT:-$scratch/status.png}"

kill -TERM "$server"
wait "$server"
server=
grep msg=draining "$scratch/log"
