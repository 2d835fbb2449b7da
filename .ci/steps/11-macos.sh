#!/usr/bin/env bash
# Type-checks and lints all code, with its tests, for Macs with Apple's processors. Nothing is linked or run.
set -euo pipefail

target=aarch64-apple-darwin
toolchain=$(rustc --print sysroot)
has_library() { [ -d "$1/lib/rustlib/$target/lib" ]; }

# Gives $1 a standard library that is good for checking, from the toolchain's source or from the
# pinned copy that the catalogue step has fetched. A compiled one would fit only its own release of rustc.
make_library() {
    local source release=$(rustc -vV | sed -n 's/^release: //p')
    local cache=${MIRRORFUZZ_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/mirrorfuzz}
    for source in "$toolchain/lib/rustlib/src/rust" "$cache/toolchains/rust-src-$release"-????????; do
        [ -d "$source/library" ] || continue
        # The second variable keeps the library's own dependencies distinct from our copies of them.
        RUSTC_BOOTSTRAP=1 __CARGO_DEFAULT_LIB_METADATA=sysroot RUSTFLAGS=-Zforce-unstable-if-unmarked \
            cargo check --quiet --release --locked --target "$target" \
            --manifest-path "$source/library/sysroot/Cargo.toml" --target-dir "$1/work"
        # It arrives by one rename, so that an interrupted run leaves no half of it.
        mkdir -p "$1/work/lib" "$1/lib/rustlib/$target"
        cp "$1/work/$target/release/deps/"*.rmeta "$1/work/lib"
        mv "$1/work/lib" "$1/lib/rustlib/$target"
        rm -rf "$1/work"
        return
    done
    echo "Rust $release has no library for $target; run \`rustup target add $target\`," \
        "or \`mirrorfuzz build hexyl\`, which fetches the source" >&2
    exit 1
}

has_library "$toolchain" || rustup target add "$target" 2>/dev/null || true
if ! has_library "$toolchain"; then
    sysroot=$(realpath -m "${CARGO_TARGET_DIR:-target}/$target-sysroot-$(rustc -vV | cksum | cut -d' ' -f1)")
    has_library "$sysroot" || make_library "$sysroot"
    export CARGO_TARGET_AARCH64_APPLE_DARWIN_RUSTFLAGS="--sysroot=$sysroot"
fi

# Compiling the dependencies' C takes Apple's SDK, and a check never reads the objects.
export CC_aarch64_apple_darwin=true AR_aarch64_apple_darwin=true
# The release profile shares its build scripts and macros with the checks for this machine.
cargo clippy --release --locked --workspace --all-targets --keep-going --target "$target" -- -D warnings
