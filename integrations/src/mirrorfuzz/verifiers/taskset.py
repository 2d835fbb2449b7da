"""Makes a task of each suite."""

from collections.abc import Iterator

import verifiers.v1 as vf

from ..executable import MirrorfuzzError
from .task import RewriteData, RewriteTask, RewriteTaskConfig, read_manifest

TOOLS_NOTE = """
All these paths are in the folder where the tool `bash` starts each command. Only that folder lasts
from one command to the next, and its files lose their times, so use `make -B`. The shell has no network
and no `mirrorfuzz` command. The tool `run_reference` runs the original, and `list_tests` shows the tests.
When your program is in `work/`, answer without calling a tool; what you say then is not scored.
"""


class RewriteTasksetConfig(vf.TasksetConfig):
    suites: list[str] = []
    """The folders of the suites."""
    oracles: list[str] = []
    """Each suite's oracle, in order. By default, the catalogue entry that the suite names."""
    task: RewriteTaskConfig = RewriteTaskConfig()


# verifiers asks for a task's own class here, although its bound admits only the base's config.
class RewriteTaskset(vf.Taskset[RewriteTask, RewriteTasksetConfig]):  # type: ignore[type-var]
    def load(self) -> Iterator[RewriteTask]:
        suites = self.config.suites
        if not suites:
            raise MirrorfuzzError("name one or more suites in `env.taskset.suites`")
        oracles = self.config.oracles or [_named_oracle(suite) for suite in suites]
        if len(oracles) != len(suites):
            raise MirrorfuzzError(f"there are {len(suites)} `suites`, but {len(oracles)} `oracles`")
        for suite, oracle in zip(suites, oracles, strict=True):
            target = self.config.task.target(suite, oracle)
            target.check()
            data = {"name": target.name, "prompt": target.prompt(TOOLS_NOTE)}
            data |= {"suite": target.suite, "oracle": target.oracle}
            yield RewriteTask(RewriteData.model_validate(data), self.config.task)


def _named_oracle(suite: str) -> str:
    name = read_manifest(suite).get("oracle", {}).get("name")
    if name is None:
        raise MirrorfuzzError(f"{suite} names no oracle; give it in `env.taskset.oracles`")
    return str(name)
