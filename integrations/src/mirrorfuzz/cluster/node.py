"""Runs one command on a node, from parcels.

This module and `parcel` travel with each job, so a node needs only Ray. They import nothing else
of this package.
"""

import contextlib
import fcntl
import itertools
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from . import parcel

OUTPUT = "output"
ABANDONED_SECONDS = 60


@dataclass(frozen=True)
class Shipped:
    """A word of a command that ends in a path inside a parcel."""

    digest: str
    inside: str
    prefix: str = ""


@dataclass(frozen=True)
class Order:
    """A command, and the exit codes with which its output counts."""

    executable: Shipped
    words: tuple[str | Shipped, ...]
    entries: tuple[Shipped, ...]
    """The catalogue entries that it needs."""
    good_codes: tuple[int, ...]
    final_codes: tuple[int, ...]
    """The failures that a second try would not cure."""


def cache_folder() -> Path:
    """Where mirrorfuzz keeps its cache on this machine."""
    if given := os.environ.get("MIRRORFUZZ_CACHE"):
        return Path(given).absolute()
    if sys.platform == "darwin":
        return Path.home() / "Library/Caches/mirrorfuzz"
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "mirrorfuzz"


def carry_out(order: Order, fetch: Callable[[str], bytes]) -> tuple[int, bytes, bytes | None]:
    """The exit code, standard error, and the output as a parcel unless the command failed.

    A failure that may pass is raised, which has the driver try again.
    """
    store = cache_folder() / "cluster"
    store.mkdir(parents=True, exist_ok=True, mode=0o700)
    with _job_folder(store / "jobs") as (folder, lock):

        def stocked(word: Shipped) -> Path:
            return _stock(store, folder, word.digest, fetch)

        def place(word: str | Shipped) -> str:
            if isinstance(word, str):
                return word
            return word.prefix + _link(folder, stocked(word), word.inside)

        cache = folder / "cache"
        _furnish(cache, [stocked(entry) / entry.inside for entry in order.entries])
        done = subprocess.run(
            [stocked(order.executable) / order.executable.inside, *map(place, order.words)],
            cwd=folder,
            env=os.environ | {"MIRRORFUZZ_CACHE": str(cache)},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            pass_fds=[lock],
            check=False,
        )
        if done.returncode in order.good_codes and (folder / OUTPUT).exists():
            return done.returncode, done.stderr, parcel.pack(folder / OUTPUT)
        if lack := _lack(folder / OUTPUT):
            return done.returncode, lack.encode(), None
    if done.returncode in order.final_codes:
        return done.returncode, done.stderr, None
    raise ChildProcessError(done.returncode, done.stderr.decode(errors="replace"))


def _lack(output: Path) -> str:
    """Why a result has no verdict, if that is only because its tests ask for what is not here."""
    try:
        invalid = [it for it in json.loads(output.read_bytes())["tests"] if "error" in it]
    except (OSError, ValueError, KeyError, TypeError):
        return ""
    if not invalid or not all(test.get("lacking") for test in invalid):
        return ""
    return f"{len(invalid)} of the tests cannot be judged on this node: {invalid[0]['error']}"


def _stock(store: Path, scratch: Path, digest: str, fetch: Callable[[str], bytes]) -> Path:
    """The folder of a parcel, which is fetched only if this node has never had it."""
    folder = store / "parcels" / digest
    if not folder.exists():
        contents = fetch(digest)
        if parcel.digest(contents) != digest:
            raise OSError(f"the parcel {digest} arrived damaged")
        parcel.unpack(contents, scratch / digest)
        folder.parent.mkdir(exist_ok=True)
        try:
            (scratch / digest).rename(folder)
        except OSError:
            # Another job may have been quicker.
            if not folder.exists():
                raise
    return folder


def _link(job: Path, parcel_folder: Path, inside: str) -> str:
    """A short path to an input, the same on every node, since results and messages will quote it."""
    top = Path(inside).parts[0]
    places = (Path("inputs" if n == 1 else f"inputs-{n}") for n in itertools.count(1))
    place = next(place for place in places if not (job / place / top).is_symlink())
    (job / place).mkdir(exist_ok=True)
    (job / place / top).symlink_to(parcel_folder / top)
    return str(place / inside)


def _furnish(cache: Path, entries: list[Path]) -> None:
    """A cache with the driver's catalogue entries, not the node's, and the node's compiled code."""
    compiled = cache_folder() / "compiled"
    compiled.mkdir(exist_ok=True, mode=0o700)
    cache.mkdir()
    (cache / "compiled").symlink_to(compiled)
    for entry in entries:
        (cache / "catalogue" / entry.name).mkdir(parents=True)
        for part in entry.iterdir():
            (cache / "catalogue" / entry.name / part.name).symlink_to(part)


@contextlib.contextmanager
def _job_folder(jobs: Path) -> Iterator[tuple[Path, int]]:
    """A new folder, locked for as long as the job or its command lives."""
    jobs.mkdir(exist_ok=True)
    for old in jobs.iterdir():
        with contextlib.suppress(OSError), _locked(old, wait=False):
            if time.time() - old.stat().st_mtime > ABANDONED_SECONDS:
                shutil.rmtree(old)
    with tempfile.TemporaryDirectory(dir=jobs) as name, _locked(Path(name), wait=True) as lock:
        yield Path(name), lock


@contextlib.contextmanager
def _locked(folder: Path, wait: bool) -> Iterator[int]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        yield descriptor
    finally:
        os.close(descriptor)
