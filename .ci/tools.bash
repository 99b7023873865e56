# Installers for the scripts of CI, which source this file. Each does nothing the second time.

readonly tools=${XDG_CACHE_HOME:-$HOME/.cache}/tenon-ci
mkdir -p "$tools"

# apt_install PACKAGE... installs Debian packages.
apt_install() {
  local sudo=()
  [[ $(dpkg-query --show --showformat '${db:Status-Status}\n' "$@" 2>&1 | sort -u) == installed ]] && return
  ((EUID == 0)) || sudo=(sudo)
  (
    flock 9 # scripts run side by side, and apt does not wait for itself
    "${sudo[@]}" apt-get update -qq
    "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends \
      --option Dpkg::Options::=--force-unsafe-io "$@" > /dev/null
  ) 9> "$tools/apt.lock"
}

# conda_install PREFIX PACKAGE... installs packages of conda-forge, and not what they depend on.
# All share one cache of indexes and downloads, so they take turns.
conda_install() {
  flock "$tools/conda.lock" micromamba create --quiet --yes --no-deps --prefix "$1" --channel conda-forge "${@:2}"
}

# python_env NAME REQUIREMENTS makes the virtual environment $tools/NAME from a requirements file.
python_env() (
  env=$tools/$1
  exec 9> "$env.lock" && flock 9 # two scripts may share one
  cmp -s "$2" "$env/requirements.txt" && return
  python3 -m venv "$env"
  "$env/bin/pip" install --quiet --disable-pip-version-check --no-compile --requirement "$2"
  cp "$2" "$env/requirements.txt"
)
