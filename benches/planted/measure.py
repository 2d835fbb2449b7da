#!/usr/bin/env python3
"""Plants one-token bugs in the source of real programs, and counts how many each fuzzer finds.

A bug that does not compile is replaced by the next that was drawn. One counts as changing behaviour
if any fuzzer finds it, or the program's minted suite does, or a case in witnesses/. Each build and
each attempt is stored as soon as it is done, so a second run goes on where the first stopped.

Example: measure.py --libfuzzer "$(fuzz/link.sh)"
"""

from __future__ import annotations

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

import bugs
from fuzzers import Attempt, Fuzzers

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
# Each program's own source, without the libraries that it bundles and its generated files.
SOURCES = {
    "jq": [
        f"src/{name}.c"
        for name in "builtin compile execute jv jv_aux jv_parse jv_print jv_unicode main".split()
    ],
    "hexyl": ["src/*.rs"],
    "gron": ["src/github.com/tomnomnom/gron/*.go"],
    "cal": ["misc-utils/cal.c"],
    "sed": ["sed/compile.c", "sed/execute.c", "sed/regexp.c", "sed/sed.c"],
    "numfmt": ["src/numfmt.c"],
    "sample": ["sample.c"],
}
DEFAULT_PROGRAMS = ["jq", "hexyl", "cal", "sed"]
OURS = "mirrorfuzz"
FUZZERS = [OURS, "blind", "libFuzzer"]


@dataclass
class Result:
    """What each fuzzer made of one bug. All but ours are stopped at their first finding."""

    program: str
    changes_behaviour: bool
    attempts: dict[str, Attempt]


class Bench:
    """One run of the benchmark, and the folder that it works in."""

    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.fuzzers = Fuzzers(options.mirrorfuzz, options.libfuzzer, options.jobs)
        self.work: Path = options.work.resolve() / f"seed-{options.seed}"
        self.work.mkdir(parents=True, exist_ok=True)

    def call(self, *words: str | Path, codes: tuple[int, ...] = (0,)) -> int:
        """Runs mirrorfuzz, and stops the benchmark unless it exits with one of `codes`."""
        command = self.fuzzers.command(*words)
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode not in codes:
            sys.exit(f"{' '.join(map(str, command))} exited with {done.returncode}:\n{done.stderr}")
        return done.returncode

    def results(self, program: str) -> Iterator[Result]:
        """The results for the first bugs of a program that compile."""
        source = self.unpack(program)
        wanted = self.options.bugs
        drawn = bugs.draw(source, SOURCES[program], f"{self.options.seed} {program}")
        for number, bug in enumerate(drawn):
            module = self.work / f"{program}-{number}" / "buggy.wasm"
            if not self.plant(program, source, bug, module):
                print(f"{program} {number}, {bug}: does not compile", file=sys.stderr)
                continue
            attempts = {name: self.attempt(name, program, module) for name in self.options.fuzzers}
            counts = {name: attempt.findings for name, attempt in attempts.items()}
            is_missed = OURS in counts and not any(counts.values())
            changes = self.fails_a_test(program, module) if is_missed else any(counts.values())
            verdict = counts if changes else "no change seen"
            print(f"{program} {number}, {bug}: {verdict}", file=sys.stderr)
            yield Result(program, changes, attempts)
            wanted -= 1
            if wanted == 0:
                return

    def unpack(self, program: str) -> Path:
        """A fresh copy of a program's source, which is checked to build before any bug is in it."""
        source = self.work / f"{program}-source"
        shutil.rmtree(source, ignore_errors=True)
        if program == "sample":
            shutil.copytree(ROOT / "reference-programs/sample/reference", source)
        else:
            self.call("build", program)
            self.call("build", program, "--unpack", source)
        clean = self.work / f"{program}-clean.wasm"
        if not clean.exists():
            self.build(program, source, clean, codes=(0,))
        return source

    def build(self, program: str, source: Path, module: Path, codes: tuple[int, ...]) -> None:
        """Builds a tree into a module."""
        recipe = [] if program == "sample" else [program]
        flags = "--force", "--no-twin"
        self.call("build", *recipe, "--source", source, "-o", module, *flags, codes=codes)

    def plant(self, program: str, source: Path, bug: bugs.Bug, module: Path) -> bool:
        """Builds the program with one bug in it, and says whether that compiles."""
        tried = module.with_name("bug")
        if not tried.exists():
            module.parent.mkdir(exist_ok=True)
            file = source / bug.file
            clean = bugs.read(file)
            file.write_bytes(bug.plant(clean).encode("latin-1"))
            self.build(program, source, module, codes=(0, 2, 3))
            file.write_bytes(clean.encode("latin-1"))
            if module.exists():
                # This only fills the cache of compiled modules, so that no fuzzer pays for that.
                folder = module.with_name("warm-up")
                self.fuzzers.campaign(program, module, folder, ["--runs", "1"], stop_at_first=False)
            tried.write_text(f"{bug}\n")
        return module.exists()

    def attempt(self, name: str, program: str, module: Path) -> Attempt:
        """What one fuzzer finds in the time that each is given."""
        seconds = self.options.time
        folder = module.with_name(f"{name}-{seconds}s-on-{self.options.jobs}")
        stored = folder.with_suffix(".json")
        if not stored.exists():
            flags = ["--time", f"{seconds}s", "--seed", str(self.options.seed)]
            if name == "libFuzzer":
                made = self.fuzzers.libfuzzer(program, module, folder, seconds)
            elif name == "blind":
                flags.append("--blind")
                made = self.fuzzers.campaign(program, module, folder, flags, stop_at_first=True)
            else:
                made = self.fuzzers.campaign(program, module, folder, flags, stop_at_first=False)
            stored.write_text(json.dumps(asdict(made)))
        return Attempt(**json.loads(stored.read_text()))

    def fails_a_test(self, program: str, module: Path) -> bool:
        """Whether a bug that every fuzzer missed fails a minted test, or one written to show it."""
        suite = self.work / f"{program}-suite"
        if not suite.exists():
            self.call("mint", program, "-o", suite, "--no-agree", "--seed", "0")
        suites = [suite]
        if (cases := HERE / "witnesses" / f"{program}.jsonl").exists():
            suites.append(self.work / f"{program}-witnesses")
            self.call("import", cases, "--oracle", program, "-o", suites[-1], "--force")
        return any(self.call("score", each, module, codes=(0, 1)) == 1 for each in suites)


