#!/usr/bin/env bash
# Fuzzes each reader, starting from what the compiler makes of the samples.
# usage: run.sh CLEAVECC SECONDS [TARGET...]
set -euo pipefail
cd "$(dirname "$0")/../.."
cleavecc=$1
seconds=$2
shift 2
(($# > 0)) || set -- lowering flags ptx embedded small

corpus=${CARGO_TARGET_DIR:-target}/corpus
mkdir -p "$corpus"/{lowering,flags,ptx,embedded,small}
cp samples/*.cu tests/run/{launch_expression_forms,inline_ptx_forms}.cu "$corpus/lowering"
cp tests/driver/Inputs/released_flags.txt "$corpus/flags"
echo '-gencode "arch=compute_80,code=[sm_80,sm_90a]" -DA=1\,2 -Xcompiler -O2,-g a.cu' >"$corpus/flags/line"
cp runtime-shim/ptx/tests/sample.ptx "$corpus/ptx"
"$cleavecc" -ptx samples/*.cu tests/run/{inline_ptx_forms,indirect_calls_and_recursion}.cu -odir "$corpus/ptx"
"$cleavecc" -fatbin samples/axpy.cu -odir "$corpus/embedded"
"$cleavecc" -dc tests/builds/Inputs/project/scale.cu -odir "$corpus/embedded"
"$cleavecc" -c tests/builds/Inputs/project/increment.cu -odir "$corpus/embedded"

# The first byte of each chooses a reader.
seed() { { printf %s "${1:0:1}" && cat; } >"$corpus/small/$1"; }
printf '#if defined(__CUDACC__) && \\\n  defined(__clang__)\n#endif\n' | seed conditions
"$cleavecc" -cubin samples/axpy.cu -o - | seed elf
"$cleavecc" -E samples/axpy.cu | grep -e '^# 1 ' -e '^# .* 2$' -e axpy | sed -n '1,12p;/axpy/p' | seed headers
"$cleavecc" -ptx -lineinfo --dump-after=lower-kernels samples/axpy.cu -o /dev/null 2>&1 | seed ir
printf '2:30: error: e\0__global__ void k(int *p) { *p = 1; }\nvoid f() { k<<<1,\n2>>>(0); }' | seed message
"$cleavecc" -ptx -lineinfo samples/axpy.cu -o - | seed ptx
printf '.global .b8 cleave_lines_0[1] = {%s};' "$(printf 'r\0SF:a\nDA:1,2' | od -An -tu1 | xargs | tr ' ' ,)" | seed ptx-lines
printf '%s\0%s' _ZN1n1fIiEENSt9enable_ifIXaasr5traitIT_EE5valuegssr1nE1vEPA2_KiE4typeEDpS2_ \
    'namespace n { template <class...> struct trait; int v; }' | seed symbol

# The readers are safe Rust, so no sanitizer is needed, and so neither is a nightly compiler.
for target in "$@"; do
    cargo fuzz run --fuzz-dir tests/fuzz --sanitizer none "$target" "$corpus/$target" -- \
        -max_total_time="$seconds" -timeout=10 -rss_limit_mb=1024
done
