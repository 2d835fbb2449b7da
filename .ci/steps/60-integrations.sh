#!/usr/bin/env bash
# Builds the wheel and installs it outside the checkout. There, with no Rust, it runs the demo and the
# Python package's tests, which use the harnesses' own clients.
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

project=$PWD
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
bin=$work/env/bin
"$python" -m venv "$work/env"
"$bin/pip" install --quiet --disable-pip-version-check 'maturin==1.17.3' uv

# With no --target and no --strip, maturin asks Cargo for just what `cargo test --release` has built.
"$bin/maturin" build --release --compression-method stored --out "$work" 2>&1 | tee "$work/log"
if grep -E 'Compiling.* v[0-9]' "$work/log" | grep -v 'mirrorfuzz'; then
    echo "the wheel's build compiled these dependencies again" >&2
    exit 1
fi
wheel=$(echo "$work"/mirrorfuzz-*.whl)

cd "$work"
unset MIRRORFUZZ
path=
IFS=: read -ra folders <<<"$PATH"
for folder in "${folders[@]}"; do
    if [[ -x $folder/cargo || -x $folder/rustc ]]; then
        # A distribution's Rust shares its folder with programs that the tests need.
        copy=$(mktemp -d "$work/path.XXXXXX")
        ln -s "$folder"/* "$copy"
        rm -f "$copy"/cargo* "$copy"/rust*
        folder=$copy
    fi
    path+=${path:+:}$folder
done
PATH=$path

"$bin/pip" install --quiet --disable-pip-version-check "$wheel"
"$bin/mirrorfuzz" --quiet demo >/dev/null
test -x "$bin/mirrorfuzz-stand-in"
"$bin/uvx" --quiet --no-cache --python "$bin/python" --from "$wheel" mirrorfuzz --version

install=("$bin/uv" pip install --quiet --python "$bin/python")
"${install[@]}" "${wheel}[inspect,ray,verifiers]" \
    'inspect-ai==0.3.298' 'ray==2.61.0' 'verifiers==0.4.0' 'mypy>=1.18,<3' pytest toml
# Harbor and verifiers need different releases of mcp. Harbor's models, which are all that we use, need only toml.
"${install[@]}" --no-deps 'harbor==0.26.0'

# The package that is built without Rust must hold the same modules.
"${install[@]}" --no-deps --target plain "$project/integrations"
for package in mirrorfuzz mirrorfuzz_rewrite; do
    diff -r -x __pycache__ "plain/$package" env/lib/python*/site-packages/"$package"
done

(cd "$project" && "$bin/mypy" --strict --config-file integrations/pyproject.toml \
    --cache-dir target/python-integrations-cache integrations/src)

# Where it can be had, the tests get a network of their own with only loopback.
apart=(unshare --net "$project/.ci/loopback.py")
"${apart[@]}" true 2>/dev/null || apart=()
tests=$project/integrations/tests
pytest=("${apart[@]}" "$bin/pytest" --quiet -p no:cacheprovider)
"${pytest[@]}" "$tests" --ignore "$tests/test_mcp.py"
# verifiers pins an older client than the server is tested with, so this comes last.
"${install[@]}" 'mcp==2.4.1'
"${pytest[@]}" "$tests/test_mcp.py"
