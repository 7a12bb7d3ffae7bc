#!/bin/bash
# Prints a check for each global function that the toolkit's own headers declare to nvcc's device
# pass: its exact signature, or for a template its name.
set -euo pipefail

# How nvcc implements its built-ins.
left_out='_impl$|^__([a-z0-9]+Atomic|nv_(tex|itex|isurf)|nvvm_|cuda)'
# Parts of the device runtime that are not supported.
left_out+='|_ptsz$|^cuda(CG|GetCurrentGraphExec)'
left_out+='|^cudaGraphKernelNode|^__nv_aligned_device_malloc$'
# A macro, and specialisations that no signature tells apart.
left_out+='|^__prof_trigger$|^cudaCreateChannelDesc$'

# Plain clang stumbles over nvcc's built-ins in the bodies, but still lists the declarations.
{
    clang++ -x c++ -std=c++17 -fsyntax-only -ferror-limit=0 -w -I "$TOOLKIT/include" \
        -D__CUDACC__ -D__CUDA_ARCH__=1000 -D__NV_NO_HOST_COMPILER_CHECK \
        -include cuda_runtime.h -Xclang -ast-dump -fno-color-diagnostics /dev/null 2>/dev/null || true
} | awk -F"'" -v left_out="$left_out" '
    match($1, /^[|` ]*-/) {
        depth = RLENGTH / 2
        count = split(substr($1, RLENGTH + 1), words, " ")
        kind = words[1]
        name = words[count]
        is_global = depth == 1 || holds_globals[depth - 1]
        holds_globals[depth] = is_global && kind == "LinkageSpecDecl"
        if (!is_global || $1 ~ / (implicit|operator)/ || name ~ left_out) next
        if (kind == "FunctionTemplateDecl") print "using ::" name ";"
        if (kind == "FunctionDecl") {
            signature = $2
            sub(/ (noexcept|throw|__attribute__).*/, "", signature)
            sub(/__va_list_tag \*/, "va_list", signature)
            print "DECLARED(" name ", " signature ");"
        }
    }' | sort -u
