#!/usr/bin/env bash
# Usage: run.sh readers|help|rewriter|host [LIBFUZZER-FLAG...]
# Fuzzes a part of our own code, from seeds that are made of this repository's files.
set -euo pipefail
cd "$(dirname "$0")/.."
name=${1:?name a target: readers, help, rewriter or host}
target=$(fuzz/link.sh "$name")
corpus=fuzz/target/corpus/$name
mkdir -p "$corpus"

# An input of `readers`: the name of a file, and then what standard input holds.
seed() { { echo "$1" && cat; } > "$corpus/seed-$1-${2:-1}"; }
example() { sed -n '/^```toml/,/^```$/{/^```/!p}' "$1"; }
case $name in
  readers)
    stored=tests/format-1
    seed suite.toml < $stored/suite/suite.toml
    seed visible.jsonl < $stored/suite/visible.jsonl
    seed result.json < $stored/result.json
    seed scope.toml < <(example docs/mint.md)
    seed known.toml < <(example docs/known.md)
    seed rows.jsonl recorded < <(head -3 $stored/suite/hidden.jsonl)
    seed rows.jsonl corpus < <(head -3 $stored/campaign/corpus.jsonl)
    seed rows.jsonl mirrorcode < <(grep '^{"test_case"' docs/formats.md)
    seed module.wasm < <(printf '\0asm\1\0\0\0\1\4\1`\0\0\3\2\1\0\7\12\1\6_start\0\0\12\4\1\2\0\13')
    for entry in jq sed hexyl gron python; do seed recipe.toml $entry < reference-programs/$entry/recipe.toml; done
    ;;
  help)
    cp reference-programs/sample/manual.md "$corpus/seed-manual"
    printf '.TH X 1\n.TP\n\\fB\\-n\\fR, \\fB\\-\\-top\\fR=\\fIN\\fR\nKeep N.\n\0-n3\0--top=4' > "$corpus/seed-man"
    printf 'Usage: x [OPTIONS] <COMMAND>\n\nCommands:\n  cut  Cuts\n\nOptions:\n  -c, --color <WHEN>  [possible values: on, off]\n\0cut\0-con' > "$corpus/seed-help"
    ;;
esac
# Left to itself, libFuzzer takes ten minutes to try inputs of 50 bytes, which draw only tiny modules.
exec "$target" "$corpus" -artifact_prefix=fuzz/target/ -timeout=25 -len_control=0 "${@:2}"
