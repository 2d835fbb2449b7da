#!/usr/bin/env bash
# Builds and scores a submission in each of six languages, and checks the world that programs see.
set -euo pipefail

# A confined build sees only the system's folders, so a copy elsewhere on PATH does not count.
missing=()
for need in python3:python3 go:golang-go ocamlopt:ocaml-nox gnatmake:gnat busybox:busybox; do
    PATH=/usr/local/bin:/usr/bin:/bin command -v "${need%:*}" >/dev/null || missing+=("${need#*:}")
done
if ((${#missing[@]})); then
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
fi

cargo test --release --test real -- --ignored languages::
cargo test --release --test real -- --ignored world:: --skip the_sandboxs_python
