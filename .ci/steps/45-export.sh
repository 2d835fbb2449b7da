#!/usr/bin/env bash
# Runs exported tests under the real cram and trycmd, which must pass the oracle and fail a faulty rewrite.
# Also checks the workflows.
set -euo pipefail

tools=$PWD/target/export-tools
if [[ ! -x $tools/bin/cram ]]; then
    python3 -m venv --clear "$tools"
    "$tools/bin/pip" install --quiet cram==0.7
fi
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir "$work"/{right,wrong} "$tools/runner/src" -p

# Each case has what one of the formats could misread, and the rewrite loses a byte of each.
cat > "$work/cases.jsonl" <<'END'
{"stdin": "$ ls\n> more\n[1]\n"}
{"stdin": "a [..] b (re)\n.* (glob)\n...\n"}
{"stdin": "no end"}
{"stdin": "back\\slash\ttab\r\nreturn\rend\n"}
{"stdin": {"base64": "AP8K"}}
{"args": ["it's\ntwo lines"], "files": {"d/in": "x\n"}, "stdin": "to a file\n"}
END
program() { printf '#!/bin/sh\n%s\n' "$2 | if [ \$# = 0 ]; then cat; else cat d/in - > \"\$1\"; echo oh >&2; exit 3; fi" > "$work/$1/tool"; }
program right cat
program wrong 'tail -c +2'
chmod +x "$work"/*/tool
"$MIRRORFUZZ" -q import "$work/cases.jsonl" --oracle "$work/right/tool" -o "$work/suite"
for format in cram trycmd; do
    "$MIRRORFUZZ" export "$work/suite" --format $format -o "$work/$format" | grep '6 tests'
done

PATH=$work/right:$PATH "$tools/bin/cram" "$work/cram"
(PATH=$work/wrong:$PATH "$tools/bin/cram" --quiet "$work/cram" || true) | grep '6 failed'

cat > "$tools/runner/Cargo.toml" <<'END'
[package]
name = "runner"
edition = "2021"
[dependencies]
trycmd = { version = "1", default-features = false, features = ["filesystem"] }
[workspace]
END
cat > "$tools/runner/src/main.rs" <<'END'
fn main() {
    let args: Vec<String> = std::env::args().collect();
    trycmd::TestCases::new().register_bin("tool", std::path::Path::new(&args[1])).case(&args[2]);
}
END
cargo build --quiet --manifest-path "$tools/runner/Cargo.toml" --target-dir "$tools/runner/target"
trycmd() { "$tools/runner/target/debug/runner" "$work/$1/tool" "$work/trycmd/*.toml" 2>&1; }
trycmd right
(trycmd wrong || true) | grep -a '6 of 6 tests failed'

if ! command -v actionlint > /dev/null && command -v micromamba > /dev/null; then
    [[ -x $tools/lint/bin/actionlint ]] || micromamba create -q -y -p "$tools/lint" -c conda-forge actionlint
    PATH=$tools/lint/bin:$PATH
fi
if command -v actionlint > /dev/null; then
    actionlint docs/fuzz-workflow.yml .github/workflows/*.yml
else
    echo "The workflows were not checked: that takes actionlint or micromamba."
fi
