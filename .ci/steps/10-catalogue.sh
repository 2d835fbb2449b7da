#!/bin/bash
# Builds one real program in each language, and a rewrite, for this step and the later ones.
set -euo pipefail

if ! command -v clang-19 >/dev/null || ! command -v wasm-ld-19 >/dev/null || ! command -v make >/dev/null; then
    sudo=$([ "$(id -u)" = 0 ] || echo sudo)
    $sudo apt-get update -qq
    $sudo apt-get install -y -qq --no-install-recommends clang-19 lld-19 make
fi

"$MIRRORFUZZ" build hexyl jq gron gojq
cargo test --release --test real -- --ignored catalogue:: warm::
RUNS=3000 reference-programs/check.sh hexyl jq
