#!/usr/bin/env python3
"""Plants boundary bugs in the source of real programs, and counts how many each fuzzer finds.

Each build and each attempt is stored as soon as it is done, so a second run goes on where the first
stopped.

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
from dataclasses import asdict
from pathlib import Path

import bugs
from bugs import Bug
from fuzzers import Attempt, Fuzzers

ROOT = Path(__file__).resolve().parents[2]
OURS = "mirrorfuzz"
FUZZERS = [OURS, "blind", "libFuzzer"]

Result = tuple[Bug, dict[str, Attempt]]


class Bench:
    """One run of the benchmark, and the folder that it works in."""

    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.fuzzers = Fuzzers(options.mirrorfuzz, options.libfuzzer, options.jobs)
        self.work: Path = options.work.resolve()
        self.work.mkdir(parents=True, exist_ok=True)

    def call(self, *words: str | Path, code: int = 0) -> None:
        """Runs mirrorfuzz, and stops the benchmark unless it exits with `code`."""
        command = self.fuzzers.command(*words)
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode != code:
            sys.exit(f"{' '.join(map(str, command))} exited with {done.returncode}:\n{done.stderr}")

    def result(self, bug: Bug) -> Result:
        """What each fuzzer makes of one bug. Each is stopped at its first finding."""
        candidate = self.candidate(bug)
        if self.options.hard and self.attempt("blind", bug, candidate).findings:
            return bug, {}
        attempts = {name: self.attempt(name, bug, candidate) for name in self.options.fuzzers}
        print(bug, {name: attempt.first for name, attempt in attempts.items()}, file=sys.stderr)
        return bug, attempts

    def candidate(self, bug: Bug) -> Path:
        """The program with one bug in it. A `program.toml` in its folder saves the build."""
        folder = self.work / str(bug)
        module, manifest = folder / "buggy.wasm", folder / "program.toml"
        candidate = manifest if manifest.exists() else module
        if not candidate.exists():
            source = folder / "source"
            shutil.rmtree(source, ignore_errors=True)
            self.call("build", bug.program)
            self.call("build", bug.program, "--unpack", source)
            (source / bug.file).write_bytes(bug.plant((source / bug.file).read_bytes()))
            self.call("build", bug.program, "--source", source, "-o", module, "--no-twin")
            shutil.rmtree(source)
        # Its witness must show it. This also compiles the module, so that no fuzzer pays for that.
        witness = folder / "witness.jsonl"
        witness.write_text(json.dumps(bug.witness))
        flags = "--no-agree", "--runs", "1", "--case"
        self.call("shrink", bug.program, candidate, *flags, witness, code=1)
        return candidate

    def attempt(self, name: str, bug: Bug, candidate: Path) -> Attempt:
        """What one fuzzer finds in the time that each is given."""
        seconds, seed = self.options.time, self.options.seed
        folder = candidate.with_name(f"{name}-{seconds}s-on-{self.options.jobs}-seed-{seed}")
        stored = folder.with_suffix(".json")
        if not stored.exists():
            if name == "libFuzzer":
                made = self.fuzzers.libfuzzer(bug.program, candidate, folder, seconds)
            else:
                flags = ["--time", f"{seconds}s", "--seed", str(seed)]
                flags += ["--blind"] if name == "blind" else []
                made = self.fuzzers.campaign(bug.program, candidate, folder, flags)
            stored.write_text(json.dumps(asdict(made)))
        return Attempt(**json.loads(stored.read_text()))


def table(results: list[Result], fuzzers: list[str]) -> str:
    """A Markdown table: how many bugs each fuzzer found, and in what median time."""
    groups: dict[str, list[dict[str, Attempt]]] = {}
    for bug, attempts in results:
        for group in [bug.program, bug.half, "all"] if attempts else []:
            groups.setdefault(group, []).append(attempts)

    def cell(attempts: list[Attempt]) -> str:
        times = [attempt.first or 0.0 for attempt in attempts if attempt.findings]
        return f"{len(times)}, in {statistics.median(times):.1f} s" if times else "0"

    rows = [["Bugs", "Planted", *fuzzers], ["---"] * (len(fuzzers) + 2)]
    for group, each in groups.items():
        rows.append([group, str(len(each)), *(cell([it[name] for it in each]) for name in fuzzers)])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def main() -> None:
    """Runs the benchmark and prints its table."""
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    binary = os.environ.get("MIRRORFUZZ", ROOT / "target/release/mirrorfuzz")
    add = parser.add_argument
    add("programs", nargs="*", default=bugs.PROGRAMS, help=f"of {', '.join(bugs.PROGRAMS)}")
    add("--half", choices=["tuning", "unseen"], help="by default, both")
    add("--hard", action="store_true", help="count only the bugs that blind generation misses")
    add("--time", type=int, default=60, help="seconds for each fuzzer on each bug")
    add("--seed", type=int, default=1)
    add("--jobs", type=int, default=os.cpu_count() or 1)
    add("--fuzzers", nargs="*", choices=FUZZERS, help="by default, all that are at hand")
    add("--libfuzzer", type=Path, help="the built target of fuzz/")
    add("--mirrorfuzz", default=binary)
    add("--work", type=Path, default=ROOT / "target/planted")
    options = parser.parse_args()
    if strangers := [program for program in options.programs if program not in bugs.PROGRAMS]:
        parser.error(f"no bugs are listed for {', '.join(strangers)}")
    if min(options.time, options.jobs) < 1:
        parser.error("--time and --jobs are at least 1")
    if options.fuzzers is None:
        options.fuzzers = FUZZERS if options.libfuzzer else FUZZERS[:2]
    bench = Bench(options)
    listed = [bug for program in options.programs for bug in bugs.of(program)]
    chosen = [bug for bug in listed if options.half in (None, bug.half)]
    print(table([bench.result(bug) for bug in chosen], options.fuzzers))


if __name__ == "__main__":
    main()
