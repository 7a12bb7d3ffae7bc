#!/usr/bin/env bash
# Runs the bundle's checks on a GPU, the most telling first: all.sh [PART...]
# Each part takes under ten minutes, and writes into the folder RESULTS as it goes.
set -u
RESULTS=$(realpath -m "${RESULTS:-results}")
export RESULTS
cd "$(dirname "$0")" || exit
# shellcheck source=tests/bundle/common.sh
. ./common.sh

declare -A commands=(
    [programs]='./run.sh cleave'
    [tuned]='./speed.sh tuned'
    [kernels]='./speed.sh time'
    [runtime]='./compare.sh runtime'
    [without-shim]='./run.sh nvidia'
    [profile]='./profile.sh'
    [forms]='./compare.sh forms'
)
[ $# -gt 0 ] || set -- programs tuned kernels runtime without-shim forms profile

limited nvidia-smi >"$RESULTS/card.txt" 2>&1
for part in "$@"; do
    command=${commands[$part]:?"is no part; there are ${!commands[*]}"}
    echo "== $part"
    timeout --kill-after=5 570 bash -c "$command" 2>&1 | tee "$RESULTS/$part.txt"
    status=${PIPESTATUS[0]}
    echo "$part: status $status" >>"$RESULTS/summary.txt"
    [ "$status" = 0 ] || fail "$part"
done
finish