def table(results: list[Result], fuzzers: list[str]) -> str:
    """A Markdown table with a row for each program, and one for all."""
    header = ["Program", "Planted", "Change behaviour", *fuzzers, "Median findings for each bug"]
    rows = [header, ["---"] * len(header)]
    for program in [*dict.fromkeys(result.program for result in results), "all"]:
        planted = [result for result in results if program in (result.program, "all")]
        real = [result.attempts for result in planted if result.changes_behaviour]
        found = [str(sum(each[fuzzer].findings > 0 for each in real)) for fuzzer in fuzzers]
        counts = [each[OURS].findings for each in real if OURS in each and each[OURS].findings]
        median = f"{statistics.median(counts):g}" if counts else "-"
        rows.append([program, str(len(planted)), str(len(real)), *found, median])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def main() -> None:
    """Runs the benchmark and prints its table."""
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    binary = os.environ.get("MIRRORFUZZ", ROOT / "target/release/mirrorfuzz")
    add = parser.add_argument
    add("programs", nargs="*", default=DEFAULT_PROGRAMS, help=f"of {', '.join(SOURCES)}")
    add("--bugs", type=int, default=10, help="bugs for each program")
    add("--time", type=int, default=60, help="seconds for each fuzzer on each bug")
    add("--seed", type=int, default=1)
    add("--jobs", type=int, default=os.cpu_count() or 1)
    add("--fuzzers", nargs="*", choices=FUZZERS, help="by default, all that are at hand")
    add("--libfuzzer", type=Path, help="the built target of fuzz/")
    add("--mirrorfuzz", default=binary)
    add("--work", type=Path, default=ROOT / "target/planted")
    options = parser.parse_args()
    if strangers := [program for program in options.programs if program not in SOURCES]:
        parser.error(f"no source files are listed for {', '.join(strangers)}")
    if min(options.bugs, options.time, options.jobs) < 1:
        parser.error("--bugs, --time and --jobs are at least 1")
    if options.fuzzers is None:
        options.fuzzers = FUZZERS if options.libfuzzer else FUZZERS[:2]
    bench = Bench(options)
    results = [result for program in options.programs for result in bench.results(program)]
    print(table(results, options.fuzzers))


if __name__ == "__main__":
    main()
