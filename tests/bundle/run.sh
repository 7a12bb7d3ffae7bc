#!/bin/sh
# Runs every program of the bundle on the GPU: through cleavecc's runtime, and through NVIDIA's alone.
# It needs a GPU of compute capability 8.0 or more, and CUDA 13 in CUDA_PATH or /usr/local/cuda.
# `run.sh cpu` checks the bundle itself on the CPU device, and needs neither.
set -u
cd "$(dirname "$0")" || exit

toolkit=${CUDA_PATH:-/usr/local/cuda}
export LD_LIBRARY_PATH="$PWD/lib:$toolkit/lib64:$toolkit/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
export CLEAVE_DEVICE="${1:-gpu}"
runtimes="cleave nvidia"
[ "$CLEAVE_DEVICE" = gpu ] || runtimes=cleave

passed=0
failed=0
for runtime in $runtimes; do
    for program in "$runtime"/*; do
        if timeout 300 "./$program" >stdout 2>stderr && [ "$(tail -n 1 stdout)" = ok ]; then
            passed=$((passed + 1))
        else
            failed=$((failed + 1))
            echo "FAILED $program"
            tail -q -n 5 stdout stderr | sed 's/^/    /'
        fi
    done
done
rm -f stdout stderr
echo "$passed passed, $failed failed"
[ "$failed" = 0 ]
