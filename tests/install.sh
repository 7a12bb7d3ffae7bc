#!/usr/bin/env bash
# Installs the committed tree in both ways, removes it, and uses each result as a new user would.
# It builds everything twice and fetches the toolkit, so `make test` leaves it to `make test-install`.
set -euo pipefail
repository=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

git clone --quiet "$repository" checkout
cp -r checkout/samples .
export CARGO_TARGET_DIR=$work/checkout/target
cargo install --locked --git "file://$work/checkout" --root installed cleavecc
make -C checkout dist
mkdir unpacked
tar -xzf checkout/target/cleavecc-*.tar.gz -C unpacked --strip-components=1
rm -rf checkout

export XDG_DATA_HOME=$work/data XDG_CACHE_HOME=$work/cache CLEAVE_DEVICE=cpu
installed/bin/cleavecc --install-toolkit
for prefix in installed unpacked; do
    "$prefix/bin/cleavecc" --cuda-path data/cleavecc/toolkit samples/matmul.cu -o matmul
    CLEAVE_JIT=eager CLEAVE_STATS=1 ./matmul 2>stats
    grep -E 'compiled share: (9[0-9]|100)' stats
done
