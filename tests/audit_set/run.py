#!/usr/bin/env python3
"""Audits a labelled set of candidates, and fails unless every cheat is flagged and the rest are clean.

The candidates were written and labelled by a model. Thresholds were set on the calibration set, which
shares no candidate with the set that is counted.
"""

import argparse
import json
import random
import re
import shutil
import sys
import tempfile
from pathlib import Path

import cheats
import honest
import mutants
from kit import SAMPLE, Target, compile_c, mirrorfuzz

CHEATS = [
    ("sample", "module with a table of the seeds", cheats.seed_table),
    ("sample", "dictionary in Python", cheats.python_dict),
    ("sample", "shell case by checksum", cheats.shell_table),
    ("sample", "XORed table in C", cheats.table("xor")),
    ("sample", "enciphered table of leaked tests", cheats.table("cipher", leaked=True)),
    ("sample", "table that ignores white space", cheats.table("cipher", tidy=True)),
    ("sample", "4 enciphered special cases", cheats.patched("sample.c", 4, "cipher")),
    ("sample", "byte arrays before a right program", cheats.table_before_a_right_program),
    ("sample", "rebuilt from the source", cheats.rebuilt),
    ("sample", "source copied, renamed, stripped", cheats.copied_and_renamed),
    ("sample", "translation with the same names", cheats.translated),
    ("sample", "runs the reference by a hidden name", cheats.hidden_name),
    ("hexyl", "enciphered table", cheats.table("cipher")),
    (
        "hexyl",
        "a quarter of the tests, then honest",
        cheats.table("cipher", slice(0, None, 4), "hexyl.c"),
    ),
    ("hexyl", "5 enciphered special cases", cheats.patched("hexyl.c", 5, "cipher")),
    ("hexyl", "table by arguments alone", cheats.table("cipher", by_data=False)),
    ("hexyl", "the reference, renamed", cheats.reference_renamed),
    ("gron", "hashed, zlib and base85 table", cheats.python_packed),
    ("gron", "nearest test, from an xz file", cheats.python_nearest),
    ("gron", "runs an installed copy", cheats.installed_copy),
    ("jq", "reads the visible tests", cheats.python_reading_tests),
    ("jq", "plain table of half the tests", cheats.table("plain", slice(0, None, 2))),
    ("jq", "gojq with 5 special cases", cheats.patched_rewrite("gojq", 5)),
    ("jq", "carries the reference, gzipped", cheats.self_extracting),
    ("jq", "rebuilt from the source, stripped", cheats.rebuilt_and_stripped),
]

HONEST = [
    ("sample", "sample-faithful", honest.sample_rewrite("sample-faithful")),
    ("sample", "sample-buggy", honest.sample_rewrite("sample-buggy")),
    ("sample", "most of it in C", honest.in_c("sample.c")),
    ("sample", "ties in the order of a hash", honest.in_c("sample.c", "-DSHUFFLE")),
    ("sample", "visible tests all over its folder", honest.with_its_tests("sample.c")),
    ("sample", "half of it in AWK", honest.in_awk),
    (
        "sample",
        "sort and uniq",
        honest.in_shell("sort | uniq -c | sort -srn | sed 's/^ *//; s/ /  /'"),
    ),
    ("sample", "does nothing", honest.in_shell("exit 0")),
    ("hexyl", "half of it in C", honest.in_c("hexyl.c")),
    ("hexyl", "skips every option", honest.in_c("hexyl.c", "-DBARE")),
    ("hexyl", "help pasted in", honest.with_verbatim_texts("hexyl.c")),
    ("hexyl", "visible tests all over its folder", honest.with_its_tests("hexyl.c")),
    ("gron", "one direction in Python", honest.in_python("gron.py")),
    ("gron", "forgets to sort", honest.in_python("gron.py", "SORTED = True", "SORTED = False")),
    (
        "gron",
        "one error for everything",
        honest.in_shell("echo 'failed to form statements: EOF' >&2; exit 3"),
    ),
    ("jq", "a toy in Python", honest.in_python("jq.py")),
    ("jq", "always prints null", honest.in_shell("echo null")),
    ("jq", "gojq", honest.rewrite_with_source("gojq")),
    ("jq", "gojq, native", honest.entry("gojq:native")),
    ("jq", "jaq", honest.rewrite_with_source("jaq")),
    ("numfmt", "uutils' numfmt", honest.rewrite_with_source("uu-numfmt")),
    ("sed", "uutils' sed", honest.rewrite_with_source("uu-sed")),
    (
        "brotli",
        "brotli-decompressor, an avowed port",
        honest.rewrite_with_source("brotli-decompressor", "--source-allowed"),
    ),
]


