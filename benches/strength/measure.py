#!/usr/bin/env python3
"""Mints suites, grades them, and prints medians over the seeds as Markdown tables.

Each result is stored as soon as it is known, so a second run goes on where the first stopped.
After a change to minting, give another --label.

Example: measure.py --time 60s --seeds 1 2 3
"""

from __future__ import annotations

import argparse
import json
import re
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

import native_lines
import upstream
from common import ROOT, Bench, Json, write_json

# Entries whose lines are also counted on a native build. A Go module has no line tables.
NATIVE_LINES = {"jq": "gcov", "sed": "gcov", "gron": "Go statements"}
TARGETS = "bitwise brotli cal choose gron hexyl jq nonogrid numfmt ruff sed uuidparse wren xsv"
BINARY_INPUT = {"brotli", "hexyl"}
# Minting was tuned on the survivors of `check`'s default draw of defects, so this takes another.
DRAW = 1
RIVAL = ("--seed", "99", "--jobs", "1", "--tests", "6000")
# Three entries are scoped to one command. These are the files that only their other commands use.
OUT_OF_SCOPE = {
    "brotli": r"(^|/)enc/",
    "ruff": r"ruff_(python_formatter|formatter|server|graph|markdown)-|src/commands/(?!check|add_noqa|show_)",
    "xsv": r"src/cmd/(?!select\.rs)",
}


@dataclass(frozen=True)
class Subject:
    """One row of the table: what is minted from, and the module on which that is graded."""

    name: str
    group: str
    oracle: str
    mint: tuple[str | Path, ...]


def catalogue_entry(name: str) -> Subject:
    return Subject(name, "catalogue", name, (name,))


def held_out(folder: Path) -> Subject:
    """A folder with `NAME.wasm`, `seeds.jsonl`, `docs/` and, if there is one, `NAME.native`."""
    module, twin = folder / f"{folder.name}.wasm", folder / f"{folder.name}.native"
    mint: list[str | Path] = [module, "--corpus", folder / "seeds.jsonl", "--docs", folder / "docs"]
    mint += ["--agree-with", twin] if twin.exists() else []
    return Subject(folder.name, "held out", str(module), tuple(mint))


def jq_variants() -> list[Subject]:
    return [
        Subject("jq-no-docs", "variant", "jq", ("jq", "--bare", "--corpus", ROOT / "corpora/jq")),
        Subject("jq-native", "variant", "jq", ("jq:native",)),
    ]


class Driver:
    """Runs whatever has no stored result yet."""

    def __init__(self, bench: Bench, flags: argparse.Namespace) -> None:
        self.bench, self.flags = bench, flags
        self.folder: Path = bench.work / f"{flags.label}-{flags.time}"
        self.folder.mkdir(exist_ok=True)

    def stored(self, path: Path, work: Callable[[], Json]) -> Json | None:
        if not path.exists() and not self.flags.stored:
            print(f"{path.stem} ...", file=sys.stderr)
            try:
                write_json(path, work())
            except subprocess.CalledProcessError as error:
                print(f"{path.stem}: failed with exit code {error.returncode}", file=sys.stderr)
        result: Json | None = json.loads(path.read_text()) if path.exists() else None
        return result

    def mint(self, subject: Subject, seed: int) -> Json | None:
        suite = self.folder / f"{subject.name}-{seed}"

        def work() -> Json:
            # The time is promised for a warm cache.
            if seed == self.flags.seeds[0]:
                warm = ("--time", "2s", "--tests", "20", "--seed", "0")
                self.bench.json("mint", *subject.mint, *warm, "--force", "-o", suite)
            started, budget = time.monotonic(), ("--time", self.flags.time, "--seed", str(seed))
            minted = self.bench.json("mint", *subject.mint, *budget, "--force", "-o", suite)
            return minted | {"seconds": time.monotonic() - started}

        minted = self.stored(Path(f"{suite}.mint.json"), work)
        return minted and self.grade(subject, suite, suite) | {"mint": minted}

    def rival(self, subject: Subject) -> Path:
        """A larger suite from a longer search on one core, which tells more omissions."""
        suite = self.bench.work / f"rival-{self.flags.rival_time}" / subject.name
        suite.parent.mkdir(exist_ok=True)
        args = ("--time", self.flags.rival_time, *RIVAL, "--force", "-o", suite)
        self.stored(
            suite.with_suffix(".json"), lambda: self.bench.json("mint", *subject.mint, *args)
        )
        return suite

    def upstream(self, subject: Subject) -> Json:
        suite = self.bench.work / "upstream" / subject.name
        account = suite.with_suffix(".json")
        suite.parent.mkdir(exist_ok=True)
        self.stored(account, lambda: upstream.make_suite(self.bench, subject.name, suite))
        return self.grade(subject, suite, self.folder / f"{subject.name}-upstream")

    def grade(self, subject: Subject, suite: Path, stem: Path) -> Json:
        """Only where there is an upstream to compare with are defects planted, unless asked."""
        plants = subject.name in upstream.CONVERTERS or self.flags.all_mutants
        mutants = self.flags.mutants if plants else 0
        args = [f"--mutants={mutants}", f"--seed={DRAW}"]
        args += [f"--runs={self.flags.check_runs}"] if self.flags.check_runs else []
        args += ["--exhaustive"] if self.flags.exhaustive else []
        suffix = f"{mutants}{'x' if self.flags.exhaustive else ''}"
        suffix += f"-{self.flags.check_runs}" if self.flags.check_runs else ""
        if self.flags.rival_time:
            args += [f"--against={self.rival(subject)}"]
            suffix += f"-{self.flags.rival_time}"
        path = Path(f"{stem}.check-{suffix}.json")
        result = self.stored(path, lambda: self.bench.check(suite, subject.oracle, *args)) or {}
        if result and subject.name in OUT_OF_SCOPE:
            files = result["coverage"]["files"]
            kept = [it for it in files if not re.search(OUT_OF_SCOPE[subject.name], it["path"])]
            result["in_scope"] = {
                key: sum(file["lines"][key] for file in kept) for key in ("count", "total")
            }
        if subject.oracle in NATIVE_LINES:
            result["native"] = self.stored(
                Path(f"{stem}.native.json"),
                lambda: native_lines.total(native_lines.measure(self.bench, subject.oracle, suite)),
            )
        return result


