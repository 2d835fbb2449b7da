"""Reads a plan, a TOML file of targets and submissions, as a list of jobs."""

import codecs
import glob
import itertools
import tomllib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path, PurePath
from typing import Any, TypeVar

from ..executable import Json, MirrorfuzzError
from .flags import Command, is_program, whole_number
from .job import File, Job, Made

STAGES = ("mint", "score", "audit", "fuzz")
PLAN_KEYS = {"format", "entries", "targets", *STAGES}
TARGET_KEYS = {"oracle", "suite", "submissions", *STAGES}

T = TypeVar("T")


def read_plan(path: Path) -> list[Job]:
    """The jobs of a plan, each after those that it needs."""
    try:
        data = path.read_bytes()
        is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        return _jobs(tomllib.loads(data.decode("utf-16" if is_wide else "utf-8-sig")), path)
    except OSError as error:
        raise MirrorfuzzError(f"cannot read {path}: {error.strerror}") from error
    except (UnicodeDecodeError, tomllib.TOMLDecodeError, MirrorfuzzError) as error:
        raise MirrorfuzzError(f"{path}: {error}") from error


def _jobs(plan: Json, path: Path) -> list[Job]:
    if plan.get("format", 1) != 1:
        raise MirrorfuzzError(f"its format is {plan['format']!r}, and this version reads only 1")
    _check_keys(plan, PLAN_KEYS)
    jobs: list[Job] = []
    for name, table in _typed(plan.get("targets", {}), dict, "targets").items():
        try:
            jobs += _Target(name, _typed(table, dict, name), plan, path.absolute().parent).jobs()
        except MirrorfuzzError as error:
            raise MirrorfuzzError(f"targets.{name}: {error}") from error
    if not jobs:
        raise MirrorfuzzError("it has no job; add a [targets.NAME] with an oracle")
    for name, count in Counter(job.name for job in jobs).items():
        if count > 1:
            raise MirrorfuzzError(f"two submissions would be stored as {name}; give them labels")
    return jobs


class _Target:
    def __init__(self, name: str, table: Json, plan: Json, base: Path) -> None:
        _check_keys(table, TARGET_KEYS)
        if "suite" in table and "mint" in table:
            raise MirrorfuzzError("give `suite` or `mint`, not both")
        self.name, self.table, self.plan, self.base = _folder_name(name), table, plan, base

    def jobs(self) -> Iterator[Job]:
        if "suite" not in self.table:
            command = self.command("mint")
            command.add_program(self.text("oracle"))
            command.add_flags(self.flags("mint") or {})
            command.add_twin(self.text("oracle"), self.flags("mint") or {})
            yield command.job(f"suites/{self.name}")
        for label, name, spec in self.submissions():
            place = str(PurePath(self.name, label and _folder_name(label), name))
            yield from self.score(place, label, spec)
            if (flags := self.flags("audit", False)) is not None:
                command = self.command("audit", "submission", "--allow-empty")
                self.add_suite(command)
                command.add_program(spec)
                command.add_program(self.text("oracle"), "--oracle=")
                command.add_flags(flags, spec)
                yield command.job(f"audits/{place}.json")
            if (flags := self.flags("fuzz", False)) is not None:
                command = self.command("fuzz")
                command.add_program(self.text("oracle"))
                command.add_program(spec)
                # There is nothing to fuzz in a folder with nothing to run.
                if isinstance(last := command.words[-1], File) and not is_program(last.path):
                    continue
                command.add_flags(flags, spec)
                command.add_twin(self.text("oracle"), flags)
                yield command.job(f"findings/{place}")

    def score(self, place: str, label: str, spec: str) -> Iterator[Job]:
        if (flags := self.flags("score")) is None:
            return
        count = whole_number(flags.pop("shards", 1), "shards")
        whole = f"scores/{place}.json"
        names = [f"shards/{place}/{k + 1}-of-{count}.json" for k in range(count)]
        for k, name in enumerate(names):
            command = self.command("score", "--allow-empty")
            self.add_suite(command)
            command.add_program(spec)
            command.add_flags(flags, spec)
            command.words += [f"--label={label}"] if label else []
            command.words += [f"--shard={k + 1}/{count}"] if count > 1 else []
            yield command.job(name if count > 1 else whole)
        if count > 1:
            yield Job(whole, ("merge", *map(Made, names)))

    def command(self, *words: str) -> Command:
        command = Command(self.base, list(words))
        for entry in _texts(self.plan.get("entries", []), "entries"):
            command.add_entry(entry)
        return command

    def add_suite(self, command: Command) -> None:
        if "suite" in self.table:
            command.add_file(self.text("suite"))
        else:
            command.words.append(Made(f"suites/{self.name}"))

    def text(self, key: str) -> str:
        if key not in self.table:
            raise MirrorfuzzError(f"`{key}` is missing")
        return _typed(self.table[key], str, key)

    def flags(self, stage: str, by_default: bool = True) -> Json | None:
        """The plan's flags for a stage under the target's, or none if the stage is not run."""
        layers = [table[stage] for table in (self.plan, self.table) if stage in table]
        if layers[-1] is False if layers else not by_default:
            return None
        tables = [_typed(layer, dict, stage) for layer in layers if not isinstance(layer, bool)]
        return {key.replace("_", "-"): value for table in tables for key, value in table.items()}

    def submissions(self) -> Iterator[tuple[str, str, str]]:
        """The label, the name under which it is stored, and the PROGRAM, of each."""
        given = self.table.get("submissions", [])
        for label, patterns in given.items() if isinstance(given, dict) else [("", given)]:
            for pattern in _texts(patterns, "submissions"):
                yield from ((label, name, spec) for name, spec in self.expand(pattern))

    def expand(self, pattern: str) -> list[tuple[str, str]]:
        if not _is_pattern(pattern) or (self.base / pattern).exists():
            return [(PurePath(pattern).name, pattern)]
        found = sorted(glob.glob(pattern, root_dir=self.base))
        # A log of queries often lies beside its submission.
        found = [path for path in found if not path.endswith(".jsonl")]
        if not found:
            raise MirrorfuzzError(f"nothing in {self.base} matches {pattern}")
        # A name is all that the pattern leaves open, so that more matches never change it.
        parts = PurePath(pattern).parts
        fixed = len(list(itertools.takewhile(lambda part: not _is_pattern(part), parts)))
        return [("_".join(PurePath(it).parts[fixed:]), str(self.base / it)) for it in found]


def _is_pattern(text: str) -> bool:
    return any(sign in text for sign in "*?[")


def _folder_name(name: str) -> str:
    if not name.strip(".") or not name.isprintable():
        raise MirrorfuzzError(f"{name!r} cannot name a folder")
    return name.replace("/", "_")


def _check_keys(table: Json, known: set[str]) -> None:
    for key in table.keys() - known:
        raise MirrorfuzzError(f"unknown key `{key}`; the keys are {', '.join(sorted(known))}")


def _typed(value: Any, kind: type[T], key: str) -> T:
    if not isinstance(value, kind):
        wanted = "a table" if kind is dict else "a string"
        raise MirrorfuzzError(f"`{key}` must be {wanted}, and is {value!r}")
    return value


def _texts(value: Any, key: str) -> list[str]:
    return [_typed(item, str, key) for item in (value if isinstance(value, list) else [value])]
