#!/usr/bin/env bash
# Checks that the packaged crates hold all that the binary needs.
set -euo pipefail

.ci/install.sh package
