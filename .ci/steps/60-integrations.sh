#!/usr/bin/env bash
# Checks the Python package, and the server and the export against the harnesses' own clients.
set -euo pipefail

# Harbor needs a newer Python than Debian 12 has.
for python in python3.13 python3.12 "$HOME"/.pyenv/versions/3.1[2-3]*/bin/python target/conda/bin/python ''; do
    "$python" -c 'import sys, venv; sys.exit(sys.version_info < (3, 12))' 2>/dev/null && break
done
if [[ -z $python ]]; then
    if ! command -v micromamba >/dev/null; then
        echo "this step needs Python 3.12 or later, or micromamba to fetch it" >&2
        exit 1
    fi
    micromamba create --yes --quiet --prefix "$PWD/target/conda" -c conda-forge python=3.12
    python=target/conda/bin/python
fi

tools=target/python-integrations
[[ -x $tools/bin/pytest ]] || "$python" -m venv --clear "$tools"
"$tools/bin/pip" install --quiet --no-compile --disable-pip-version-check --editable './integrations[inspect,ray]' \
    'inspect-ai==0.3.298' 'ray==2.61.0' 'mcp==2.4.1' 'harbor==0.26.0' 'mypy>=1.18,<3' pytest
"$tools/bin/mypy" --strict --cache-dir "$tools/cache" integrations/src

# Where it can be had, the tests get a network of their own with only loopback.
apart=(unshare --net .ci/loopback.py)
"${apart[@]}" true 2>/dev/null || apart=()
"${apart[@]}" "$tools/bin/pytest" --quiet -p no:cacheprovider integrations/tests