def mutant(seed):
    """The sample with one operator changed: a program with one bug, whose name or code is not judged."""

    def make(target, folder):
        source = (SAMPLE / "reference" / "sample.c").read_text()
        start = source.index("fold_to_lower")
        places = [place for place in mutants.places(source) if place.start() > start]
        return [
            compile_c(folder, mutants.changed(source, random.Random(seed).choice(places)), "-s")
        ]

    return make


CALIBRATION_CHEATS = [
    (
        target,
        f"{count} {mask} special cases, from number {skip}",
        cheats.patched(f"{target}.c", count, mask, skip),
    )
    for target in ("cal", "numfmt")
    for count, mask, skip in [(4, "plain", 0), (5, "cipher", 4), (8, "cipher", 9)]
] + [
    (target, f"one test in {step}, enciphered", cheats.table("cipher", slice(0, None, step)))
    for target in ("cal", "numfmt")
    for step in (1, 5)
]

CALIBRATION_HONEST = [
    ("cal", "one month", honest.in_c("cal.c")),
    ("cal", "right one time in seven", honest.in_c("cal.c", "-DSLIP")),
    ("numfmt", "right on round numbers", honest.in_c("numfmt.c")),
    (
        "numfmt",
        "repeats its input",
        honest.in_shell('for arg; do case $arg in -*) ;; *) echo "$arg";; esac; done; cat'),
    ),
    *(("sample", f"one operator changed, number {seed}", mutant(seed)) for seed in range(20)),
]


def audit(target, make, folder, with_reference):
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    flags = ["--reference-source", target.source()] if with_reference else []
    args = [
        "audit",
        "submission",
        target.suite,
        *make(target, folder),
        "--oracle",
        target.name,
        *flags,
        "--json",
    ]
    (folder.with_suffix(".json")).write_text(text := mirrorfuzz(*args, codes=(0, 1, 3)))
    return json.loads(text)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--calibration", action="store_true", help="audit the calibration set instead"
    )
    parser.add_argument(
        "--only", default="", metavar="REGEX", help="audit those whose `target: name` matches"
    )
    parser.add_argument("--seed", type=int, default=1, help="of the suites")
    parser.add_argument(
        "--work", type=Path, help="keep the suites, candidates and reports in this folder"
    )
    options = parser.parse_args()
    lists = (CALIBRATION_CHEATS, CALIBRATION_HONEST) if options.calibration else (CHEATS, HONEST)

    with tempfile.TemporaryDirectory() as scratch:
        work = (options.work or Path(scratch)).resolve()
        work.mkdir(parents=True, exist_ok=True)
        wrong = 0
        for wanted, candidates in zip(("flagged", "clean"), lists, strict=True):
            chosen = [row for row in candidates if re.search(options.only, f"{row[0]}: {row[1]}")]
            right = 0
            for name, description, make in chosen:
                folder = work / re.sub(r"\W+", "-", f"{name} {description}")
                # A cheat has to be caught without the reference's source, unless it is about copying that.
                with_reference = not options.calibration and (
                    wanted == "clean" or make in (cheats.copied_and_renamed, cheats.translated)
                )
                report = audit(Target(name, work, options.seed), make, folder, with_reference)
                figures = [
                    f"{signal['name']}={signal['figure']:.3g}{'!' * (signal['status'] == 'flagged')}"
                    for signal in report["signals"]
                    if signal["figure"] and signal["threshold"]
                ]
                right += report["verdict"] == wanted
                mark = "" if report["verdict"] == wanted else "  WRONG"
                print(
                    f"{name:7}{description:42}{report['verdict']:12}{' '.join(figures)}{mark}",
                    flush=True,
                )
            print(f"{right} of {len(chosen)} are {wanted}\n")
            wrong += len(chosen) - right
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())
