"""Runs one step of a test as a plain process, and reads what it left."""

from __future__ import annotations

import base64
import contextlib
import os
import shutil
import signal
import stat
import subprocess
import tempfile
import threading
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any

#: Each path with its kind, and its contents or its link's target.
Tree = dict[bytes, tuple[str, bytes]]

USUAL_MODES = {"file": 0o644, "folder": 0o755}


@dataclass
class Outcome:
    """What a step did. `code` is negative for a signal, and `None` if it was stopped at a limit."""

    stdout: bytes
    stderr: bytes
    code: int | None
    changes: Tree
    #: The modes that are not the usual ones, and the first name of each hard link.
    attributes: tuple[dict[bytes, int], dict[bytes, bytes]] | None


def to_bytes(value: str | dict[str, str]) -> bytes:
    """The bytes of a string, or of `{"base64": …}`."""
    return value.encode() if isinstance(value, str) else base64.b64decode(value["base64"])


def to_tree(rows: list[Any]) -> Tree:
    """The entries of a step's `files` or `changes`."""
    return {to_bytes(path): (kind, to_bytes(contents)) for path, kind, contents in rows}


def to_attributes(row: dict[str, Any]) -> tuple[dict[bytes, int], dict[bytes, bytes]]:
    """The modes and hard links of a step."""
    modes = {to_bytes(path): mode for path, mode in row["modes"]}
    return modes, {to_bytes(name): to_bytes(first) for name, first in row["hard_links"]}


def lay_out(folder: bytes, step: dict[str, Any]) -> None:
    """Puts a step's files in the place of whatever earlier steps left in their way."""
    modes, links = to_attributes(step["attributes"])
    for path, (kind, contents) in sorted(to_tree(step["files"]).items()):
        *parents, name = path.split(b"/")
        place = folder
        for part in [*parents, name]:
            place = os.path.join(place, part)
            is_wanted = kind == "folder" or place != os.path.join(folder, path)
            is_folder = os.path.isdir(place) and not os.path.islink(place)
            if os.path.lexists(place) and not (is_wanted and is_folder):
                shutil.rmtree(place) if is_folder else os.unlink(place)
            if is_wanted and not is_folder:
                os.mkdir(place)
                os.chmod(place, USUAL_MODES["folder"])
        if path in links:
            os.link(os.path.join(folder, links[path]), place)
        elif kind == "link":
            os.symlink(contents, place)
        elif kind == "file":
            Path(os.fsdecode(place)).write_bytes(contents)
            os.chmod(place, USUAL_MODES["file"])
    for path, mode in modes.items():
        os.chmod(os.path.join(folder, path), mode)


def read(folder: bytes) -> tuple[Tree, tuple[dict[bytes, int], dict[bytes, bytes]]]:
    """A folder's entries and attributes, whatever its modes forbid."""
    tree: Tree = {}
    modes: dict[bytes, int] = {}
    inodes: dict[bytes, int] = {}

    def visit(path: bytes) -> None:
        place = os.path.join(folder, path)
        found = os.lstat(place)
        if stat.S_ISLNK(found.st_mode):
            tree[path] = "link", os.readlink(place)
            return
        kind = "folder" if stat.S_ISDIR(found.st_mode) else "file"
        mode = found.st_mode & 0o1777
        if mode != USUAL_MODES[kind]:
            modes[path] = mode
        os.chmod(place, mode | 0o500)
        if stat.S_ISREG(found.st_mode):
            tree[path], inodes[path] = (kind, Path(os.fsdecode(place)).read_bytes()), found.st_ino
        else:
            tree[path] = (kind if kind == "folder" else "special"), b""
        for name in os.listdir(place) if kind == "folder" else ():
            visit(os.path.join(path, name))
        os.chmod(place, mode)

    for name in os.listdir(folder):
        visit(name)
    firsts: dict[int, bytes] = {}
    links = {path: firsts.setdefault(inodes[path], path) for path in sorted(inodes)}
    return tree, (modes, {name: first for name, first in links.items() if name != first})


