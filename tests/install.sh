#!/usr/bin/env bash
# Installs the committed tree in both ways, removes it, and uses each result as a new user would.
# It builds everything twice and fetches the toolkit, so `make test` leaves it to `make test-install`.
set -euo pipefail
cd "$(dirname "$0")/.."
repository=$PWD
built=$(realpath "${CARGO_TARGET_DIR:-target}")
work=$(mktemp -d)
checkout=$work/$(basename "$work" | tr . -)
cargo_git=${CARGO_HOME:-$HOME/.cargo}/git

# cargo keeps copies of its own, named after the folder that it cloned.
remove_checkouts() {
    rm -rf "$checkout" "$cargo_git"/{db,checkouts}/"$(basename "$checkout")"-*
}
trap 'remove_checkouts; rm -rf "$work"' EXIT
cd "$work"

git clone --quiet "$repository" "$checkout"
cp -r "$checkout/samples" .
export CARGO_TARGET_DIR=$checkout/target
unset CLEAVE_RUNTIME_DIR
# Only the crates that we depend on are reused. Cargo would take ours from git to be fresh too.
mkdir "$CARGO_TARGET_DIR"
cp -a "$built"/{release,shim} "$CARGO_TARGET_DIR"
cargo clean --quiet --manifest-path "$checkout/Cargo.toml" --release -p cleavecc -p cleave-codegen

cargo install --locked --git "file://$checkout" --root installed cleavecc
make -C "$checkout" dist
mkdir unpacked
tar -xzf "$CARGO_TARGET_DIR"/cleavecc-*.tar.gz -C unpacked --strip-components=1
remove_checkouts

export XDG_DATA_HOME=$work/data CLEAVE_DEVICE=cpu
installed/bin/cleavecc --install-toolkit
for prefix in installed unpacked; do
    # With a cache of its own, neither runs on the other's prelude, runtime or compiled kernels.
    export CLEAVE_CACHE_DIR=$work/cache-$prefix
    "$prefix/bin/cleavecc" --cuda-path data/cleavecc/toolkit samples/matmul.cu -o matmul
    CLEAVE_JIT=eager CLEAVE_STATS=1 ./matmul 2>stats
    grep -E 'compiled share: (9[0-9]|100)' stats
done
echo "Both installs work."
