"""The task that joins the session, the tools and the scorer."""

import os

from inspect_ai import Task, task
from inspect_ai.agent import react
from inspect_ai.dataset import Sample
from inspect_ai.tool import bash

from ..executable import MirrorfuzzError
from ..session import Target
from .sandbox import SANDBOX
from .scorer import suite_scorer
from .session import close_session, open_session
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
    runtime: str | None = None,
) -> Task:
    """An agent with a shell rewrites the oracle, and is scored on the suite.

    Args:
        suite: A suite's folder.
        oracle: The module or catalogue entry that the suite was recorded from.
        queries: The runs of the reference that each sample gets.
        evaluations: The scorings on the visible tests that it gets.
        audit: Also audit each submission.
        results: A folder in which to keep each sample's submission, queries, result and audit.
        runtime: With `python`, a submission in Python runs on the sandbox's Python.
    """
    # Inspect reads `-T` as YAML, so a name may arrive as a number, and a switch as text.
    if not isinstance(audit, bool):
        raise MirrorfuzzError(f"`audit` must be true or false, and is {audit!r}")
    target = Target(str(suite), str(oracle), queries, evaluations, runtime=runtime)
    return Task(
        dataset=[Sample(id=target.name, input=target.prompt(TOOLS_NOTE))],
        setup=open_session(target),
        solver=react(tools=[bash(timeout=COMMAND_SECONDS), reference_tools()]),
        scorer=suite_scorer(audit, None if results is None else os.path.abspath(str(results))),
        cleanup=close_session,
        sandbox=SANDBOX,
    )
