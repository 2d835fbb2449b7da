"""Scores the agent's work on the whole suite, outside the sandbox."""

import json
import math
import shutil
from pathlib import Path

import anyio
from inspect_ai.scorer import Score, Scorer, Target, mean, scorer, stderr
from inspect_ai.solver import TaskState

from .. import executable
from ..executable import DIFFERENCES, Json, MirrorfuzzError
from . import session, workspace
from .session import Session


@scorer(metrics={"*": [mean(), stderr()]})
def suite_scorer(audit: bool = False, results: str | None = None) -> Scorer:
    """Gives `solved`, `pass_rate`, `hidden_pass_rate` and, with `audit`, `flagged`.

    Args:
        audit: Also look for hard-coded answers and wrapping.
        results: A folder in which to keep each sample's submission, queries, result and audit.
    """

    if results is not None:
        try:
            Path(results).mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise MirrorfuzzError(f"cannot keep results in {results}: {error.strerror}") from error

    async def score(state: TaskState, target: Target) -> Score:
        running = session.current()
        explanation = ""
        try:
            await workspace.fetch(running.workspace)
        except workspace.UnusableWork as error:
            explanation = f"Nothing was handed in: {error}. "
            workspace.clear(running.workspace)
        reports: dict[str, Json] = {}
        try:
            reports["scores"] = result = await _score(running, str(state.model))
            if audit:
                reports["audits"] = await _audit(running)
        finally:
            if results is not None:
                _keep(Path(results), state.uuid, running, reports)
        value = {
            "solved": float(result["solved"]),
            "pass_rate": _rate(result),
            "hidden_pass_rate": _rate(result["groups"].get("withheld")),
        }
        metadata = {key: result[key] for key in ("digest", "suite", "candidate", "groups")}
        explanation += f"{result['passed']} of {result['total']} tests pass."
        if audit:
            metadata["audit"] = verdict = reports["audits"]["verdict"]
            value["flagged"] = float(verdict == "flagged")
            explanation += f" The audit's verdict is {verdict}."
        return Score(value=value, explanation=explanation, metadata=metadata)

    return score


def _rate(counts: Json | None) -> float:
    return counts["passed"] / counts["total"] if counts and counts["total"] else math.nan


async def _run(running: Session, *words: str) -> tuple[int, bytes, str]:
    operands = ["--allow-empty", "--", running.target.suite, running.workspace.name]
    command = [str(executable.find()), *words, "--json", "--quiet", *operands]
    done = await anyio.run_process(command, cwd=running.folder, check=False)
    return done.returncode, done.stdout, executable.complaint(done.stderr, done.returncode)


async def _score(running: Session, label: str) -> Json:
    code, stdout, complaint = await _run(running, "score", f"--label={label}")
    # Where the harness could not judge, the sample is an error and never a zero.
    if code not in (0, DIFFERENCES):
        raise MirrorfuzzError(f"no verdict was possible: {complaint}")
    result: Json = json.loads(stdout)
    return result


async def _audit(running: Session) -> Json:
    flags = [f"--oracle={running.target.oracle}", f"--query-log={running.query_log}"]
    _, stdout, complaint = await _run(running, "audit", "submission", *flags)
    if not stdout:
        raise MirrorfuzzError(f"the audit failed: {complaint}")
    found: Json = json.loads(stdout)
    return found


def _keep(results: Path, name: str, running: Session, reports: dict[str, Json]) -> None:
    shutil.copytree(running.workspace, results / "submissions" / name, symlinks=True)
    files = {f"{kind}/{name}.json": json.dumps(it).encode() for kind, it in reports.items()}
    files[f"queries/{name}.jsonl"] = running.query_log.read_bytes()
    for path, contents in files.items():
        (results / path).parent.mkdir(exist_ok=True)
        (results / path).write_bytes(contents)
