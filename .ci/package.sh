#!/usr/bin/env bash
# Uses the linux/amd64 packages outside the checkout, and checks the API record, the image's command
# line and the KServe manifests. It needs root, for namespaces.
# With the argument `release`, it also tries examples/search, installs HEAD from a git URL, and applies
# the manifests to a Kubernetes API server.
set -euo pipefail
# shellcheck source=.ci/tools.bash
source .ci/tools.bash

readonly checkout=$PWD module=github.com/tenon-runtime/tenon goreleaser_version=2.11.2
readonly goreleaser=$tools/goreleaser-$goreleaser_version/bin/goreleaser python=$tools/serve/bin/python
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export PYTHONDONTWRITEBYTECODE=1

install_goreleaser() {
  [[ -x $goreleaser ]] || conda_install "${goreleaser%/bin/*}" "goreleaser=$goreleaser_version"
}

# ask_server URL BODY COMMAND... starts a server with no network but loopback, and prints its answer.
# Whatever the command started ends with the namespace.
ask_server() {
  # shellcheck disable=SC2016 # the inner shell expands these
  unshare --net --pid --fork --kill-child --mount-proc bash -ec '
    ip link set lo up
    "${@:3}" >&2 &
    until (: < /dev/tcp/127.0.0.1/8000) 2> /dev/null; do kill -0 $!; sleep 0.1; done
    curl --silent --show-error --fail-with-body --noproxy "*" ${2:+--data "$2"} "127.0.0.1:8000$1"' - "$@"
}

# use TENON runs a model, builds an op and serves it, in a new folder.
use() (
  cd "$(mktemp -d -p "$scratch")"
  cp "$checkout"/examples/digits/digits.onnx .
  sed -n '/^\[models.digits/,/^]] }/{s|examples/digits/||;p}' "$checkout/config.toml" > config.toml
  "$1" run digits | grep 'largest  index 3 '
  "$1" op new double --lang go
  "$1" op build double
  ask_server /v2/models/double/infer '{"inputs": [{"name": "x", "datatype": "FP32", "shape": [2], "data": [1, -2.5]}]}' \
    "$1" serve digits double=double/op.wasm | grep -F '"data":[2,-5]'
)

check_api() {
  go run ./internal/apirecord | diff api.txt - && return
  echo "The exported API has changed. If you mean it:" >&2
  echo "  go run ./internal/apirecord > api.txt" >&2
  return 1
}

check_packages() {
  "$goreleaser" check
  sed "s/targets: .*/targets: [linux_amd64]/; \$a dist: $scratch/dist" .goreleaser.yaml > "$scratch/goreleaser.yaml"
  "$goreleaser" release --snapshot --config "$scratch/goreleaser.yaml"
  (
    cd "$scratch/dist"
    sha256sum --check checksums.txt
    mkdir archive
    tar -C archive -xf tenon_*.tar.gz
    mkdir -p root/var/lib/dpkg
    dpkg --root root --log /dev/null --ignore-depends libc6 --install ./*.deb
    local usr=$PWD/root/usr
    cmp archive/tenon "$usr/bin/tenon"
    diff -r archive/ops "$usr/share/tenon/ops"
    cmp archive/completions/tenon.bash "$usr/share/bash-completion/completions/tenon"
    grep -q 'Mozilla Public License' "$usr/share/doc/tenon/NOTICES" # go-plugin's
    for op in tokenize mean_pool resize; do test -s "archive/ops/$op.wasm"; done

    # shellcheck disable=SC2030 # it is meant for this subshell alone
    PATH=$usr/bin:$PATH
    tenon version | grep -x "tenon  *v$("$python" -c 'import json; print(json.load(open("metadata.json"))["version"])')"
    tenon device list | grep '^cuda '
    printf '[devices.apart]\nplugin = "tenon-device-cpu"' > config.toml
    tenon device list | grep -E '^apart +ready'
    tenon run archive/ops/mean_pool.wasm -i 'hidden=[[[1], [5], [9]]]' -i 'attention_mask=[[1, 1, 0]]' | grep -E 'values +3$'
    use "$usr/bin/tenon"
  )
}

check_image() {
  deploy/image-root "$scratch/image"
  unshare --net --pid --fork --kill-child --mount-proc "$python" deploy/check_image.py "$scratch/image"
  "$python" deploy/check_manifests.py
}

check_crds() {
  local -r kubernetes=$tools/kubernetes-1.34.3 kserve=github.com/kserve/kserve@v0.17.0
  [[ -x $kubernetes/bin/kubectl ]] ||
    micromamba create --quiet --yes --prefix "$kubernetes" --channel conda-forge kubernetes-{server,client}=1.34.3 etcd
  go -C "$scratch" mod download "$kserve"
  # shellcheck disable=SC2031 # the packages are meant to be off it
  PATH=$kubernetes/bin:$PATH unshare --net --pid --fork --kill-child --mount-proc \
    deploy/check_crds "$(go env GOMODCACHE)/$kserve/config/crd/full"
}

check_search() {
  (cd examples/search && go generate && go test ./... && go build -o "$scratch/search" .)
  cp examples/search/documents.txt "$scratch"
  (cd "$scratch" && ask_server '/search?q=why+are+there+tides&n=1' '' env -i ./search -http 127.0.0.1:8000 documents.txt) | grep Moon
}

check_git_url() (
  git clone --quiet --bare . "$scratch/tenon.git"
  export GOPRIVATE=${module%/*} GIT_CONFIG_COUNT=1
  export GIT_CONFIG_KEY_0=url.file://$scratch/tenon.git.insteadOf GIT_CONFIG_VALUE_0=https://$module
  mkdir "$scratch/user" && cd "$scratch/user"
  GOBIN=$scratch/installed go install "$module/cmd/tenon@latest"
  "$scratch/installed/tenon" version | grep -E '^tenon +v[0-9]'
  use "$scratch/installed/tenon"

  cp "$checkout"/examples/graph/*.go .
  go mod init example.com/user
  go get "$module/host@latest"
  go test .
)

installs=()
apt_install ca-certificates clang curl iproute2 lld & installs+=($!)
install_goreleaser & installs+=($!)
python_env serve .ci/serve-requirements.txt & installs+=($!)
check_api
for install in "${installs[@]}"; do wait "$install"; done
check_packages
check_image
if [[ ${1:-} == release ]]; then
  check_search
  check_git_url
  check_crds
fi
