"""Turns a plan's programs and tables of flags into the words of a command."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from ..executable import Json, MirrorfuzzError
from .job import File, Job, Word
from .node import cache_folder

PATH_FLAGS = {"baseline", "corpus", "docs", "fresh-hidden", "keep", "known", "queries", "query-log"}
PATH_FLAGS |= {"reference-source", "scope", "scope-from", "source"}
PROGRAM_FLAGS = {"agree-with", "candidate-native", "guide"}
SUBMISSION_FILES = ("compile.sh", "program.toml", "executable", "main.py")
SAMPLES = ("sample", "sample-buggy", "sample-faithful", "sample-lookup")
# The driver sets these, or they would write or read a file on a node.
RESERVED_FLAGS = set("failed force html json junit label markdown oracle output shard".split())


@dataclass
class Command:
    """A job that is being put together. Relative paths start at `base`."""

    base: Path
    words: list[Word]
    entries: set[Path] = field(default_factory=set)
    cpus: int = 1

    def job(self, name: str) -> Job:
        return Job(name, tuple(self.words), frozenset(self.entries), self.cpus)

    def path(self, text: str) -> Path:
        return Path(os.path.abspath(self.base / os.path.expanduser(text)))

    def add_file(self, text: str, prefix: str = "") -> None:
        path = self.path(text)
        if not path.exists():
            raise MirrorfuzzError(f"{path} does not exist")
        # A manifest is nothing without the files beside it.
        if path.name in ("program.toml", "suite.toml"):
            self.words.append(File(path.parent, path.name, prefix))
        else:
            self.words.append(File(path, prefix=prefix))

    def add_entry(self, name: str) -> None:
        folder = cache_folder() / "catalogue" / name
        if not folder.is_dir():
            raise MirrorfuzzError(
                f"`{name}` is neither a program nor a built catalogue entry; "
                f"if it is an entry, run `mirrorfuzz build {name}` on this machine"
            )
        self.entries.add(folder)

    def add_program(self, spec: str, prefix: str = "") -> None:
        path, (name, _, rest) = self.path(spec), spec.partition(":")
        # As for mirrorfuzz itself, only a file or a submission wins over an entry of that name.
        is_entry = spec in SAMPLES or (cache_folder() / "catalogue" / name).is_dir()
        if "/" in name or is_program(path) or (path.exists() and not is_entry):
            self.add_file(spec, prefix)
        elif spec in SAMPLES:
            self.words.append(prefix + spec)
        elif rest in ("", "native"):
            self.add_entry(name)
            self.words.append(prefix + spec)
        else:
            self.add_entry(name)
            script = self.path(rest)
            self.words.append(File(script.parent, script.name, f"{prefix}{name}:"))

    def add_twin(self, oracle: str, flags: Json) -> None:
        """A node would not find the twin that `build` left beside a module."""
        module = self.path(oracle)
        if module.suffix != ".wasm" or "agree-with" in flags or flags.get("no-agree"):
            return
        twin = module.with_suffix(".native")
        # As for mirrorfuzz itself, an older one is from another build.
        if twin.is_file() and twin.stat().st_mtime + 1 >= module.stat().st_mtime:
            self.add_file(str(twin), "--agree-with=")

    def add_flags(self, flags: Json, submission: str = "") -> None:
        for key, given in sorted(flags.items()):
            name = key.replace("_", "-")
            if name in RESERVED_FLAGS:
                raise MirrorfuzzError(f"`{key}` cannot be set in a plan")
            if name == "jobs":
                self.cpus = whole_number(given, key)
                continue
            for value in _spell_out(given):
                self._add_flag(name, value, submission)

    def _add_flag(self, name: str, value: object, submission: str) -> None:
        if isinstance(value, bool):
            self.words += [f"--{name}"] if value else []
        elif name in PATH_FLAGS:
            self.add_file(str(value).replace("{submission}", submission), f"--{name}=")
        elif name in PROGRAM_FLAGS:
            self.add_program(str(value), f"--{name}=")
        else:
            self.words.append(f"--{name}={value}")


def is_program(path: Path) -> bool:
    return path.is_file() or any((path / name).exists() for name in SUBMISSION_FILES)


def whole_number(value: object, key: str) -> int:
    if not isinstance(value, int) or isinstance(value, bool) or value < 1:
        raise MirrorfuzzError(f"`{key}` must be a whole number from 1, and is {value!r}")
    return value


def _spell_out(value: object) -> list[object]:
    """A list repeats a flag, a table stands for `K=V` pairs, and `1e6` for the whole number."""
    if isinstance(value, list):
        return [word for item in value for word in _spell_out(item)]
    if isinstance(value, dict):
        return [f"{key}={item}" for key, item in value.items()]
    return [int(value) if isinstance(value, float) and value.is_integer() else value]
