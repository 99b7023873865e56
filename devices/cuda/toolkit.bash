# Installs the parts of CUDA that need no GPU, once, and sets $toolkit to their folder. Source it.
# The PTX that NVRTC 12.0 writes runs on every driver from 525 on.

toolkit=${XDG_CACHE_HOME:-$HOME/.cache}/tenon-ci/cuda
mkdir -p "$(dirname "$toolkit")"
(
  flock 9
  [[ -x $toolkit/bin/ptxas ]] ||
    micromamba create -q -y -p "$toolkit" -c conda-forge cuda-nvrtc=12.0.76 cuda-nvcc-tools=12.0.76 cuda-cudart-dev=12.0.107
) 9> "$toolkit.lock"
