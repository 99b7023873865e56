#!/usr/bin/env bash
# Embeds sentences on a Ray cluster of two nodes, kills an actor midway, and compares with one host.
# The argument is how many sentences: 10000 before a release. It needs root, for namespaces.
set -euo pipefail
# shellcheck source=.ci/tools.bash
source .ci/tools.bash

readonly sentences=${1:-800} python=$tools/ray/bin/python
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

python_env ray .ci/ray-requirements.txt & install=$!
go build -o "$scratch/bin/tenon" ./cmd/tenon
export PATH=$scratch/bin:$PATH
tenon fetch embed # while there is a network
wait "$install"
apt_install iproute2
"$python" -m pip install --quiet --disable-pip-version-check --no-deps --target "$scratch/site" ./python
export PYTHONPATH=$scratch/site PYTHONPYCACHEPREFIX=$tools/ray/bytecode
unset PYTHONDONTWRITEBYTECODE # each of Ray's processes would compile all of Ray again

"$python" host/serve/testdata/served_models.py "$scratch"
(cd "$scratch" && "$python" "$OLDPWD/python/tests/predictor.py")

# Ray stays on loopback. Unless its home has this file, it asks cloud metadata services where it
# is, even with usage statistics off.
echo 'provider: {type: local}' > "$scratch/ray_bootstrap_config.yaml"
XDG_CACHE_HOME=$(dirname "$tools") HOME=$scratch HF_HUB_OFFLINE=1 \
  RAY_TMPDIR=$scratch RAY_USAGE_STATS_ENABLED=0 RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER=0 \
  unshare --net --pid --fork --kill-child --mount-proc \
  sh -c 'ip link set lo up && "$@"' - "$python" python/tests/cluster.py "$sentences" "$scratch"