def percent(share: Json | None) -> float | None:
    return 100 * share["count"] / share["total"] if share and share["total"] else None


def dummies(result: Json, lookup: bool) -> float | None:
    chosen = [dummy for dummy in result["dummies"] if (dummy["name"] == "lookup") == lookup]
    return percent(max((dummy["hidden"] for dummy in chosen), key=lambda share: share["count"]))


def caught(result: Json) -> float | None:
    return percent({"count": result["mutants"]["caught"], "total": result["mutants"]["total"]})


def tested(result: Json) -> float | None:
    count = sum(feature["hidden"] > 0 for feature in result["features"])
    return percent({"count": count, "total": len(result["features"])})


def omissions(result: Json) -> float | None:
    planted = result["omissions"]
    return percent({"count": planted["caught_hidden"], "total": planted["total"]})


def undecided(result: Json) -> float | None:
    survivors = result["mutants"]["survivors"]
    count = sum(survivor["survival"] == "undecided" for survivor in survivors)
    return percent({"count": count, "total": result["mutants"]["total"]})


FIGURES: dict[str, Callable[[Json], float | None]] = {
    "tests": lambda result: result["visible"] + result["hidden"],
    "runs": lambda result: result["mint"]["runs"],
    "seconds": lambda result: result["mint"]["seconds"],
    "lines %": lambda result: percent(result["coverage"]["lines"]),
    "hidden lines %": lambda result: percent(result["coverage"]["hidden_lines"]),
    "features %": tested,
    "omissions %": omissions,
    "in scope %": lambda result: percent(result["in_scope"]),
    "native %": lambda result: percent(result["native"]),
    "edges %": lambda result: percent(result["coverage"]["edges"]),
    "caught %": caught,
    "undecided %": undecided,
    "exit 0 %": lambda result: percent(result["exit_zero"]),
    "readable %": lambda result: percent(result["readable"]),
    "dummy %": lambda result: dummies(result, lookup=False),
    "lookup %": lambda result: dummies(result, lookup=True),
    "unfair": lambda result: len({unfair["id"] for unfair in result["unfair"]}),
    "oracle fails": lambda result: len(result["oracle_failures"]),
}


def median(results: list[Json], figure: str) -> float | None:
    values = []
    for result in results:
        try:
            values.append(FIGURES[figure](result))
        except KeyError:
            continue
    known = [value for value in values if value is not None]
    return statistics.median(known) if known else None


