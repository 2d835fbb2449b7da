#!/usr/bin/env bash
# Usage: aarch64.sh. Builds mirrorfuzz for aarch64 Linux, mints and scores with it under qemu, and exits
# with 1 unless each digest is that of $MIRRORFUZZ, which must be an x86-64 build of the same source.
#
# It is too slow to be a step. On Debian it needs gcc-aarch64-linux-gnu, libc6-dev-arm64-cross and qemu-user.
# qemu cannot confine a native program, so only modules are run. SAMPLE_RUNS and HEXYL_RUNS lengthen
# the searches; from 10,000 runs on, minting also plants defects.
set -euo pipefail
cd "$(dirname "$0")/.."

target=aarch64-unknown-linux-gnu
built=$(realpath -m "${CARGO_TARGET_DIR:-target}")
mirrorfuzz=${MIRRORFUZZ:-$built/release/mirrorfuzz}
for tool in "$mirrorfuzz" aarch64-linux-gnu-gcc qemu-aarch64; do
  command -v "$tool" >/dev/null || { echo "$tool is missing; see the top of $0" >&2 && exit 2; }
done
[ -d "$(rustc --print sysroot)/lib/rustlib/$target" ] || rustup target add "$target"

CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc \
  cargo build --locked --profile emulated --target "$target" --bin mirrorfuzz

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
# Each side gets the same module of hexyl, in a cache that holds no compiled code.
"$mirrorfuzz" --quiet build hexyl --no-twin >/dev/null
cache=${MIRRORFUZZ_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/mirrorfuzz}
for side in x86-64 aarch64; do
  mkdir -p "$work/$side/cache/catalogue"
  cp -R "$cache/catalogue/hexyl" "$work/$side/cache/catalogue"
  cp -R tests/format-1/suite "$work/$side/stored"
done

# digest SIDE ARGUMENT...: runs a command in that side's folder, and prints the digest of its result.
digest() (
  program=("$(realpath "$(command -v "$mirrorfuzz")")")
  [ "$1" = x86-64 ] || program=(qemu-aarch64 -L /usr/aarch64-linux-gnu "$built/$target/emulated/mirrorfuzz")
  cd "$work/$1"
  status=0
  MIRRORFUZZ_CACHE=$PWD/cache "${program[@]}" --quiet --json "${@:2}" >result 2>log || status=$?
  # Failed tests make it 1, and are a result like any other.
  if [ $status -gt 1 ] || ! sed -n 's/^  "digest": "\([0-9a-f]*\)".*/\1/p' result | grep .; then
    echo "\`${*:2}\` gave no digest on $1, and exited with $status" >&2 && cat log >&2 && exit 3
  fi
)

differs=0
compare() {
  native=$(digest x86-64 "$@")
  emulated=$(digest aarch64 "$@")
  if [ "$native" = "$emulated" ]; then
    echo "same: $native  $* (at $SECONDS s)"
  else
    echo "DIFFERENT: $native on x86-64, $emulated on aarch64  $*"
    differs=1
  fi
}

compare score stored sample-buggy
compare mint sample -o sample-suite --seed 1 --runs "${SAMPLE_RUNS:-1000}" --no-agree
compare score sample-suite sample-buggy
compare mint hexyl -o hexyl-suite --seed 1 --runs "${HEXYL_RUNS:-300}" --no-agree
compare score hexyl-suite hexyl

if [ $differs = 1 ]; then
  trap - EXIT
  echo "the suites of both sides are kept in $work" >&2 && exit 1
fi

# Compiled modules are ELF files, whose header names the processor. The cache's other entries are snapshots.
machines=$(for entry in "$work"/aarch64/cache/compiled/*.compiled; do
  [ "$(od -An -c -j1 -N3 "$entry" | tr -d ' ')" != ELF ] || od -An -tu2 -j18 -N2 "$entry"
done | tr -d ' ')
em_aarch64=183
if [ "$(sort -u <<<"$machines")" != $em_aarch64 ]; then
  echo "the modules were not compiled to aarch64 code; is MIRRORFUZZ_BACKEND set?" >&2 && exit 3
fi
echo "$(wc -l <<<"$machines") modules were compiled to aarch64 code"
