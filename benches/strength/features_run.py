"""Runs a case on an unconfined program, in a folder of its own."""

from __future__ import annotations

import os
import re
import resource
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from features_list import Case, Link, Outcome, Program, Tree

WORLD = {"HOME": "/nonexistent", "LC_ALL": "C", "TZ": "UTC"}
MEMORY = 2 << 30


class Outside(Exception):
    """A case reaches out of its folder, or cannot be set up on this system."""


def require_inside(folder: Path, path: str | Path) -> None:
    if not Path(os.path.realpath(folder / path)).is_relative_to(folder):
        raise Outside(path)


def lay_out(folder: Path, files: Tree) -> None:
    for name, entry in files.items():
        require_inside(folder, name)
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if entry is None:
            path.mkdir(exist_ok=True)
        elif isinstance(entry, Link):
            path.symlink_to(entry.target)
        else:
            path.write_bytes(entry)
    for name in files:
        require_inside(folder, name)


def read_tree(folder: Path) -> Tree:
    tree: Tree = {}
    for parent, folders, files in os.walk(folder):
        for path in (Path(parent, name) for name in folders + files):
            name = str(path.relative_to(folder))
            if path.is_symlink():
                tree[name] = Link(os.readlink(path))
            else:
                tree[name] = path.read_bytes() if path.is_file() else None
    return tree


def limit_memory() -> None:
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))


@dataclass(frozen=True)
class Runner:
    name: str
    path: str
    program: Program
    timeout: float

    def run(self, case: Case) -> Outcome | None:
        """What the program does in a fresh folder, or `None` if the case may not run."""
        with tempfile.TemporaryDirectory(prefix="features-") as temporary:
            folder = Path(temporary).resolve()
            try:
                lay_out(folder, case.files)
                for word in self.program.parse(case.args):
                    if word.value and word.name not in self.program.not_paths:
                        require_inside(folder, word.value)
                        require_inside(folder, word.value.removeprefix("="))
                return self.run_in(folder, case)
            except (Outside, OSError, ValueError):
                return None

    def run_in(self, folder: Path, case: Case) -> Outcome:
        before, start = read_tree(folder), time.monotonic()
        try:
            done = subprocess.run(
                [self.name, *case.args],
                executable=self.path,
                input=case.stdin,
                capture_output=True,
                cwd=folder,
                env=WORLD | case.env,
                timeout=self.timeout,
                preexec_fn=limit_memory,
                check=False,
            )
        except subprocess.TimeoutExpired:
            return Outcome(b"", b"", None, {}, frozenset())
        seconds, after = time.monotonic() - start, read_tree(folder)
        stdout, stderr = (s.replace(os.fsencode(folder), b".") for s in (done.stdout, done.stderr))
        if self.program.noise:
            stderr = re.sub(self.program.noise.encode(), b"", stderr)
        written = {k: v for k, v in after.items() if k not in before or before[k] != v}
        deleted = frozenset(before.keys() - after.keys())
        return Outcome(stdout, stderr, done.returncode, written, deleted, seconds)
