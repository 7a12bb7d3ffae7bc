#!/usr/bin/env bash
# Runs fixtures with the newest CUDA 13 toolkit and the newest CMake, both fetched with pip.
# usage: newest.sh CLEAVECC [FILTER...]
set -euo pipefail
cd "$(dirname "$0")/.."
export CLEAVECC=$1
filters=("${@:2}")
((${#filters[@]} > 0)) || filters=(builds/ driver/ run/ samples/)

wheels=$(mktemp -d)
trap 'rm -rf "$wheels"' EXIT
python3 -m pip install --quiet --disable-pip-version-check --only-binary=:all: --target "$wheels" \
    cmake 'cuda-toolkit[nvcc,cudart,cccl,crt,nvvm,curand,profiler,cublas,cufft,nvrtc]==13.*' \
    'nvidia-cuda-cuobjdump==13.*' 'nvidia-cuda-nvdisasm==13.*'

# Without its Python wrapper, CMake needs no PYTHONPATH.
export CUDA_PATH=$wheels/nvidia/cu13 PATH=$wheels/cmake/data/bin:$PATH
[[ $(command -v cmake) == "$wheels"/* && $("$CLEAVECC" --print-path toolkit) == "$CUDA_PATH" ]]
"$CLEAVECC" --version
cmake --version

status=0
for filter in "${filters[@]}"; do
    cargo test --release --locked --package cleave-tests --test fixtures -- "$filter" || status=1
done
exit $status
