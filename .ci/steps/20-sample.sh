#!/usr/bin/env bash
# Rebuilds the sample's modules, and audits a part of the labelled set of candidates.
set -euo pipefail

if ! [ -x /usr/bin/python3 ] || ! command -v patch >/dev/null; then
    as_root=()
    [ "$(id -u)" = 0 ] || as_root=(sudo)
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" apt-get install -y -qq --no-install-recommends python3 patch
fi
cargo test --release --test real -- --ignored sample:: audit::
