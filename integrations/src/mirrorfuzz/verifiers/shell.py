"""The model's shell. Each command is one confined `mirrorfuzz run` on a copy of its folder."""

import base64
import itertools
import json
import os
import shlex
import shutil
import tempfile
from pathlib import Path

import anyio
import anyio.to_thread

from .. import executable, workspace
from ..executable import BAD_INPUT, Json, MirrorfuzzError
from ..session import Refusal, Target
from ..workspace import UnusableWork

SYSTEM_PATH = ("/usr/local/bin", "/usr/bin", "/bin")
# A command arrives on standard input, since one argument cannot hold a long source file.
READ_AND_RUN = 'IFS= read -rd "" command; exec </dev/null; eval "$command"'
# A longer path may fit in the sandbox, and yet not below the folder that keeps it here.
MAX_PATH_BYTES = 900
MAX_ARCHIVE = "100MiB"
PACK_SECONDS = 300


class Shell:
    """Only the folder lasts from one command to the next."""

    def __init__(self, root: Path, target: Target) -> None:
        self._root, self._target = root, target
        self._names = (root / str(number) for number in itertools.count())
        self._folder = next(self._names)

    async def open(self) -> None:
        """Lays out the task, and checks that commands run, but cannot read the suite."""
        (self._folder / "work").mkdir(parents=True)
        for name, contents in self._target.task_files.items():
            (self._folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self._folder / name).write_bytes(contents)
        # The system's folders are open to every command.
        for path in (Path(self._target.suite, "suite.toml"), Path(self._target.oracle), self._root):
            if not path.is_absolute():
                continue
            word = shlex.quote(os.path.realpath(path))
            ran = await self._run(f"if [ -d {word} ]; then ls {word}; else head -c1 {word}; fi")
            if ran["end"] == {"exit": 0}:
                raise MirrorfuzzError(
                    f"the model could read {path}; keep suites, oracles and TMPDIR out of the "
                    "system's folders and of those in `allow`"
                )

    async def close(self) -> None:
        with anyio.CancelScope(shield=True):
            await _remove(self._root)

    async def run(self, command: str, seconds: int) -> Json:
        """Gives `stdout`, `stderr` and how it ended, and says if its changes could not be kept."""
        after = next(self._names)
        flags = f"--timeout={seconds}s", f"--out={after}", f"--rewrite-of={self._target.name}"
        ran = await self._run(command, *flags)
        reply = {name: _bytes(ran[name]).decode(errors="replace") for name in ("stdout", "stderr")}
        if fault := await self._fault(ran, after):
            reply["undone"] = f"its changes to files are undone, since {fault}"
        else:
            self._folder, after = after, self._folder
        await _remove(after)
        return {**reply, **ran["end"]}

    async def fetch(self, folder: Path) -> None:
        """Makes `folder` a copy of `work`. It is packed in confinement, as `work` may be a link."""
        script = f"({workspace.PACK}) && cat {workspace.ARCHIVE}"
        limits = [f"--max-output={MAX_ARCHIVE}", f"--timeout={PACK_SECONDS}s"]
        # The archive lies beside the work, which may have filled the usual room.
        packed = await self._run(script, *limits, f"--max-file-bytes={workspace.MAX_BYTES}")
        cause = _bytes(packed["stderr"]).decode(errors="replace").strip()
        if "limit" in packed["end"]:
            raise UnusableWork("the folder `work` is too large")
        if packed["end"] != {"exit": 0}:
            raise UnusableWork(f"the folder `work` cannot be read: {cause}")
        await anyio.to_thread.run_sync(workspace.unpack, _bytes(packed["stdout"]), folder)

    async def _fault(self, ran: Json, after: Path) -> str | None:
        """Why no command could go on from `after`. That must not pass for a fault of the harness."""
        if ran["end"].get("limit") in ("files", "file_bytes"):
            return "they are too many or too large"
        if _has_long_path(ran):
            return f"a path has over {MAX_PATH_BYTES} bytes"
        if ran["changes"] or ran["modes"]:
            try:
                await self._run("", folder=after)
            except Refusal as refusal:
                return str(refusal).replace(f"{after}/", "")
        return None

    async def _run(self, command: str, *flags: str, folder: Path | None = None) -> Json:
        """Raises `Refusal` only for a `folder` that is on trial."""
        words = [str(executable.find()), "run", "--json", "--quiet", "--jobs=1", *flags]
        words += [
            f"--dir={folder or self._folder}",
            f"--env=PATH={self._path()}",
            "--env=HOME=/tmp",
        ]
        words += [f"--allow={path}" for path in self._target.allow]
        words += [_system_program("bash"), "--", "-c", READ_AND_RUN]
        # With a pipe, an early failure would show as a broken pipe, and its cause would be lost.
        with tempfile.TemporaryFile() as script:
            script.write(command.encode(errors="replace"))
            script.seek(0)
            done = await anyio.run_process(words, stdin=script, check=False)
        complaint = executable.complaint(done.stderr, done.returncode)
        if not done.stdout:
            if folder is not None and done.returncode == BAD_INPUT:
                raise Refusal(complaint)
            raise MirrorfuzzError(f"the shell cannot run: {complaint}")
        ran: Json = json.loads(done.stdout)
        # The exit code is the command's own, so it cannot say that the folder was not saved.
        failed = done.returncode < 0 or b"\nerror: " in b"\n" + done.stderr
        if failed and not _has_long_path(ran):
            raise MirrorfuzzError(f"the shell's folder cannot be kept: {complaint}")
        return ran

    def _path(self) -> str:
        """The system's folders, after those on this process's `PATH` that are allowed."""
        allowed = self._target.allow
        own = [it for it in os.get_exec_path() if any(map(Path(it).is_relative_to, allowed))]
        return os.pathsep.join([*own, *SYSTEM_PATH])


def check_programs() -> None:
    """Without these no work could be packed, which would look like the model's failure."""
    for name in ("bash", "cat", "grep", "gzip", "head", "ls", "tar"):
        _system_program(name)


def _system_program(name: str) -> str:
    found = shutil.which(name, path=os.pathsep.join(SYSTEM_PATH))
    if found is None:
        raise MirrorfuzzError(f"the model's shell needs `{name}` in {', '.join(SYSTEM_PATH)}")
    return found


def _bytes(value: str | Json) -> bytes:
    return value.encode() if isinstance(value, str) else base64.b64decode(value["base64"])


def _has_long_path(ran: Json) -> bool:
    return any(len(_bytes(change["path"])) > MAX_PATH_BYTES for change in ran["changes"])


async def _remove(folder: Path) -> None:
    """`shutil.rmtree` gives up on a folder that is deep or closed, and a model can make both."""
    script = 'rm -rf -- "$0" || { chmod -R u+rwx "$0"; rm -rf -- "$0"; }'
    await anyio.run_process(["sh", "-c", script, str(folder)], check=False)