class Runner:
    """Runs an executable under the suite's name and limits."""

    def __init__(self, executable: Path, suite: dict[str, Any], scratch: Path) -> None:
        self.suite, self.executable = suite, executable.resolve()
        self.env: dict[bytes, bytes] = {}
        self.renames: list[tuple[bytes, bytes]] = []
        with self.executable.open("rb") as file:
            if file.read(2) == b"#!":
                self.name_script(scratch)

    def name_script(self, scratch: Path) -> None:
        """A script knows itself by its path, so it is started by a link, among links to its files."""
        name, home = os.path.basename(self.suite["name"]), self.executable.parent
        self.env[b"PATH"] = os.environb.get(b"PATH", os.fsencode(os.defpath))
        if os.path.lexists(home / name):
            self.renames.append((bytes(self.executable), name.encode()))
            return
        for near in home.iterdir():
            (scratch / near.name).symlink_to(near)
        (scratch / name).symlink_to(self.executable)
        self.executable = scratch / name
        self.renames.append((bytes(scratch) + b"/", b""))

    def run(self, step: dict[str, Any], folder: bytes) -> Outcome:
        """Runs a step in the working folder of its test."""
        lay_out(folder, step)
        before, _ = read(folder)
        stdout, stderr, code = self.start(step, folder)
        after, attributes = read(folder)

        def renamed(text: bytes) -> bytes:
            for old, new in [*self.renames, (folder, self.suite["folder"].encode())]:
                text = text.replace(old, new)
            return text

        changes = {path: ("deleted", b"") for path in before if path not in after}
        for path, (kind, contents) in after.items():
            if before.get(path) != (kind, contents):
                changes[path] = kind, renamed(contents)
        return Outcome(renamed(stdout), renamed(stderr), code, changes, attributes)

    def start(self, step: dict[str, Any], folder: bytes) -> tuple[bytes, bytes, int | None]:
        """Both streams and the exit code."""
        data, (source, sink) = to_bytes(step["stdin"]), step["streams"]
        with contextlib.ExitStack() as files:
            stdin: Any = subprocess.PIPE
            stdout: Any = subprocess.PIPE
            if source == "file":
                stdin = files.enter_context(tempfile.TemporaryFile())
                stdin.write(data)
                stdin.seek(0)
            if sink == "full":
                stdout = files.enter_context(open("/dev/full", "wb"))
            elif sink == "closed":
                reader, stdout = os.pipe()
                os.close(reader)
                files.callback(os.close, stdout)
            process = subprocess.Popen(
                [self.suite["name"].encode(), *map(to_bytes, step["args"])],
                executable=self.executable,
                cwd=folder,
                env={**self.env, **{to_bytes(name): to_bytes(it) for name, it in step["env"]}},
                stdin=stdin,
                stdout=stdout,
                stderr=subprocess.PIPE,
                umask=0o022,
                start_new_session=True,
            )
        return self.finish(process, data)

    def finish(
        self, process: subprocess.Popen[bytes], data: bytes
    ) -> tuple[bytes, bytes, int | None]:
        """Feeds a process and waits for it, but not past a limit. Whatever it started ends with it."""
        printed = [b"", b""]

        def stop() -> None:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)

        def feed(pipe: IO[bytes]) -> None:
            with contextlib.suppress(BrokenPipeError), pipe:
                pipe.write(data)

        def drain(pipe: IO[bytes], index: int) -> None:
            with pipe:
                printed[index] = pipe.read(self.suite["output"] + 1)
            if len(printed[index]) > self.suite["output"]:
                stop()

        outputs = enumerate((process.stdout, process.stderr))
        jobs = [partial(drain, pipe, index) for index, pipe in outputs if pipe]
        jobs += [partial(feed, process.stdin)] if process.stdin else []
        threads = [threading.Thread(target=job, daemon=True) for job in jobs]
        for thread in threads:
            thread.start()
        code: int | None = None
        # mirrorfuzz allows that much processor time, and three times as much sleep.
        with contextlib.suppress(subprocess.TimeoutExpired):
            code = process.wait(4 * self.suite["seconds"])
        stop()
        process.wait()
        for thread in threads:
            thread.join(self.suite["seconds"])
        return (
            printed[0],
            printed[1],
            code if sum(map(len, printed)) <= self.suite["output"] else None,
        )
