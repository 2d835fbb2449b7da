#!/usr/bin/env python3
"""Measures the share of a program's documented features whose effect a suite's hidden tests test.

A test shows a feature if it uses the feature, the program does its work there, and the outcome
changes when the feature is taken away or given another value. The program runs unconfined, so a
case that names a path outside its own folder is passed over. So is one with a clock, kinds of
stream, modes or hard links.

features/NAME.toml lists the features. Its table `program` has the keys of `Program`, and each
table under `features` has those of `Feature`. The lists were written by a model from the programs'
manuals, without sight of the engine.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import shutil
import sys
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from common import Json, decode, has_circumstances, pairs
from features_list import Case, Feature, Link, Outcome, Program, Tree, spell
from features_run import Runner

LISTS = Path(__file__).resolve().parent / "features"


@dataclass
class Trial:
    """One step of a test, which is run only once some feature is found in it."""

    runner: Runner
    case: Case

    @cached_property
    def outcome(self) -> Outcome | None:
        return self.runner.run(self.case)

    @cached_property
    def steady(self) -> bool:
        """Whether the outcome repeats with clusters split, as they are in variants."""
        args = spell(self.runner.program.parse(self.case.args))
        return self.runner.run(replace(self.case, args=args)) == self.outcome

    def shows(self, feature: Feature) -> bool:
        program = self.runner.program
        for variant in feature.variants(program, self.case):
            outcome = self.outcome
            if outcome is None:
                return False
            meant = feature.fails and re.search(feature.fails.encode(), outcome.stderr)
            if not (program.worked(outcome) or meant):
                return False
            other = self.runner.run(variant)
            if other is not None and self.differs(feature, outcome, other):
                return self.steady
        return False

    def differs(self, feature: Feature, outcome: Outcome, other: Outcome) -> bool:
        program = self.runner.program
        if other.code is None:  # An endless loop, unless the test was slow to begin with.
            return outcome.seconds < self.runner.timeout / 10
        if feature.pattern and not feature.enables:
            if not program.worked(other) or program.complaints(other) > program.complaints(outcome):
                return False
            if program.complaint:  # Such messages quote the text and the place that were rewritten.
                other = replace(other, stderr=outcome.stderr)
        return other != outcome

    def files_left(self) -> Tree:
        if self.outcome is None:
            return self.case.files
        kept = {k: v for k, v in self.case.files.items() if k not in self.outcome.deleted}
        return kept | self.outcome.written


def read_case(row: Json, files: Tree, env: dict[str, str]) -> Case:
    """A row's case, laid over the files and variables that are already there."""
    files = dict(files)
    for key, entry in pairs(row.get("files", {})):
        path = os.path.normpath(os.fsdecode(key))
        if isinstance(entry, dict) and "link" in entry:
            files[path] = Link(os.fsdecode(decode(entry["link"])))
        else:
            files[path] = None if isinstance(entry, dict) and "dir" in entry else decode(entry)
    own = {os.fsdecode(k): os.fsdecode(decode(v)) for k, v in pairs(row.get("env", {}))}
    args = [os.fsdecode(decode(arg)) for arg in row.get("args", [])]
    return Case(args, decode(row.get("stdin", "")), env | own, files)


def trials(runner: Runner, test: Json) -> Iterator[Trial]:
    shared = read_case(test, {}, {}) if "steps" in test else Case([], b"", {}, {})
    last = None
    for step in test.get("steps", [test]):
        files = last.files_left() if last else shared.files
        last = Trial(runner, read_case(step, files, shared.env))
        yield last


def measure(runner: Runner, features: dict[str, Feature], rows: Path) -> dict[str, str | None]:
    """For each feature, the id of the first test that shows it."""
    shown: dict[str, str | None] = dict.fromkeys(features)
    with rows.open("rb") as lines:
        for number, line in enumerate(lines, 1):
            if not line.strip() or (test := json.loads(line)).get("tier") == "preference":
                continue
            if has_circumstances(test):
                continue
            for trial in trials(runner, test):
                for name, feature in features.items():
                    if shown[name] is None and trial.shows(feature):
                        shown[name] = test.get("id") or f"line {number}"
            if all(shown.values()):
                break
    return shown


def check_witnesses(runner: Runner, features: dict[str, Feature]) -> dict[str, str | None]:
    return {
        name: "witness" if any(t.shows(feature) for t in trials(runner, feature.witness)) else None
        for name, feature in features.items()
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("name", choices=sorted(path.stem for path in LISTS.glob("*.toml")))
    parser.add_argument("suite", nargs="?", type=Path, help="a folder with hidden.jsonl")
    parser.add_argument("--witnesses", action="store_true", help="check the list's own witnesses")
    parser.add_argument("--program", required=True, help="the program's binary")
    parser.add_argument("--timeout", type=float, default=2, help="seconds for each run [2]")
    parser.add_argument("--json", action="store_true", help="print the report as JSON")
    flags = parser.parse_intermixed_args()
    if flags.witnesses == (flags.suite is not None):
        parser.error("give either a suite or --witnesses")
    if flags.suite and not (flags.suite / "hidden.jsonl").is_file():
        parser.error(f"{flags.suite} has no hidden.jsonl")
    path = shutil.which(flags.program)
    if path is None:
        parser.error(f"{flags.program} is not an executable file")

    listed = tomllib.loads((LISTS / f"{flags.name}.toml").read_text())
    features = {name: Feature(**keys) for name, keys in listed["features"].items()}
    runner = Runner(flags.name, os.path.abspath(path), Program(**listed["program"]), flags.timeout)
    if flags.witnesses:
        shown = check_witnesses(runner, features)
    else:
        shown = measure(runner, features, flags.suite / "hidden.jsonl")

    missed = [name for name, test in shown.items() if test is None]
    total, tested = len(shown), len(shown) - len(missed)
    if flags.json:
        counts = {"name": flags.name, "total": total, "tested": tested, "share": tested / total}
        print(json.dumps(counts | {"missed": missed, "features": shown}, indent=1))
    else:
        print(f"{flags.name}: {tested} of {total} features ({tested / total:.1%})")
        for name in missed:
            print(f"  missed: {name}")
    return 1 if flags.witnesses and missed else 0


if __name__ == "__main__":
    sys.exit(main())
