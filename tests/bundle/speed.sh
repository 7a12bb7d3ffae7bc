#!/bin/sh
# Times the same kernels as nvcc and as cleavecc compiled them, and checks that their results agree.
# An argument sets the side of the arrays. It needs what run.sh needs.
set -eu
cd "$(dirname "$0")/speed"
export CLEAVE_DEVICE=gpu

for build in nvcc nvidia cleave; do
    "./$build" "$@" >"$build.txt"
done
paste nvcc.txt nvidia.txt cleave.txt | awk '
# Each line has a name, milliseconds and a checksum three times: from nvcc, from us without the
# shim, and from us with it.

function differs(ours, theirs) {
    return ours !~ /^-?[0-9]/ || (ours - theirs) ^ 2 > (0.001 * theirs) ^ 2
}

BEGIN { printf "%-24s %10s %10s %8s\n", "kernel", "nvcc ms", "ours ms", "speed" }

$1 == "empty_launch" {
    launch = sprintf("an empty launch: %.2f us on the runtime alone, %.2f us through the shim", \
                     1000 * $5, 1000 * $8)
    next
}

{
    wrong = $4 != $1 || $7 != $1 || differs($6, $3) || differs($9, $3)
    printf "%-24s %10.4f %10.4f %8.2f%s\n", $1, $2, $5, $2 / $5, wrong ? "  RESULTS DIFFER" : ""
    faults += wrong
    logarithms += log($2 / $5)
    kernels++
}

END {
    printf "geometric mean of %d speeds: %.2f\n%s\n", kernels, exp(logarithms / kernels), launch
    exit faults > 0
}
'
