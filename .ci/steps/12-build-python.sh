#!/usr/bin/env bash
# Builds the sandbox's Python on whatever processor time the next steps leave. A later step waits for it.
set -euo pipefail

nice -n 19 "$MIRRORFUZZ" build python >/dev/null 2>&1 &
