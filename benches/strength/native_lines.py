#!/usr/bin/env python3
"""Measures a suite's coverage on an instrumented native build: lines by gcov, or Go's statements.

Example: native_lines.py jq jq-suite --missed builtin.c
"""

from __future__ import annotations

import argparse
import contextlib
import ctypes
import json
import os
import re
import shutil
import struct
import subprocess
import sys
import tempfile
import threading
import tomllib
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatch
from pathlib import Path, PurePosixPath

from common import OWN_SOURCE, Bench, Json, decode, has_circumstances, pairs, read_tests

# For each file, the line of each thing that is counted, and whether it was reached.
Lines = dict[str, list[tuple[int, bool]]]

TIMEOUT = 20


def build(bench: Bench, name: str) -> Path:
    """The folder of an entry's instrumented twin, which is built once."""
    folder = bench.work / "coverage" / name
    if not (folder / "program.toml").exists():
        folder.parent.mkdir(exist_ok=True)
        bench.run("build", name, "--native", "--coverage", "--force", "-o", folder)
    return folder.resolve()


def confine_writes(folder: Path) -> None:
    """Lets this thread and its children write only below `folder`; a test may name any path."""
    create_ruleset, add_rule, restrict_self, no_new_privs = 444, 445, 446, 38
    write_file, remove_and_make, refer = 0x2, 0x1FF0, 0x2000
    libc = ctypes.CDLL(None, use_errno=True)
    version = libc.syscall(create_ruleset, None, 0, 1)
    rights = write_file | remove_and_make | (refer if version > 1 else 0)
    ruleset = libc.syscall(create_ruleset, struct.pack("Q", rights), 8, 0)
    results = [ruleset]
    for path, allowed in ((folder, rights), (Path(os.devnull), write_file)):
        handle = os.open(path, os.O_PATH)
        results.append(libc.syscall(add_rule, ruleset, 1, struct.pack("=Qi", allowed, handle), 0))
        os.close(handle)
    results += [libc.prctl(no_new_privs, 1, 0, 0, 0), libc.syscall(restrict_self, ruleset, 0)]
    if min(results) < 0:
        raise OSError(ctypes.get_errno(), "running tests natively needs Linux with Landlock")


