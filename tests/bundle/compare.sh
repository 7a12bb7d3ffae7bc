#!/usr/bin/env bash
# Prints where the CPU device differs from the GPU: in PTX instructions, in texture lookups, and in
# the runtime's answers to mistakes. Some differences are allowed, so they are for a person to read.
# It needs a GPU of compute capability 9.0, and CUDA 13 in CUDA_PATH or /usr/local/cuda.
set -u
cd "$(dirname "$0")/compare" || exit

toolkit=${CUDA_PATH:-/usr/local/cuda}
export PATH="$PATH:$toolkit/bin" CUDA_PATH="$toolkit" CLEAVE_JIT=off

on_both() {
    echo "== $*"
    diff -U0 --label GPU --label CPU <(CLEAVE_DEVICE=gpu "$@") <(CLEAVE_DEVICE=cpu "$@")
}

echo "== ./compare-forms"
./compare-forms
on_both ./textures
for group in $(./mistakes); do
    on_both ./mistakes "$group"
done
