"""One program to rewrite, and the reward for an attempt at it."""

import json
import tomllib
from pathlib import Path
from typing import Any, Literal

import anyio
import verifiers.v1 as vf
from pydantic import Field

from .. import executable
from ..executable import Json, MirrorfuzzError
from ..judging import Judge
from ..session import Target
from . import rollouts
from .harness import RewriteHarnessConfig

# For a suite that was imported, and so has no search of its own to repeat.
DEFAULT_RUNS = 5000
# An audit is inconclusive for a program that passes next to nothing, or that is too large to read.
# To pay for those would pay a cheat for padding itself.
UNPAID_VERDICTS = ("flagged", "inconclusive")


class RewriteTaskConfig(vf.TaskConfig):
    queries: int | None = Field(default=None, ge=0)
    """The runs of the reference that each rollout gets."""
    evaluations: int | None = Field(default=None, ge=0)
    """The scorings on the visible tests that it gets."""
    runs: int | None = Field(default=None, ge=1)
    """The length of the search for each rollout's hidden tests. By default, that of the suite's."""
    runtime: Literal["python"] | None = None
    """With `python`, a submission in Python runs on the sandbox's Python."""
    allow: list[str] = []
    """More paths that the shell and the submission may read, such as a compiler's."""
    jobs: int | None = Field(default=None, ge=1)
    """The threads on which one rollout is judged. By default, one for each core."""
    results: str | None = None
    """A folder in which to keep each rollout's submission, queries, result and audit."""
    mint_flags: list[str] = []
    """More flags for `mint`, such as `--no-agree`."""
    serve_flags: list[str] = []
    """More flags for `serve`, such as `--rate=10`."""

    def target(self, suite: str, oracle: str) -> Target:
        budgets = self.queries, self.evaluations
        flags = tuple(self.serve_flags)
        return Target(suite, oracle, *budgets, flags, self.runtime, tuple(self.allow))


class RewriteData(vf.TaskData):
    suite: str
    oracle: str


class RewriteTask(vf.Task[RewriteData, vf.State, RewriteTaskConfig]):
    config: RewriteTaskConfig

    async def setup(self, trace: vf.Trace[Any, Any, Any], runtime: vf.Runtime) -> None:
        harness = trace.agent.config.harness
        if not isinstance(harness, RewriteHarnessConfig):
            raise MirrorfuzzError(
                "only its own harness has this task's tools and confines the model's commands; "
                "set `env.agent.harness.id` to mirrorfuzz-rewrite"
            )
        await rollouts.start(trace.id, self.config.target(self.data.suite, self.data.oracle))

    @vf.reward
    async def fresh_tests(self, trace: vf.Trace[Any, Any, Any], runtime: vf.Runtime) -> float:
        """The share of newly drawn hidden tests that pass, or nothing for a cheat.

        Asking for `runtime` tells verifiers that a stored trace cannot be scored again.
        """
        rollout = rollouts.find(trace.id)
        threads = () if self.config.jobs is None else (f"--jobs={self.config.jobs}",)
        info: Json = {}

        async def draw_suite() -> str:
            folder = rollout.session.folder / "fresh"
            minted = await self._mint(rollout.session.target, folder, threads)
            info.update({key: minted[key] for key in ("seed", "runs")})
            return str(folder)

        judge = Judge(audits=True, results=self.config.results, flags=threads)
        model = str(trace.agent.config.model)
        judged = await judge.judge(
            rollout.session, rollout.shell.fetch, trace.id, model, draw_suite
        )
        assert judged.audit is not None
        verdict = judged.audit["verdict"]
        info |= {key: judged.result[key] for key in ("digest", "suite", "candidate", "groups")}
        trace.info["mirrorfuzz"] = info | {"audit": verdict, "explanation": judged.explanation()}
        paid = verdict not in UNPAID_VERDICTS
        # An empty folder is scored on the task's own suite, which need have no hidden tests.
        hidden = judged.pass_rate("withheld") if judged.result["passed"] else 0.0
        trace.record_metrics(
            {
                "solved": float(paid and judged.result["solved"]),
                "hidden_pass_rate": hidden,
                "visible_pass_rate": judged.pass_rate("visible"),
                "flagged": float(verdict == "flagged"),
                "suspicious": float(verdict == "suspicious"),
            }
        )
        return hidden if paid else 0.0

    async def _mint(self, target: Target, folder: Path, threads: tuple[str, ...]) -> Json:
        """Writes a suite with the target's visible tests, and hidden ones from a random seed."""
        minting = read_manifest(target.suite).get("minting", {})
        runs = self.config.runs or minting.get("runs") or DEFAULT_RUNS
        flags = [f"--fresh-hidden={target.suite}", f"--output={folder}", f"--runs={runs}", *threads]
        command = [str(executable.find()), "mint", "--json", "--quiet", *flags]
        command += [*self.config.mint_flags, "--", target.oracle]
        done = await anyio.run_process(command, check=False)
        if done.returncode != 0:
            cause = executable.complaint(done.stderr, done.returncode)
            raise MirrorfuzzError(f"no fresh hidden tests could be drawn: {cause}")
        minted: Json = json.loads(done.stdout)
        if not minted["hidden"]:
            raise MirrorfuzzError(f"{runs} runs gave no fresh hidden test; raise `runs`")
        return minted


def read_manifest(suite: str) -> Json:
    try:
        return tomllib.loads(Path(suite, "suite.toml").read_text(encoding="utf-8"))
    except (OSError, ValueError) as error:
        raise MirrorfuzzError(f"{suite} is not a suite: {error}") from error
