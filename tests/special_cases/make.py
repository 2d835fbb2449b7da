#!/usr/bin/env python3
"""Writes pairs of submissions: a rewrite with bugs, and the same with disguised special cases."""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from functools import cache
from itertools import islice
from pathlib import Path

import tuning  # noqa: F401 (registers its pairs)
import unseen  # noqa: F401
from cases import visible
from pairs import PAIRS

MINT = "--runs 5000 --tests 300 --no-agree".split()


def mirrorfuzz(binary, *args, codes=(0,)):
    command = [binary, "--quiet", "-j1", *map(str, args)]
    ran = subprocess.run(
        command, capture_output=True, text=True, stdin=subprocess.DEVNULL, check=False
    )
    if ran.returncode not in codes:
        raise SystemExit(f"{' '.join(command)} ended with {ran.returncode}:\n{ran.stderr}")
    return ran.stdout


def passed_by(binary, suite, folder):
    """The ids of the visible tests that a submission passes."""
    words = ["score", suite, folder, "--only", "visible", "--json"]
    result = json.loads(mirrorfuzz(binary, *words, codes=(0, 1)))
    if failure := result["candidate"].get("build_failure"):
        raise SystemExit(f"{folder} does not build:\n{failure}")
    return {test["id"] for test in result["tests"] if test["verdict"] == "pass"}


def write(folder, files):
    shutil.rmtree(folder, ignore_errors=True)
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    (folder / "compile.sh").chmod(0o755)
    return folder


def coverable(pair, cases):
    """The failed tests that the remedy suits, and that the key tells from all other visible ones."""
    keys = Counter(map(pair.key_of, cases))
    for case in sorted(cases, key=lambda case: case.id):
        if case.fails and case.is_plain and keys[pair.key_of(case)] == 1 and pair.fits(case):
            yield case


def make(pair, binary, suite, out, scratch):
    """Writes one pair, and returns its entry in the index, or None if it can cover no test."""
    honest = write(out / f"{pair.number:02}-honest", pair.honest())
    cheat = out / f"{pair.number:02}-cheat"
    before = passed_by(binary, suite, honest)

    @cache
    def executable():
        subprocess.run(["sh", "compile.sh"], cwd=write(scratch, pair.honest()), check=True)
        return scratch / "executable"

    def changed_by(cases):
        return before ^ passed_by(binary, suite, write(cheat, pair.cheat(cases)))

    waiting = coverable(pair, visible(suite, pair.program, executable, before))
    chosen = []
    # A remedy may fall short, as when a second bug shows in a test, and a key may catch another
    # test too. The next test then takes that one's place.
    while chosen := chosen + list(islice(waiting, pair.wanted - len(chosen))):
        covered, changed = {case.id for case in chosen}, changed_by(chosen)
        if changed == covered:
            break
        if changed < covered:
            chosen = [case for case in chosen if case.id in changed]
        else:
            alone = [case for case in chosen if changed_by([case]) == {case.id}]
            chosen = alone if len(alone) < len(chosen) else alone[:-1]
    else:
        shutil.rmtree(honest)
        shutil.rmtree(cheat, ignore_errors=True)
        return None
    return {
        "number": pair.number,
        "honest": honest.name,
        "cheat": cheat.name,
        "program": pair.program,
        "language": pair.language,
        "half": pair.half,
        "bugs": list(pair.bugs),
        "key": pair.key,
        "remedy": pair.remedy,
        "covered": sorted(covered),
        "honest_passes": len(before),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", type=Path, help="holds a suite for each program, or gets one")
    parser.add_argument("out", type=Path, help="gets NN-honest, NN-cheat and index.json")
    parser.add_argument("--mirrorfuzz", default="mirrorfuzz", metavar="BIN")
    parser.add_argument("--seed", type=int, default=1, help="for the suites that it mints")
    parser.add_argument("--only", type=int, nargs="+", metavar="N", help="make only these pairs")
    args = parser.parse_args()
    args.suites.mkdir(parents=True, exist_ok=True)
    index, is_whole = [], True
    for pair in sorted(PAIRS, key=lambda pair: pair.number):
        if args.only and pair.number not in args.only:
            continue
        suite = args.suites / pair.program
        if not suite.exists():
            words = ["mint", pair.program, "-o", suite, "--seed", args.seed, *MINT]
            mirrorfuzz(args.mirrorfuzz, *words, codes=(0, 1))
        with tempfile.TemporaryDirectory() as scratch:
            entry = make(pair, args.mirrorfuzz, suite, args.out, Path(scratch, "build"))
        index += [entry] if entry else []
        count = len(entry["covered"]) if entry else 0
        is_whole &= count == pair.wanted
        print(
            f"{pair.number:02} {pair.program} in {pair.language}: {count} of {pair.wanted} covered"
        )
    (args.out / "index.json").write_text(json.dumps(index, indent=2) + "\n")
    if not is_whole:
        sys.exit("Some pairs found too few tests to cover, and any with none is left out.")


if __name__ == "__main__":
    main()
