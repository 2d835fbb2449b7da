#!/usr/bin/env bash
# Runs exported suites as ProgramBench's evaluator would, under real pytest, and compares each verdict with that of `score`.
set -euo pipefail

PATH=$PWD/target/python-tools/bin:$PATH
sample=$PWD/reference-programs/sample
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# agree SUITE CANDIDATE LEAST MOST: from LEAST to MOST tests fail, and the same ones under both.
agree() {
    [[ -d $1.pytest ]] || "$MIRRORFUZZ" export "$1" --format pytest -o "$1.pytest"
    cp "$2" "$1.pytest/executable"
    sh "$1.pytest/eval/run.sh" --quiet --tb=no -p no:cacheprovider >/dev/null || true
    "$MIRRORFUZZ" -q score "$1" "$2" --json >result.json || true
    "$MIRRORFUZZ" suite list "$1" --json >list.json
    python3 - "$@" <<'END'
import json, sys
from xml.etree import ElementTree

suite, candidate, least, most = sys.argv[1:]
cases = ElementTree.parse(f"{suite}.pytest/eval/results.xml").iter("testcase")
theirs = {f"{it.get('classname')}.{it.get('name')}": "fail" if len(it) else "pass" for it in cases}
assert sorted(theirs) == sorted(json.load(open(f"{suite}.pytest/tests.json"))["branches"]["mirrorfuzz"]["tests"])
ids = {test["public_id"]: test["id"] for test in json.load(open("list.json"))["tests"]}
ours = {f"tests.test_suite.test_case[{ids[it['id']]}]": it["verdict"] for it in json.load(open("result.json"))["tests"]}
assert len(theirs) > 0.8 * len(ours) and not theirs.items() - ours.items(), theirs.items() - ours.items()
failed = list(theirs.values()).count("fail")
assert int(least) <= failed <= int(most), failed
print(f"{candidate}: {failed} of {len(theirs)} fail under both")
END
}

cc -o right "$sample/reference/sample.c"
mkdir rewrite && cp -R "$sample/faithful/src" rewrite && patch -s -p1 -d rewrite <"$sample/buggy.patch"
rustc --edition 2024 -o buggy rewrite/src/main.rs
"$MIRRORFUZZ" -q mint sample -o minted --seed 1 --runs 5000 --tests 300 --agree-with ./right >/dev/null
agree minted ./right 0 0
agree minted ./buggy 1 150
agree minted /bin/cat 200 300

# A shell shows what the sample cannot: modes, links, plans, streams, signals and its own name.
cat >cases.jsonl <<'END'
{"args": ["chmod 600 f; ln f g; ln -s f l; rm -r d"], "files": {"f": "a", "d/e": {"base64": "/w=="}}}
{"args": ["./run; stat -c %h a"], "files": {"run": {"text": "echo ran", "mode": "755"}, "a": "x", "b": {"hard_link": "a"}}}
{"steps": [{"args": ["mkdir d; cat > d/f"], "stdin": "kept"}, {"args": ["cat d/f d/g > h"], "files": {"d/g": "laid"}}]}
{"args": ["test -f /dev/stdin && cat"], "stdin": "a\r\n", "streams": {"stdin": "file"}}
{"args": ["echo a 2>/dev/null"], "streams": {"stdout": "full"}}
{"args": ["echo a"], "streams": {"stdout": "closed"}}
{"args": ["echo $0 $A; pwd; exit 3"], "env": {"A": "é"}}
END
printf '#!/bin/sh\neval "$1"\n' >shell
printf '#!/bin/sh\numask 77; eval "$1"\n' >private
printf '#!/bin/sh\n: >stray; eval "$1"\n' >untidy
chmod +x shell private untidy
"$MIRRORFUZZ" -q import cases.jsonl --oracle ./shell --name tool -o circumstances
agree circumstances ./shell 0 0
agree circumstances ./private 1 1
agree circumstances ./untidy 7 7
