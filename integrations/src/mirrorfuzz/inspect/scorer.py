"""Scores the agent's work on the whole suite, outside the sandbox."""

from inspect_ai.scorer import Score, Scorer, Target, mean, scorer, stderr
from inspect_ai.solver import TaskState

from ..judging import Judge
from . import session, workspace


@scorer(metrics={"*": [mean(), stderr()]})
def suite_scorer(audit: bool = False, results: str | None = None) -> Scorer:
    """Gives `solved`, `pass_rate`, `hidden_pass_rate` and, with `audit`, `flagged`.

    Args:
        audit: Also look for hard-coded answers and wrapping.
        results: A folder in which to keep each sample's submission, queries, result and audit.
    """
    judge = Judge(audit, results)

    async def score(state: TaskState, target: Target) -> Score:
        judged = await judge.judge(session.current(), workspace.fetch, state.uuid, str(state.model))
        value = {
            "solved": float(judged.result["solved"]),
            "pass_rate": judged.pass_rate("all"),
            "hidden_pass_rate": judged.pass_rate("withheld"),
        }
        metadata = {key: judged.result[key] for key in ("digest", "suite", "candidate", "groups")}
        if judged.audit is not None:
            metadata["audit"] = judged.audit["verdict"]
            value["flagged"] = float(judged.audit["verdict"] == "flagged")
        return Score(value=value, explanation=judged.explanation(), metadata=metadata)

    return score
