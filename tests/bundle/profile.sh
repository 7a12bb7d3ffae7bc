#!/usr/bin/env bash
# Sets the profiler's counts beside Nsight Compute's, where that is installed. Those of memory must agree.
set -u
cd "$(dirname "$0")" || exit
# shellcheck source=tests/bundle/common.sh
. ./common.sh

if ! command -v ncu >/dev/null; then
    echo "ncu is not installed, so nothing was compared"
    exit 0
fi
declare -A counts=(
    [l1tex__t_requests_pipe_lsu_mem_global_op_ld]=global_requests
    [l1tex__t_requests_pipe_lsu_mem_global_op_st]=global_requests
    [l1tex__t_sectors_pipe_lsu_mem_global_op_ld]=global_sectors
    [l1tex__t_sectors_pipe_lsu_mem_global_op_st]=global_sectors
    [smsp__inst_executed_op_shared_ld]=shared_requests
    [smsp__inst_executed_op_shared_st]=shared_requests
    [smsp__inst_executed_op_shared_atom]=shared_requests
    [l1tex__data_pipe_lsu_wavefronts_mem_shared]=shared_wavefronts
    [smsp__sass_branch_targets_threads_divergent]=divergent_branches
    [smsp__inst_executed]=warp_instructions
)
metrics=$(printf '%s.sum,' "${!counts[@]}")
CLEAVE_DEVICE=cpu CLEAVE_PROFILE=$RESULTS/profile.json limited compare/counts || fail "the profiler"
CLEAVE_DEVICE=gpu limited ncu --csv --print-kernel-base mangled --metrics "${metrics%,}" compare/counts \
    >"$RESULTS/ncu.csv" || fail ncu

# Each kernel's symbol comes before its totals.
while read -r kernel count ours; do
    theirs=
    for metric in "${!counts[@]}"; do
        [ "${counts[$metric]}" = "$count" ] || continue
        value=$(grep -F "\"$kernel\"" "$RESULTS/ncu.csv" | grep -F "\"$metric.sum\"" | sed 's/.*,"//; s/[",]//g')
        theirs=$((${theirs:-0} + ${value:--1}))
    done
    [ -n "$theirs" ] || continue
    echo "$kernel $count: $ours, and $theirs from ncu"
    [[ $count != global* && $count != shared* || $ours = "$theirs" ]] || fail "$kernel $count"
done < <(tr -d '",:' <"$RESULTS/profile.json" |
    awk '$1 == "symbol" { kernel = $2 } $1 == "}" { total = 0 } total { print kernel, $0 } $1 == "total" { total = 1 }')
finish
