#!/usr/bin/env bash
# Checks `--runtime python` against the system's Python.
set -euo pipefail

"$MIRRORFUZZ" build python
cargo test --release --test real -- --ignored runtime:: the_sandboxs_python
