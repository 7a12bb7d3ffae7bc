#!/usr/bin/env bash
# Times the same kernels as nvcc and as cleavecc compiled them, and compares their whole results:
# speed.sh [time|tuned] [SIDE]. The side is that of the square arrays, a power of two.
set -u
cd "$(dirname "$0")" || exit
# shellcheck source=tests/bundle/common.sh
. ./common.sh
export CLEAVE_DEVICE=${CLEAVE_DEVICE:-gpu}
# One program holds many kernels.
LIMIT=${LIMIT:-100}

sets=(tuned time)
case ${1:-} in time | tuned) sets=("$1") && shift ;; esac

for set in "${sets[@]}"; do
    for build in nvcc nvidia cleave; do
        limited "speed/$set-$build" time "$@" >"$RESULTS/$set-$build.txt" || fail "$set-$build"
    done
    # Each line has a name and milliseconds three times: from nvcc, from us without the shim, and
    # from us with it.
    paste "$RESULTS/$set"-{nvcc,nvidia,cleave}.txt | awk '
        BEGIN { printf "%-24s %10s %10s %8s\n", "kernel", "nvcc ms", "ours ms", "speed" }
        $3 != $1 || $5 != $1 || !($2 > 0 && $4 > 0) { faults++; next }
        $1 == "empty_launch" {
            printf "an empty launch: %.2f us on the runtime alone, %.2f us through the shim\n", \
                1000 * $4, 1000 * $6
            next
        }
        {
            speed = $2 / $4
            printf "%-24s %10.4f %10.4f %8.2f\n", $1, $2, $4, speed
            logarithms += log(speed)
            if (!kernels++ || speed < worst) worst = speed
        }
        END {
            if (kernels) printf "geometric mean %.2f, worst %.2f\n", exp(logarithms / kernels), worst
            exit faults || !kernels
        }' || fail "$set: times are missing"
    limited "speed/$set-nvcc" write "$@" | limited "speed/$set-cleave" compare "$@" ||
        fail "$set: the results differ"
done
finish
