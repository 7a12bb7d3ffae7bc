#!/usr/bin/env bash
# Fuzzes each reader, starting from what the compiler makes of the samples.
# usage: run.sh CLEAVECC SECONDS [TARGET...]
set -euo pipefail
cd "$(dirname "$0")/../.."
cleavecc=$1
seconds=$2
shift 2
(($# > 0)) || set -- lowering flags ptx embedded

corpus=${CARGO_TARGET_DIR:-target}/corpus
mkdir -p "$corpus"/{lowering,flags,ptx,embedded}
cp samples/*.cu tests/run/{launch_expression_forms,inline_ptx_forms}.cu "$corpus/lowering"
cp tests/driver/Inputs/released_flags.txt "$corpus/flags"
echo '-gencode "arch=compute_80,code=[sm_80,sm_90a]" -DA=1\,2 -Xcompiler -O2,-g a.cu' >"$corpus/flags/line"
cp runtime-shim/ptx/tests/sample.ptx "$corpus/ptx"
"$cleavecc" -ptx samples/*.cu tests/run/{inline_ptx_forms,indirect_calls_and_recursion}.cu -odir "$corpus/ptx"
"$cleavecc" -fatbin samples/axpy.cu -odir "$corpus/embedded"
"$cleavecc" -dc tests/builds/Inputs/project/scale.cu -odir "$corpus/embedded"
"$cleavecc" -c tests/builds/Inputs/project/increment.cu -odir "$corpus/embedded"

# The readers are safe Rust, so no sanitizer is needed, and so neither is a nightly compiler.
for target in "$@"; do
    cargo fuzz run --fuzz-dir tests/fuzz --sanitizer none "$target" "$corpus/$target" -- \
        -max_total_time="$seconds" -timeout=10 -rss_limit_mb=1024
done
