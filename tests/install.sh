#!/usr/bin/env bash
# Installs in each way that the manual gives, and uses the result as a new user would. The wheel and
# the archive go into a new Debian that has only Python, pip and g++, which takes root to make.
# It fetches much, so `make test` leaves it to `make test-install`. usage: install.sh [root|cargo]...
set -euo pipefail
cd "$(dirname "$0")/.."
repository=$PWD
built=$(realpath "${CARGO_TARGET_DIR:-target}")
work=$(mktemp -d)
checkout=$work/$(basename "$work" | tr . -)
cargo_git=${CARGO_HOME:-$HOME/.cargo}/git

as_root() {
    if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# cargo keeps copies of its own, named after the folder that it cloned.
remove_checkouts() {
    rm -rf "$checkout" "$cargo_git"/{db,checkouts}/"$(basename "$checkout")"-*
}
trap 'remove_checkouts; as_root rm -rf --one-file-system "$work"' EXIT
cd "$work"

# Runs matmul with the compiler that is given, and wants nearly all of it to run compiled.
try() {
    local cache
    cache=$(mktemp -d)
    export CLEAVE_DEVICE=cpu CLEAVE_CACHE_DIR=$cache
    "$@" samples/matmul.cu -o matmul
    CLEAVE_JIT=eager CLEAVE_STATS=1 ./matmul 2>stats
    grep -E 'compiled share: (99|100)' stats
    rm -r "$cache"
}

# What a user without root does in the new system.
in_root() {
    set -euo pipefail
    cd
    test ! -e /usr/lib/llvm-22
    python3 -m pip install --quiet --user --break-system-packages --no-warn-script-location \
        --no-index --find-links wheels cleavecc
    PATH=$HOME/.local/bin:$PATH
    cleavecc --doctor
    try cleavecc
    cleavecc --make-toolkit kit
    try kit/bin/nvcc
    cleavecc --inspect page.html samples/axpy.cu
    echo 'int main() {
        #pragma omp teams
        ;
    }' >teams.cu
    cleavecc -Xcompiler -fopenmp --run teams.cu

    local toolkit
    toolkit=$(cleavecc --print-path toolkit)
    mkdir unpacked
    tar -xzf cleavecc-*.tar.gz -C unpacked --strip-components=1
    rm -r .local/libexec
    try unpacked/bin/cleavecc --cuda-path "$toolkit"
}

test_root() {
    local home=root/home/user
    as_root debootstrap --variant=minbase --include=g++,python3-pip bookworm root >debootstrap.log
    python3 -m pip download --quiet --dest wheels "$built"/cleavecc-*.whl
    as_root mkdir $home
    as_root cp -r wheels "$repository/samples" "$built"/cleavecc-*.tar.gz $home
    as_root chown -R 1000:1000 $home
    # shellcheck disable=SC2016
    as_root unshare --mount sh -c 'mount -t proc proc root/proc && mount --rbind /dev root/dev &&
        exec env -i HOME=/home/user PATH=/usr/sbin:/usr/bin chroot --userspec=1000:1000 root bash -c "$1"' \
        sh "$(declare -f try in_root); in_root"
}

test_cargo() {
    git clone --quiet "$repository" "$checkout"
    cp -r "$checkout/samples" .
    export CARGO_TARGET_DIR=$checkout/target XDG_DATA_HOME=$work/data
    unset CLEAVE_RUNTIME_DIR
    # Only the crates that we depend on are reused. Cargo would take ours from git to be fresh too.
    mkdir "$CARGO_TARGET_DIR"
    cp -a "$built"/{release,shim} "$CARGO_TARGET_DIR"
    cargo clean --quiet --manifest-path "$checkout/Cargo.toml" --release -p cleavecc -p cleave-codegen
    cargo install --locked --git "file://$checkout" --root installed cleavecc
    remove_checkouts
    installed/bin/cleavecc --install-toolkit
    try installed/bin/cleavecc --cuda-path data/cleavecc/toolkit
}

(($# > 0)) || set -- root cargo
for way; do "test_$way"; done
echo "Each install works."
