"""Gives each sample a session, which runs beside Inspect and outside the sandbox."""

from inspect_ai.solver import Generate, Solver, TaskState, solver
from inspect_ai.util import sandbox, store

from ..executable import MirrorfuzzError
from ..session import Session, Target
from .sandbox import check_sandbox

SESSION_KEY = "mirrorfuzz:session"

# Inspect's store is written to the log, so it holds only the key to this.
_sessions: dict[str, Session] = {}


def current() -> Session:
    """The session of the sample that is running."""
    session = _sessions.get(store().get(SESSION_KEY, ""))
    if session is None:
        raise MirrorfuzzError("this sample has no server; give its task `setup=open_session(…)`")
    return session


@solver
def open_session(target: Target) -> Solver:
    """A task's `setup`: puts the agent's folder into the sandbox, and starts the server."""
    files = target.task_files
    target.check()

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        await check_sandbox(target.suite)
        for name, contents in files.items():
            await sandbox().write_file(name, contents)
        made = await sandbox().exec(["mkdir", "-p", "work"])
        if not made.success:
            raise MirrorfuzzError(f"cannot make the folder `work` in the sandbox: {made.stderr}")
        _sessions[state.uuid] = await Session.start(target)
        state.store.set(SESSION_KEY, state.uuid)
        return state

    return solve


async def close_session(state: TaskState) -> None:
    """A task's `cleanup`: stops the server."""
    if session := _sessions.pop(state.uuid, None):
        await session.stop()
