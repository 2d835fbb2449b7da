"""One attempt's `mirrorfuzz serve`, which runs beside the harness and outside the agent's reach."""

import functools
import json
import os
import shutil
import subprocess
import tempfile
import tomllib
from dataclasses import dataclass, field
from pathlib import Path

import anyio
import httpx
from anyio.abc import Process

from . import executable
from .executable import Json, MirrorfuzzError
from .workspace import Fetch, UnusableWork

RUNTIMES = (None, "python")


class Refusal(Exception):
    """The server declines a call, for a reason that the agent should hear."""


@dataclass
class Target:
    """A suite, its oracle, and how much an agent may ask of them."""

    suite: str
    oracle: str
    queries: int | None = None
    evaluations: int | None = None
    serve_flags: tuple[str, ...] = ()
    """More flags for `serve`, such as `--rate=10`."""
    runtime: str | None = None
    """With `python`, a submission in Python runs on the sandbox's Python."""
    allow: tuple[str, ...] = ()
    """More paths that a submission may read, such as a compiler's."""

    def __post_init__(self) -> None:
        if self.runtime not in RUNTIMES:
            raise MirrorfuzzError(f"`runtime` can only be python, and is {self.runtime!r}")
        # A harness may run a task in another folder than the one it was made in.
        self.suite = os.path.abspath(self.suite)
        if os.path.isfile(self.oracle) or os.path.isfile(os.path.join(self.oracle, "program.toml")):
            self.oracle = os.path.abspath(self.oracle)
        self.allow = tuple(map(os.path.abspath, self.allow))

    @functools.cached_property
    def task_files(self) -> dict[str, bytes]:
        """The agent's folder, by relative path."""
        with tempfile.TemporaryDirectory() as scratch:
            _run("task", "--no-stand-in", "-o", scratch, "--", self.suite)
            files = sorted(path for path in Path(scratch).rglob("*") if path.is_file())
            return {str(path.relative_to(scratch)): path.read_bytes() for path in files}

    @property
    def name(self) -> str:
        """The program's name."""
        return str(tomllib.loads(self.task_files["tests/suite.toml"].decode())["name"])

    def prompt(self, note: str) -> str:
        """The task's instructions, a harness's note on its tools, and the budgets."""
        budgets = {"run_reference": self.queries, "evaluate_testcases": self.evaluations}
        lines = [
            f"Calls of `{tool}` are limited to {budget}.\n"
            for tool, budget in budgets.items()
            if budget is not None
        ]
        return self.task_files["INSTRUCTIONS.md"].decode() + note + "".join(lines)

    def check(self) -> None:
        """Starts the server and stops it again, so that a mistake shows before any sample runs."""
        _run("serve", "--mcp", "--quiet", *self.flags(), "--", self.suite)
        self.check_runtime()

    def check_runtime(self) -> None:
        """A runtime that is not built would otherwise show only once there is work to run on it."""
        if self.runtime is not None:
            with tempfile.NamedTemporaryFile(suffix=".py", buffering=0) as script:
                script.write(b"pass\n")
                _run("run", "--quiet", *self.submission_flags(), script.name)

    def flags(self) -> list[str]:
        budget = [] if self.queries is None else [f"--queries={self.queries}"]
        return [f"--oracle={self.oracle}", *budget, *self.submission_flags(), *self.serve_flags]

    def submission_flags(self) -> list[str]:
        """How a submission is run, which must be the same wherever it is judged."""
        runtime = [] if self.runtime is None else [f"--runtime={self.runtime}"]
        return [*runtime, *(f"--allow={path}" for path in self.allow)]


def _run(*words: str) -> None:
    command = [str(executable.find()), *words]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    if done.returncode != 0:
        raise MirrorfuzzError(executable.complaint(done.stderr, done.returncode))


@dataclass
class Session:
    """A running server, and the private folder that holds its socket, log and workspace."""

    target: Target
    folder: Path
    server: Process
    client: httpx.AsyncClient
    workspace_lock: anyio.Lock = field(default_factory=anyio.Lock)

    @property
    def workspace(self) -> Path:
        return self.folder / "work"

    @property
    def query_log(self) -> Path:
        return self.folder / "queries.jsonl"

    @staticmethod
    async def start(target: Target) -> "Session":
        folder = Path(tempfile.mkdtemp(prefix="mirrorfuzz-"))
        (folder / "work").mkdir()
        flags = {
            "socket": folder / "socket",
            "workspace": folder / "work",
            "query-log": folder / "queries.jsonl",
            "evaluations": target.evaluations,
        }
        words = [f"--{name}={value}" for name, value in flags.items() if value is not None]
        command = [str(executable.find()), "serve", "--json", *words, *target.flags()]
        with (folder / "stderr").open("wb") as stderr:
            server = await anyio.open_process([*command, "--", target.suite], stderr=stderr)
        transport = httpx.AsyncHTTPTransport(uds=str(folder / "socket"))
        # The server bounds each run and build itself.
        client = httpx.AsyncClient(
            transport=transport, base_url="http://localhost", timeout=None, trust_env=False
        )
        session = Session(target, folder, server, client)
        try:
            await session.wait_until_ready()
        except BaseException:
            await session.stop()
            raise
        return session

    async def wait_until_ready(self) -> None:
        assert self.server.stdout is not None
        try:
            await self.server.stdout.receive()
        except anyio.EndOfStream:
            code = await self.server.wait()
            raise MirrorfuzzError(executable.complaint(self.stderr(), code)) from None

    async def tools(self) -> list[Json]:
        """Each tool's `name`, `description` and `input_schema`."""
        listed: list[Json] = (await self._ask("GET", "/"))["tools"]
        return listed

    async def call(self, tool: str, arguments: Json, fetch: Fetch) -> Json:
        """Calls one of `tools`. An evaluation first gets the agent's work from `fetch`."""
        if tool != "evaluate_testcases":
            return await self._ask("POST", f"/{tool}", arguments)
        async with self.workspace_lock:
            try:
                await fetch(self.workspace)
            except UnusableWork as error:
                raise Refusal(str(error)) from error
            return await self._ask("POST", f"/{tool}", arguments)

    async def _ask(self, method: str, path: str, arguments: Json | None = None) -> Json:
        """A refusal goes to the agent. A fault of the server ends the attempt, as no fault of its."""
        body = None if arguments is None else json.dumps(arguments)
        try:
            response = await self.client.request(method, path, content=body)
        except httpx.TransportError as error:
            cause = self.stderr().decode(errors="replace").strip() or repr(error)
            raise MirrorfuzzError(f"the reference's server does not answer: {cause}") from error
        reply: Json = response.json()
        if response.is_server_error:
            raise MirrorfuzzError(executable.complaint(self.stderr(), executable.NO_VERDICT))
        if response.is_error:
            raise Refusal(reply["error"])
        return reply

    def stderr(self) -> bytes:
        return (self.folder / "stderr").read_bytes()

    async def stop(self) -> None:
        with anyio.CancelScope(shield=True):
            await self.client.aclose()
            if self.server.returncode is None:
                self.server.kill()
            await self.server.aclose()
            shutil.rmtree(self.folder, ignore_errors=True)
