#!/usr/bin/env bash
# Tests the tiers of amd64 on CPUs that Bochs emulates. It is too slow for every change: run it before a release.
# Arguments choose among the CPUs below. docs/platforms.md says what this shows.
set -euo pipefail
# shellcheck source=.ci/tools.bash
source .ci/tools.bash

export BOCHS_ROOT=$tools/bochs CGO_ENABLED=0

# unpack_bochs unpacks Debian 13's Bochs, the first with AVX-VNNI, and what it boots. It installs none of it.
unpack_bochs() {
  local -r apt=$(mktemp -d) mirror=$(apt-get indextargets --format "\$(REPO_URI)" 'Label: Debian' | head -n 1)
  local -r options=(-qq -o Dir::Etc::sourcelist=/dev/null -o Dir::Etc::sourceparts="$apt" -o APT::Sandbox::User="$(id -un)"
    -o Dir::State::lists="$apt/lists" -o Dir::State::status=/dev/null -o Dir::Cache="$apt" -o Dir::Cache::archives="$apt" -o Debug::NoLocking=true)
  echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror trixie main" > "$apt/trixie.list"
  mkdir "$apt/lists"
  apt-get "${options[@]}" update
  apt-get "${options[@]}" install --download-only --no-install-recommends \
    bochs bochs-term bochsbios vgabios isolinux syslinux-common busybox-static linux-image-cloud-amd64
  for package in "$apt"/{lib,zlib,bochs,vgabios,isolinux,syslinux,busybox,linux-image}*.deb; do
    dpkg --extract "$package" "$apt/root"
  done
  mv "$apt/root" "$BOCHS_ROOT"
  rm -rf "$apt"
}

# on CPU TIER PATTERN runs the tests that a pattern picks, and fails if the tier was skipped.
on() {
  go test -exec "$PWD/.ci/platforms/on-bochs $1" -count 1 -timeout 0 -v ./devices/cpu -run "$3" |
    awk -v passed="--- PASS: .*/$2" '$0 ~ passed { count++; next } !/=== RUN/ { print } END { print count + 0, "passed"; exit !count }'
}

apt_install genisoimage
[[ -d $BOCHS_ROOT ]] || unpack_bochs

readonly integers='TestKernelsAgree/TIER/1_threads/^(q[0-9]|matmul_u?int8_u?int8|conv.*int8)'
(($#)) || set -- sapphire_rapids arrow_lake corei7_skylake_x
for cpu; do
  case $cpu in
    sapphire_rapids) on "$cpu" avx512 'TestKernelsAgree/avx512/1_threads|Test.*(Row|Rounding|Tied|SameBits)/avx512' ;;
    arrow_lake) on "$cpu" avxvnni "${integers/TIER/avxvnni}|Test(ARowOf|Rounding)/avxvnni" ;;
    corei7_skylake_x) on "$cpu" avx512 "${integers/TIER/avx512}" ;; # which has no VNNI
    *) echo "expected sapphire_rapids, arrow_lake or corei7_skylake_x" && exit 2 ;;
  esac
done
