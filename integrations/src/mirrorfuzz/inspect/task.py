"""The task that joins the session, the tools and the scorer."""

import os
import tomllib
from pathlib import Path

from inspect_ai import Task, task
from inspect_ai.agent import react
from inspect_ai.dataset import Sample
from inspect_ai.tool import bash

from .scorer import suite_scorer
from .session import Target, close_session, open_session
from .tools import reference_tools

TOOLS_NOTE = """
All these paths are in your shell's current folder. The tool `run_reference` runs the original.
Submit when your program is in `work/`; what you say then is not scored.
"""
COMMAND_SECONDS = 600


@task
def rewrite(
    suite: str,
    oracle: str,
    queries: int | None = None,
    evaluations: int | None = None,
    audit: bool = False,
    results: str | None = None,
) -> Task:
    """An agent with a shell rewrites the oracle, and is scored on the suite.

    Args:
        suite: A suite's folder.
        oracle: The module or catalogue entry that the suite was recorded from.
        queries: The runs of the reference that each sample gets.
        evaluations: The scorings on the visible tests that it gets.
        audit: Also audit each submission.
        results: A folder in which to keep each sample's submission, queries, result and audit.
    """
    # Inspect may run a task in another folder than the one it was made in.
    oracle = os.path.abspath(oracle) if Path(oracle).is_file() else oracle
    target = Target(os.path.abspath(suite), oracle, queries, evaluations)
    files = target.task_files()
    name = tomllib.loads(files["tests/suite.toml"].decode())["name"]
    return Task(
        dataset=[Sample(id=name, input=files["INSTRUCTIONS.md"].decode() + TOOLS_NOTE)],
        setup=open_session(target),
        solver=react(tools=[bash(timeout=COMMAND_SECONDS), reference_tools()]),
        scorer=suite_scorer(audit, results and os.path.abspath(results)),
        cleanup=close_session,
        sandbox="docker",
    )
