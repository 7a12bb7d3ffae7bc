#!/usr/bin/env bash
# Runs the bundle's programs on the GPU: `cleave` through our runtime, `nvidia` on NVIDIA's alone,
# and by default both. `run.sh cpu` checks the bundle itself, on the CPU device.
set -u
cd "$(dirname "$0")" || exit
# shellcheck source=tests/bundle/common.sh
. ./common.sh

export CLEAVE_DEVICE=gpu
case ${1:-gpu} in
gpu) set -- cleave nvidia ;;
cpu) CLEAVE_DEVICE=cpu && set -- cleave ;;
esac

# Whether the output has the lines of a test's CHECK comments, in their order. One that starts with
# a plus must follow at once.
has_expected_lines() {
    [ ! -e "$1" ] || awk '
        NR == FNR { wanted[count++] = $0; next }
        found == count { exit }
        index($0, substr(wanted[found + 0], 2)) { found++; next }
        wanted[found + 0] ~ /^\+/ { exit }
        END { exit found < count }' "$1" "$2"
}

for runtime in "$@"; do
    mkdir -p "$RESULTS/$runtime"
    for program in "$runtime"/*; do
        log=$RESULTS/$program
        limited "./$program" >"$log.out" 2>"$log.err"
        status=$?
        if [ $status = 0 ] && [ "$(tail -n 1 "$log.out")" = ok ] &&
            has_expected_lines "expected/${program#*/}" "$log.out"; then
            echo "passed $program"
        else
            fail "$program, with status $status"
            tail -q -n 5 "$log.out" "$log.err" | sed 's/^/    /'
        fi
    done
done
finish
