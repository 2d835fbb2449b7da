#!/usr/bin/env python3
"""Runs one long campaign, and prints its speed and memory: for its first minute, and by stretches.

Speed is in runs for each second of processor time, so that other work on the machine shows less.
It needs Linux.

Example: measure.py sed uu-sed --minutes 60
"""

from __future__ import annotations

import argparse
import os
import re
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
STRETCHES = 6
PROGRESS = re.compile(r"(?P<findings>[\d,]+) findings?: (?P<runs>\d+) runs, .*?(?P<kept>\d+) cases")


@dataclass
class Sample:
    """The state of the campaign at one progress line."""

    seconds: float = 0
    processor_seconds: float = 0
    runs: int = 0
    kept: int = 0
    findings: str = "0"
    peak_mb: float = 0


def sample(pid: int, seconds: float, progress: re.Match[str]) -> Sample:
    """Adds what the kernel knows of a process to its progress line."""
    user, system = Path(f"/proc/{pid}/stat").read_text().rsplit(")")[-1].split()[11:13]
    peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return Sample(
        seconds,
        (int(user) + int(system)) / os.sysconf("SC_CLK_TCK"),
        int(progress["runs"]),
        int(progress["kept"]),
        progress["findings"],
        int(peak[1]) * 1024 / 1e6 if peak else 0,
    )


def print_row(before: Sample, after: Sample) -> None:
    """One line of the table, for the stretch between two samples."""
    speed = (after.runs - before.runs) / (after.processor_seconds - before.processor_seconds)
    print(
        f"| {after.seconds / 60:.0f} | {after.runs:,} | {speed:,.0f} | {after.kept:,}"
        f" | {after.findings} | {after.peak_mb:.0f} |",
        flush=True,
    )


def main() -> None:
    """Runs the campaign, and prints a row after each stretch."""
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("oracle")
    add("candidate")
    add("--minutes", type=int, default=60)
    add("--jobs", type=int, default=os.cpu_count() or 1)
    add("--mirrorfuzz", default=os.environ.get("MIRRORFUZZ", ROOT / "target/release/mirrorfuzz"))
    add("--work", type=Path, default=ROOT / "target/campaign")
    options = parser.parse_args()
    shutil.rmtree(options.work / "findings", ignore_errors=True)
    options.work.mkdir(parents=True, exist_ok=True)
    command = [options.mirrorfuzz, "fuzz", options.oracle, options.candidate, "--seed", "1"]
    command += ["-o", options.work / "findings", "--time", f"{options.minutes}m"]
    command += ["--jobs", str(options.jobs)]

    print("| Minutes | Runs | Runs a second | Corpus | Findings | Peak memory, MB |")
    print("| --: | --: | --: | --: | --: | --: |", flush=True)
    began, marks, last = time.monotonic(), [Sample()], Sample()
    with (
        (options.work / "report.txt").open("w") as report,
        (options.work / "progress.txt").open("w", buffering=1) as log,
        subprocess.Popen(command, stdout=report, stderr=subprocess.PIPE, text=True) as fuzzer,
    ):
        for line in fuzzer.stderr or ():
            log.write(line)
            if progress := PROGRESS.match(line):
                last = sample(fuzzer.pid, time.monotonic() - began, progress)
            if last.seconds >= max(60, (len(marks) - 1) * options.minutes * 60 / STRETCHES):
                print_row(marks[-1], last)
                marks.append(last)
    if fuzzer.returncode not in (0, 1):
        sys.exit(f"the campaign exited with {fuzzer.returncode}; see {log.name}")
    if len(marks) <= STRETCHES + 1 and last is not marks[-1]:
        print_row(marks[-1], last)


if __name__ == "__main__":
    main()
