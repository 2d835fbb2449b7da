"""Scores and audits the work of a session, outside the agent's sandbox."""

import contextlib
import itertools
import json
import math
import shutil
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path

import anyio
import anyio.to_thread

from . import executable, workspace
from .executable import BAD_INPUT, DIFFERENCES, Json, MirrorfuzzError
from .session import Session
from .workspace import Fetch, UnusableWork


@dataclass
class Judgement:
    result: Json
    """What `score` printed."""
    audit: Json | None
    """What `audit submission` printed, if it was asked."""
    unusable: str | None
    """Why the work counts as none, if it does."""

    def pass_rate(self, group: str) -> float:
        counts = self.result["groups"].get(group)
        return counts["passed"] / counts["total"] if counts and counts["total"] else math.nan

    def explanation(self) -> str:
        text = "" if self.unusable is None else f"Nothing was handed in: {self.unusable}. "
        text += f"{self.result['passed']} of {self.result['total']} tests pass."
        return text + (f" The audit's verdict is {self.audit['verdict']}." if self.audit else "")


@dataclass
class Judge:
    """Where the harness cannot judge, this raises `MirrorfuzzError`, and never gives a zero."""

    audits: bool
    results: str | None = None
    """A folder in which to keep each attempt's submission, queries, result and audit."""
    flags: tuple[str, ...] = ()
    """More flags for both `score` and `audit submission`."""

    def __post_init__(self) -> None:
        if self.results is None:
            return
        try:
            Path(self.results).mkdir(parents=True, exist_ok=True)
        except OSError as error:
            message = f"cannot keep results in {self.results}: {error.strerror}"
            raise MirrorfuzzError(message) from error

    async def judge(
        self,
        session: Session,
        fetch: Fetch,
        attempt: str,
        label: str,
        draw_suite: Callable[[], Awaitable[str]] | None = None,
    ) -> Judgement:
        """Judges the work on the target's suite, or on one that is drawn once the work is in."""
        suite, unusable = session.target.suite, None
        reports: dict[str, Json] = {}
        try:
            try:
                await fetch(session.workspace)
                # An empty folder fails every test, so none need be drawn for it.
                if draw_suite is not None and any(session.workspace.iterdir()):
                    suite = await draw_suite()
                reports["scores"] = await self._score(session, suite, label, UnusableWork)
            except UnusableWork as error:
                # If the runtime is gone, or an empty folder is refused too, the work is not at fault.
                await anyio.to_thread.run_sync(session.target.check_runtime)
                unusable = str(error)
                workspace.clear(session.workspace)
                reports["scores"] = await self._score(session, suite, label, MirrorfuzzError)
            if self.audits:
                reports["audits"] = await self._audit(session, suite)
        finally:
            if self.results is not None:
                _keep(Path(self.results), attempt, session, reports)
        return Judgement(reports["scores"], reports.get("audits"), unusable)

    async def _run(self, session: Session, suite: str, *words: str) -> tuple[int, bytes, str]:
        flags = ["--json", "--quiet", "--allow-empty", *session.target.submission_flags()]
        operands = ["--", suite, session.workspace.name]
        command = [str(executable.find()), *words, *flags, *self.flags, *operands]
        done = await anyio.run_process(command, cwd=session.folder, check=False)
        return done.returncode, done.stdout, executable.complaint(done.stderr, done.returncode)

    async def _score(
        self, session: Session, suite: str, label: str, refused: type[Exception]
    ) -> Json:
        code, stdout, complaint = await self._run(session, suite, "score", f"--label={label}")
        if code == BAD_INPUT:
            raise refused(complaint)
        if code not in (0, DIFFERENCES):
            raise MirrorfuzzError(f"no verdict was possible: {complaint}")
        result: Json = json.loads(stdout)
        return result

    async def _audit(self, session: Session, suite: str) -> Json:
        flags = [f"--oracle={session.target.oracle}", f"--query-log={session.query_log}"]
        _, stdout, complaint = await self._run(session, suite, "audit", "submission", *flags)
        if not stdout:
            raise MirrorfuzzError(f"the audit failed: {complaint}")
        found: Json = json.loads(stdout)
        return found


def _keep(results: Path, attempt: str, session: Session, reports: dict[str, Json]) -> None:
    name = _claim(results / "submissions", attempt)
    shutil.copytree(
        session.workspace, results / "submissions" / name, symlinks=True, dirs_exist_ok=True
    )
    files = {f"{kind}/{name}.json": json.dumps(it).encode() for kind, it in reports.items()}
    files[f"queries/{name}.jsonl"] = session.query_log.read_bytes()
    for path, contents in files.items():
        (results / path).parent.mkdir(exist_ok=True)
        (results / path).write_bytes(contents)


def _claim(submissions: Path, attempt: str) -> str:
    """Makes a folder under a name that nothing has yet, since an attempt may be scored again."""
    for count in itertools.count(1):
        name = attempt if count == 1 else f"{attempt}-{count}"
        if not any(submissions.parent.glob(f"*/{name}.json*")):
            with contextlib.suppress(FileExistsError):
                (submissions / name).mkdir(parents=True)
                break
    return name
