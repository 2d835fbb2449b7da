#!/usr/bin/env python3
"""Fuzzes GNU coreutils against uutils, and counts the publicly reported differences that it finds.

Each program gets its man page and its three seeds. A report counts as found if a finding's own case is
of its kind and matches its pattern. The reports are for Debian 12's coreutils and rust-coreutils.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
HALVES = ["tuning", "unseen"]
REWRITES = Path("/usr/lib/cargo/bin/coreutils")


def findings(program: str, options: argparse.Namespace) -> list[dict[str, Any]]:
    """The findings for one program, from an earlier run if there was one."""
    folder: Path = options.work / f"{program}-{options.seed}{'-blind' if options.blind else ''}"
    report = folder.with_suffix(".json")
    if not report.exists():
        command: list[str | Path] = [options.mirrorfuzz, "--quiet", "--jobs", str(options.jobs)]
        command += ["fuzz", f"/usr/bin/{program}", REWRITES / program, "-o", folder, "--force"]
        command += ["--docs", f"/usr/share/man/man1/{program}.1.gz", "--json"]
        command += ["--corpus", HERE / "seeds" / f"{program}.jsonl", "--seed", str(options.seed)]
        command += ["--time", f"{options.time}s", *(["--blind"] if options.blind else [])]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode not in (0, 1):
            sys.exit(f"fuzzing {program} exited with {done.returncode}:\n{done.stderr}")
        report.write_text(done.stdout)
    found: list[dict[str, Any]] = json.loads(report.read_text())["findings"]
    return found


def main() -> None:
    """Runs the benchmark, and prints what each half came to."""
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("programs", nargs="*", help="by default, all")
    add("--time", type=int, default=60, help="seconds for each program")
    add("--seed", type=int, default=1)
    add("--jobs", type=int, default=os.cpu_count() or 1)
    add("--blind", action="store_true", help="measure the baseline")
    add("--mirrorfuzz", default=os.environ.get("MIRRORFUZZ", ROOT / "target/release/mirrorfuzz"))
    add("--work", type=Path, default=ROOT / "target/reported")
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    for half in HALVES:
        reports = tomllib.loads((HERE / f"{half}.toml").read_text())["report"]
        reports = [it for it in reports if it["program"] in options.programs or not options.programs]
        missed = [
            report
            for report in reports
            if not any(
                found["kind"] == report["kind"] and re.search(report["pattern"], found["command"])
                for found in findings(report["program"], options)
            )
        ]
        print(f"{half}: {len(reports) - len(missed)} of {len(reports)}")
        for report in missed if half == "tuning" else []:
            print(f"  missed {report['program']}: {report['about']}")


if __name__ == "__main__":
    main()
