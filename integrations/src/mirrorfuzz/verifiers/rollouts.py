"""What a running rollout holds. The task starts it, and the harness ends it."""

from dataclasses import dataclass

import anyio.to_thread

from ..executable import MirrorfuzzError
from ..session import Session, Target
from .shell import Shell, check_programs


@dataclass
class Rollout:
    session: Session
    shell: Shell


# A trace is written out and sent on, and one task serves many rollouts, so neither can hold these.
_running: dict[str, Rollout] = {}


async def start(trace_id: str, target: Target) -> None:
    check_programs()
    await anyio.to_thread.run_sync(lambda: target.task_files)
    session = await Session.start(target)
    _running[trace_id] = rollout = Rollout(session, Shell(session.folder / "shell", target))
    await rollout.shell.open()


def find(trace_id: str) -> Rollout:
    if trace_id not in _running:
        raise MirrorfuzzError("this rollout was not set up by a task of mirrorfuzz-rewrite")
    return _running[trace_id]


async def stop(trace_id: str) -> None:
    if rollout := _running.pop(trace_id, None):
        try:
            await rollout.shell.close()
        finally:
            await rollout.session.stop()
