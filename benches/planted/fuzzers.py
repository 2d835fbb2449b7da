"""Gives one fuzzer a fixed time on a program and a module with a bug in it."""

from __future__ import annotations

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

# What libFuzzer exits with when its target aborts.
LIBFUZZER_CRASH = 77
POLL_SECONDS = 0.2


@dataclass
class Attempt:
    """How many findings a fuzzer gave, and after how many seconds the first."""

    findings: int
    first: float | None


@dataclass
class Fuzzers:
    """The fuzzers, and the threads that each may use."""

    mirrorfuzz: str
    libfuzzer_target: Path | None
    jobs: int

    def command(self, *words: str | Path) -> list[str | Path]:
        """A command line of mirrorfuzz."""
        return [self.mirrorfuzz, "--quiet", "--jobs", str(self.jobs), *words]

    def campaign(self, program: str, module: Path, folder: Path, flags: list[str]) -> Attempt:
        """Runs `mirrorfuzz fuzz` until its first finding, and keeps its report beside its folder."""
        shutil.rmtree(folder, ignore_errors=True)
        command = self.command("fuzz", program, module, "-o", folder, "--json", "--no-agree")
        report, began, first = folder.with_suffix(".report"), time.monotonic(), None
        with report.open("w") as out, subprocess.Popen([*command, *flags], stdout=out) as fuzzer:
            while fuzzer.poll() is None:
                time.sleep(POLL_SECONDS)
                if first is None and count_findings(folder / "findings.json"):
                    first = time.monotonic() - began
                    fuzzer.send_signal(signal.SIGINT)
        if fuzzer.returncode not in (0, 1):
            sys.exit(f"the campaign in {folder} exited with {fuzzer.returncode}")
        findings = count_findings(report)
        return Attempt(findings, (first or time.monotonic() - began) if findings else None)

    def libfuzzer(self, program: str, module: Path, corpus: Path, seconds: int) -> Attempt:
        """Runs the libFuzzer target until its first finding, with a process for each job."""
        if self.libfuzzer_target is None:
            sys.exit("give the built target of fuzz/ with --libfuzzer")
        shutil.rmtree(corpus, ignore_errors=True)
        corpus.mkdir()
        env = os.environ | {
            "MIRRORFUZZ_ORACLE": program,
            "MIRRORFUZZ_CANDIDATE": str(module),
            "MIRRORFUZZ_SEED_INTO": str(corpus),
        }
        flags = [f"-max_total_time={seconds}", "-rss_limit_mb=0", "-timeout=120"]
        command: list[str | Path] = [self.libfuzzer_target.resolve(), corpus, *flags]
        began, first = time.monotonic(), None
        with corpus.with_suffix(".log").open("w") as log:
            workers = [
                subprocess.Popen([*command, f"-seed={job}"], cwd=corpus.parent, env=env, stderr=log)
                for job in range(1, self.jobs + 1)
            ]
            while first is None and None in [worker.poll() for worker in workers]:
                time.sleep(POLL_SECONDS)
                if LIBFUZZER_CRASH in [worker.poll() for worker in workers]:
                    first = time.monotonic() - began
            codes = {worker.poll() for worker in workers}
            for worker in workers:
                worker.kill()
                worker.wait()
        if codes - {0, LIBFUZZER_CRASH, None}:
            sys.exit(f"libFuzzer exited with {codes}; see {log.name}")
        shutil.rmtree(corpus)
        found = LIBFUZZER_CRASH in codes
        return Attempt(int(found), (first or time.monotonic() - began) if found else None)


def count_findings(path: Path) -> int:
    """The findings in a report or in a campaign's list, which may not be there yet."""
    try:
        return len(json.loads(path.read_text())["findings"])
    except FileNotFoundError:
        return 0
