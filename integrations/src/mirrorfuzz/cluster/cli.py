"""The command `mirrorfuzz-cluster`."""

import argparse
import contextlib
import dataclasses
import functools
import json
import logging
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import ray

from .. import executable
from ..executable import BAD_INPUT, NO_VERDICT, MirrorfuzzError
from . import driver
from .job import File, Job
from .plan import read_plan

EPILOG = """Example: mirrorfuzz-cluster plan.toml -o results --address auto

Run it again to resume. Exit codes: 0 every job has its output, 2 bad input, 3 some job has none.
"""


def main() -> None:
    flags = _parser().parse_args()
    try:
        sys.exit(_run(flags))
    except MirrorfuzzError as error:
        print(f"error: {_printable(str(error))}", file=sys.stderr)
        sys.exit(BAD_INPUT)
    except KeyboardInterrupt:
        print("stopped; the same command goes on from here", file=sys.stderr)
        sys.exit(NO_VERDICT)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description="Runs the mint, score, audit and fuzz jobs of a plan on a Ray cluster.",
        epilog=EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("plan", type=Path, help="a TOML file of targets and submissions")
    add("-o", "--output", type=Path, required=True, metavar="DIR", help="the folder of results")
    add("--address", help="as ray.init takes it [RAY_ADDRESS, a running cluster, or a new one]")
    add("--mirrorfuzz", metavar="PATH", help="the executable to ship [MIRRORFUZZ, or on PATH]")
    add("--retries", type=int, default=driver.RETRIES, metavar="N", help="for each job [3]")
    add("--in-flight", type=int, default=driver.IN_FLIGHT, metavar="N", help="jobs at once [256]")
    add("--force", action="store_true", help="replace outputs that were made from other inputs")
    add("--dry-run", action="store_true", help="list the outputs, and run nothing")
    add("--json", action="store_true", help="print the result as JSON")
    return parser


def _run(flags: argparse.Namespace) -> int:
    if flags.retries < 0 or flags.in_flight < 1:
        raise MirrorfuzzError("--retries must be 0 or more, and --in-flight 1 or more")
    jobs = read_plan(flags.plan)
    _check_flags(jobs, executable.find(flags.mirrorfuzz))
    if flags.dry_run:
        listed = {"jobs": [{"name": job.name} for job in jobs]}
        print(json.dumps(listed) if flags.json else _printable("\n".join(it.name for it in jobs)))
        return 0
    # Ray prints what befalls its workers to standard output.
    with contextlib.redirect_stdout(sys.stderr):
        try:
            outcomes = _drive(jobs, flags)
        finally:
            ray.shutdown()
    counts = Counter(outcome.status for outcome in outcomes)
    totals = {status: counts[status] for status in ("done", "kept", "failed", "skipped")}
    if flags.json:
        rows = [dataclasses.asdict(it) for it in sorted(outcomes, key=lambda it: it.name)]
        print(json.dumps({**totals, "jobs": rows}))
    else:
        print(", ".join(f"{count} {status}" for status, count in totals.items()))
    return NO_VERDICT if totals["failed"] or totals["skipped"] else 0


def _check_flags(jobs: list[Job], binary: Path) -> None:
    """Refuses a flag that its command's help does not list."""

    @functools.cache
    def listed(*command: str) -> set[str]:
        shown = subprocess.run([binary, *command, "--help"], capture_output=True, check=False)
        return set(re.findall(r"--[\w-]+", shown.stdout.decode()))

    for job in jobs:
        command = ["audit", "submission"] if job.words[0] == "audit" else [str(job.words[0])]
        for word in job.words:
            flag = (word.prefix if isinstance(word, File) else str(word)).partition("=")[0]
            if flag.startswith("--") and flag not in listed(*command):
                raise MirrorfuzzError(f"`{' '.join(command)}` has no flag {flag}, for {job.name}")


def _drive(jobs: list[Job], flags: argparse.Namespace) -> list[driver.Outcome]:
    try:
        ray.init(flags.address, logging_level=logging.ERROR)
    except (ConnectionError, ValueError) as error:
        raise MirrorfuzzError(f"cannot join the cluster: {error}") from error
    outcomes = []
    options = {"retries": flags.retries, "in_flight": flags.in_flight, "force": flags.force}
    for outcome in driver.run(jobs, flags.output, mirrorfuzz=flags.mirrorfuzz, **options):
        outcomes.append(outcome)
        if outcome.status != "kept":
            line = f"[{len(outcomes)}/{len(jobs)}] {outcome.status} {outcome.name}"
            line += f": {outcome.message}" if outcome.message else ""
            print(_printable(line), file=sys.stderr, flush=True)
    return outcomes


def _printable(text: str) -> str:
    """A submission's name must not be able to drive the terminal."""
    return "".join(it if it.isprintable() or it == "\n" else ascii(it)[1:-1] for it in text)