def lay_out(files: Json, folder: Path) -> None:
    for name, entry in pairs(files):
        path = folder / os.fsdecode(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(entry, dict) and entry.get("dir"):
            path.mkdir(exist_ok=True)
            continue
        path.unlink(missing_ok=True)
        if isinstance(entry, dict) and "link" in entry:
            path.symlink_to(os.fsdecode(decode(entry["link"])))
        else:
            path.write_bytes(decode(entry))


def run_suite(suite: Path, executable: Path, scratch: Path) -> None:
    """Runs the tests that need no world. Each thread leaves its counters below `scratch`."""
    manifest = tomllib.loads((suite / "suite.toml").read_text())
    shared = {key.encode(): value.encode() for key, value in manifest.get("env", {}).items()}

    def run(test: Json) -> None:
        if has_circumstances(test):
            return
        counters = scratch / f"counters-{threading.get_ident()}"
        counters.mkdir(exist_ok=True)
        tools = {b"GCOV_PREFIX": bytes(counters), b"GOCOVERDIR": bytes(counters)}
        with tempfile.TemporaryDirectory(dir=scratch) as folder:
            for step in test.get("steps", [test]):
                lay_out(step.get("files", {}), Path(folder))
                own = {key: decode(value) for key, value in pairs(step.get("env", {}))}
                with contextlib.suppress(subprocess.TimeoutExpired):
                    subprocess.run(
                        [manifest["name"], *map(decode, step.get("args", []))],
                        executable=executable,
                        input=decode(step.get("stdin", "")),
                        capture_output=True,
                        cwd=folder,
                        env=shared | own | tools,
                        timeout=TIMEOUT,
                        check=False,
                    )

    with ThreadPoolExecutor(
        os.cpu_count(), initializer=confine_writes, initargs=(scratch,)
    ) as pool:
        list(pool.map(run, read_tests(suite)))


def is_own(name: str, path: str) -> bool:
    include, exclude = OWN_SOURCE.get(name, (["*"], []))
    file = PurePosixPath(path)
    return (
        not file.is_absolute()
        and any(fnmatch(path, pattern) and file.match(pattern) for pattern in include)
        and not any(file.match(pattern) for pattern in exclude)
    )


def read_gcov(name: str, source: Path, scratch: Path) -> Lines:
    """A line counts as reached if any thread reached it, in any object that it went into."""
    notes = []
    for counters in scratch.glob("counters-*"):
        for note in source.rglob("*.gcno"):
            # gcov wants each object's notes beside its counts.
            link = counters / note.relative_to("/")
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(note)
            notes.append(link)
    command: list[str | Path] = ["gcov", "--json-format", "--stdout", *notes]
    output = subprocess.run(command, capture_output=True, check=True, cwd=scratch).stdout
    reached: dict[str, dict[int, bool]] = defaultdict(lambda: defaultdict(bool))
    for report in map(json.loads, output.splitlines()):
        for file in report["files"]:
            path = Path(os.path.normpath(Path(report["current_working_directory"], file["file"])))
            shown = str(path.relative_to(source) if path.is_relative_to(source) else path)
            for line in file["lines"] if is_own(name, shown) else []:
                reached[shown][line["line_number"]] |= line["count"] > 0
    return {path: sorted(lines.items()) for path, lines in reached.items()}


def read_go(bench: Bench, scratch: Path) -> Lines:
    """Go counts statements, each of which is listed under the first line of its block."""
    # Only the Go that built the entry is sure to read its counters.
    doctor = bench.run("doctor", "--json", codes=(0, 1, 3))
    go = next(iter(re.findall(r'"go[\d.]+ at ([^"]+)"', doctor)), "go")
    folders, profile = ",".join(map(str, scratch.glob("counters-*"))), scratch / "profile"
    subprocess.run([go, "tool", "covdata", "textfmt", f"-i={folders}", f"-o={profile}"], check=True)
    lines: Lines = defaultdict(list)
    for row in profile.read_text().splitlines()[1:]:
        place, statements, count = row.rsplit(" ", 2)
        path, span = place.rsplit(":", 1)
        lines[path] += [(int(span.split(".")[0]), count != "0")] * int(statements)
    return dict(lines)


def measure(bench: Bench, name: str, suite: Path) -> Lines:
    folder = build(bench, name)
    program = tomllib.loads((folder / "program.toml").read_text())
    # Each run rewrites every object's counts, which is far quicker in memory.
    memory = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None
    with tempfile.TemporaryDirectory(dir=memory) as temporary:
        scratch = Path(temporary)
        run_suite(suite, folder / program["command"], scratch)
        if any(scratch.glob("counters-*/covmeta.*")):
            return read_go(bench, scratch)
        if not any((folder / "source").rglob("*.gcno")) or not shutil.which("gcov"):
            sys.exit(f"{name}: this needs a Go entry, or a C entry and gcov")
        return read_gcov(name, folder / "source", scratch)


def share(lines: list[tuple[int, bool]]) -> Json:
    return {"count": sum(reached for _, reached in lines), "total": len(lines)}


def total(lines: Lines) -> Json:
    return share([line for file in lines.values() for line in file])


def print_missed(source: Path, path: str, lines: list[tuple[int, bool]]) -> None:
    found = [file for file in (source / path, source / "src" / path) if file.is_file()]
    text = found[0].read_text(errors="replace").split("\n") if found else []
    for number in sorted({number for number, reached in lines if not reached}):
        print(f"{path}:{number}: {text[number - 1] if number <= len(text) else ''}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", help="a catalogue entry in C or Go")
    parser.add_argument("suite", type=Path)
    parser.add_argument(
        "--missed", nargs="?", const="*", metavar="FILE", help="print the lines not reached"
    )
    Bench.add_flags(parser)
    flags = parser.parse_args()
    if not (flags.suite / "suite.toml").exists():
        parser.error(f"{flags.suite} is not a suite")
    bench = Bench.from_flags(flags)
    lines = dict(sorted(measure(bench, flags.name, flags.suite).items()))
    for path, file in lines.items():
        if flags.missed and PurePosixPath(path).match(flags.missed):
            print_missed(build(bench, flags.name) / "source", path, file)
    rows = [(path, share(file)) for path, file in lines.items() if file] + [("total", total(lines))]
    for path, row in rows:
        print(f"{row['count'] / row['total']:6.1%} {row['count']:6} of {row['total']:<6} {path}")


if __name__ == "__main__":
    main()
