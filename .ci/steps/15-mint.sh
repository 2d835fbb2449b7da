#!/usr/bin/env bash
# Mints suites for the real programs that the catalogue step built.
set -euo pipefail

cargo test --release --test real -- --ignored mint:: --test-threads 1
