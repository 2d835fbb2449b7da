#!/usr/bin/env bash
# Lints all Python, and checks the types of its source.
set -euo pipefail

tools=target/python-tools
if [[ ! -x $tools/bin/pytest ]]; then
    if ! python3 -m venv "$tools" 2>/dev/null; then
        apt-get update -qq
        DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends python3-venv >/dev/null
        python3 -m venv --clear "$tools"
    fi
    "$tools/bin/pip" install --quiet 'ruff>=0.14,<0.17' 'mypy>=1.18,<3' 'pytest>=8,<10'
fi

"$tools/bin/ruff" check --quiet .
# Each folder of scripts is checked by itself. Packages that only an experiment needs are not installed.
git ls-files '*.py' | grep -vE '^(integrations|tests)/' | xargs -n1 dirname | sort -u | while read -r folder; do
    "$tools/bin/mypy" --strict --ignore-missing-imports --cache-dir "$tools/cache" "$folder"
done
