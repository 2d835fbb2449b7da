#!/usr/bin/env bash
# Fuzzes real programs, and checks that the libFuzzer target builds and stops at a difference.
set -euo pipefail

cargo test --release --test real -- --ignored fuzz::

if ! command -v c++ > /dev/null; then
  sudo=$([ "$(id -u)" = 0 ] || echo sudo)
  $sudo apt-get update -qq
  $sudo apt-get install -y -qq --no-install-recommends g++
fi
cargo fmt --check --manifest-path fuzz/Cargo.toml
cargo build --release --quiet
target=$(fuzz/link.sh)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
libfuzzer() {
  mkdir "$work/$1"
  MIRRORFUZZ_ORACLE=sample MIRRORFUZZ_CANDIDATE=$1 MIRRORFUZZ_SEED_INTO=$work/$1 \
    "$target" "$work/$1" -seed=1 -artifact_prefix="$work/" "$2" 2> "$work/log"
}
libfuzzer sample-faithful -runs=3000 || { cat "$work/log"; exit 1; }
libfuzzer sample-lookup -runs=3000 || true
grep -A8 'The programs differ' "$work/log" || { cat "$work/log"; exit 1; }
