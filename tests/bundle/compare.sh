#!/usr/bin/env bash
# Prints where the CPU device differs from a GPU of compute capability 9.0: compare.sh [runtime|forms].
# Some differences are allowed, so they are for a person to read.
set -u
cd "$(dirname "$0")" || exit
# shellcheck source=tests/bundle/common.sh
. ./common.sh
export CLEAVE_JIT=off

on_both() {
    local log=$RESULTS/$1${2:+-$2} device
    for device in gpu cpu; do
        CLEAVE_DEVICE=$device limited "compare/$1" "${@:2}" >"$log.$device" ||
            fail "$* ended with status $? on the $device"
        [ -s "$log.$device" ] || fail "$* printed nothing on the $device"
    done
    diff -U0 --label GPU --label CPU "$log.gpu" "$log.cpu" || fail "$* differs"
}

if [ "${1:-runtime}" = runtime ]; then
    on_both textures
    on_both libraries
    groups=$(CLEAVE_DEVICE=cpu limited compare/mistakes)
    [ -n "$groups" ] || fail "mistakes lists no groups"
    for group in $groups; do
        on_both mistakes "$group"
    done
fi
if [ "${1:-forms}" = forms ]; then
    LIMIT=540 limited compare/compare-forms || fail compare-forms
fi
finish
