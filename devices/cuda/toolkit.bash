# Installs the parts of CUDA that need no GPU, once, and sets $toolkit to their folder. Source it.
# The PTX that NVRTC 12.0 writes runs on every driver from 525 on.

toolkit=${XDG_CACHE_HOME:-$HOME/.cache}/tenon-ci/cuda
mkdir -p "$(dirname "$toolkit")"
(
  flock 9
  [[ -f $toolkit/targets/x86_64-linux/include/cublasLt.h ]] && exit
  micromamba create -q -y -p "$toolkit" -c conda-forge cuda-nvrtc=12.0.76 cuda-nvcc-tools=12.0.76 cuda-cudart-dev=12.0.107
  # Only the headers: cuBLAS itself is hundreds of megabytes.
  micromamba install -q -y -p "$toolkit" -c conda-forge --no-deps cuda-nvcc-dev_linux-64=12.0.76 libcublas-dev=12.0.1.189
) 9> "$(dirname "$toolkit")/conda.lock" # the one that conda_install takes