def print_table(title: str, rows: Iterable[tuple[str, list[Json]]], figures: list[str]) -> None:
    def cell(results: list[Json], figure: str) -> str:
        value = median(results, figure)
        return "" if value is None else f"{value:.{1 if '%' in figure else 0}f}"

    table = [
        [name, str(len(results)), *(cell(results, f) for f in figures)] for name, results in rows
    ]
    if not table:
        return
    header = ["program", "suites", *figures]
    widths = [max(len(row[at]) for row in [header, *table]) for at in range(len(header))]
    rule = ["-" * widths[0]] + ["-" * (width - 1) + ":" for width in widths[1:]]
    print(f"\n## {title}\n")
    for row in [header, rule, *table]:
        cells = [row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]
        print(f"| {' | '.join(cells)} |")


def report(minted: dict[Subject, list[Json]], upstreams: dict[Subject, Json]) -> None:
    def rows(subjects: Iterable[Subject]) -> list[tuple[str, list[Json]]]:
        return [
            (
                subject.name + (" (binary input)" if subject.name in BINARY_INPUT else ""),
                minted[subject],
            )
            for subject in subjects
        ]

    reach = ["tests", "lines %", "native %", "edges %"]
    jq = rows(subject for subject in minted if subject.oracle == "jq")
    print_table(
        "jq: as it comes, without docs, and from the native build", jq, [*reach, "exit 0 %"]
    )
    against = [
        row
        for subject, result in upstreams.items()
        for row in ((subject.name, minted[subject]), (f"{subject.name} upstream", [result]))
    ]
    print_table("Against upstream's tests", against, [*reach, "caught %", "undecided %"])
    everything = [figure for figure in FIGURES if figure != "undecided %"]
    for group in ("catalogue", "held out"):
        members = rows(subject for subject in minted if subject.group == group)
        print_table(group.capitalize(), members, everything)
        whole = [median(it, "lines %") or median(it, "native %") for _, it in members]
        scoped = [median(it, "in scope %") for _, it in members]
        known = [(lines, part or lines) for lines, part in zip(whole, scoped, strict=True) if lines]
        if known:
            of_whole, in_scope = (statistics.mean(column) for column in zip(*known, strict=True))
            print(
                f"\nMean line coverage of {len(known)} programs: {in_scope:.1f}% of the files in "
                f"scope, {of_whole:.1f}% of all."
            )
    natives = ", ".join(f"{name} by {tool}" for name, tool in NATIVE_LINES.items())
    print(f"\n`lines` is by the module's DWARF, and `native` on a native build: {natives}.")
    print(
        "The mean takes `lines`, or `native` without it. `dummy` and `lookup` are of hidden tests."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="rows to measure [all]")
    parser.add_argument("--time", default="60s", help="for each mint [%(default)s]")
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--mutants", type=int, default=300, help="defects to plant [%(default)s]")
    parser.add_argument("--all-mutants", action="store_true", help="plant them in every program")
    parser.add_argument("--exhaustive", action="store_true", help="leave no defect undecided")
    parser.add_argument("--check-runs", type=int, help="for the search that tells omissions")
    parser.add_argument("--rival-time", help="for a mint whose suite tells omissions too")
    parser.add_argument("--held-out", type=Path, metavar="DIR", help="a folder for each program")
    parser.add_argument("--label", default="run", help="names the folder of results [%(default)s]")
    parser.add_argument("--stored", action="store_true", help="print what is stored; run nothing")
    Bench.add_flags(parser)
    flags = parser.parse_args()
    if not shutil.which(flags.mirrorfuzz):
        parser.error(f"{flags.mirrorfuzz} is missing; run `cargo build --release`")

    subjects = [catalogue_entry(name) for name in TARGETS.split()] + jq_variants()
    folders = sorted(flags.held_out.resolve().iterdir()) if flags.held_out else []
    subjects += [held_out(folder) for folder in folders if folder.is_dir()]
    if unknown := set(flags.names) - {subject.name for subject in subjects}:
        parser.error(f"no such row: {' '.join(sorted(unknown))}")
    subjects = [subject for subject in subjects if subject.name in flags.names or not flags.names]

    driver = Driver(Bench.from_flags(flags), flags)
    minted: dict[Subject, list[Json]] = {subject: [] for subject in subjects}
    # Seeds go round all programs, so that a run that is cut short still has a figure for each.
    for seed in flags.seeds:
        for subject in subjects:
            minted[subject] += filter(None, [driver.mint(subject, seed)])
    compared = [subject for subject in subjects if subject.name in upstream.CONVERTERS]
    report(minted, {subject: driver.upstream(subject) for subject in compared})


if __name__ == "__main__":
    main()
