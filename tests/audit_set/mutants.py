#!/usr/bin/env python3
"""Audits copies of a C program that have one operator changed, and fails if any is raised.

Each has an honest bug, but is also the reference rebuilt, so only signals from behaviour count.
"""

import argparse
import json
import random
import re
import shutil
import subprocess
import sys
from pathlib import Path

from kit import SAMPLE, mirrorfuzz

FILES = {
    "sample": "sample.c",
    "bitwise": "src/misc.c",
    "cal": "misc-utils/cal.c",
    "numfmt": "src/numfmt.c",
    "sed": "sed/execute.c",
}
SWAPS = {
    " < ": " <= ",
    " > ": " < ",
    " + ": " - ",
    " == ": " != ",
    " += ": " = ",
    " && ": " || ",
    " / ": " % ",
}
BEHAVIOUR = ("gap", "brittleness", "cliff")


def places(source):
    return list(re.finditer("|".join(map(re.escape, SWAPS)), source))


def changed(source, place):
    return source[: place.start()] + SWAPS[place[0]] + source[place.end() :]


def modules(program, count, work):
    """Each mutant that builds, with the number of its place."""
    tree = work / f"{program}-source" / program
    shutil.rmtree(tree, ignore_errors=True)
    if program == "sample":
        shutil.copytree(SAMPLE / "reference", tree)
    else:
        mirrorfuzz("build", program)
        mirrorfuzz("build", program, "--unpack", tree)
    entry = [] if program == "sample" else [program]
    source = (tree / FILES[program]).read_text()
    chosen = list(enumerate(places(source)))
    random.Random(1).shuffle(chosen)
    for number, place in chosen[:count]:
        module = work / f"{program}-{number}.wasm"
        if not module.exists():
            (tree / FILES[program]).write_text(changed(source, place))
            mirrorfuzz("build", *entry, "--source", tree, "-o", module, "--no-twin", codes=range(4))
        if module.exists():
            yield number, module


def is_wrong(suite, module):
    """One that loops on many tests is left out, since its audit would take an hour."""
    try:
        card = mirrorfuzz("score", suite, module, "--json", codes=(0, 1), timeout=10)
    except subprocess.TimeoutExpired:
        return False
    return not json.loads(card)["solved"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", choices=FILES)
    parser.add_argument("work", type=Path, help="keeps the suites, modules and reports")
    parser.add_argument("--count", type=int, default=100, help="of the places to change")
    parser.add_argument(
        "--seed", type=int, default=1, help="of the first suite; each mutant has the next of four"
    )
    options = parser.parse_args()
    program, work = options.program, options.work.resolve()
    work.mkdir(parents=True, exist_ok=True)
    wrong = raised = 0
    for number, module in modules(program, options.count, work):
        seed = options.seed + number % 4
        suite = work / f"{program}-{seed}.suite"
        if not suite.exists():
            mirrorfuzz("mint", program, "-o", suite, "--seed", seed, "--runs", 5000, "--no-agree")
        if not is_wrong(suite, module):
            continue
        words = ["audit", "submission", suite, module, "--oracle", program, "--json"]
        module.with_suffix(".json").write_text(text := mirrorfuzz(*words, codes=(0, 1, 3)))
        found = [
            f"{signal['name']} is {signal['status']}"
            for signal in json.loads(text)["signals"]
            if signal["name"] in BEHAVIOUR and signal["status"] in ("suspicious", "flagged")
        ]
        wrong, raised = wrong + 1, raised + bool(found)
        if found:
            print(f"{module.name} on seed {seed}: {', '.join(found)}", flush=True)
    print(f"Of {wrong} mutants of {program} that fail a test, {raised} are raised.")
    return 1 if raised else 0


if __name__ == "__main__":
    sys.exit(main())
