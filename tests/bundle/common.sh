# What the bundle's scripts share. Each starts in the bundle's folder.
# shellcheck shell=bash

export CUDA_PATH=${CUDA_PATH:-/usr/local/cuda}
export PATH="$PATH:$CUDA_PATH/bin"
export LD_LIBRARY_PATH="$PWD/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
RESULTS=${RESULTS:-$PWD/results}
mkdir -p "$RESULTS" || exit
failures=0

# Runs a program, and ends it if it hangs.
limited() {
    timeout --kill-after=2 "${LIMIT:-20}" "$@"
}

fail() {
    failures=$((failures + 1))
    echo "FAILED $*"
}

finish() {
    echo "$failures failed"
    exit $((failures > 0))
}
