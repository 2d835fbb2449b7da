#!/usr/bin/env bash
# Onboards a crate, a Debian package and trees of our own, and gives native programs probes, with the toolchains of the catalogue step.
set -euo pipefail

cargo test --release --test real -- --ignored onboard:: probes::
