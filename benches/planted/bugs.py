"""Reads the boundary bugs in `boundaries/`, which a model wrote without sight of the engine."""

from __future__ import annotations

import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

FOLDER = Path(__file__).resolve().parent / "boundaries"
PROGRAMS = sorted(path.stem for path in FOLDER.glob("*.toml"))
UNSEEN = ["bitwise", "wren"]


@dataclass(frozen=True)
class Bug:
    """A fragment of one line of a program, what takes its place, and a case that shows it."""

    program: str
    number: int
    about: str
    file: str
    line: int
    old: str
    new: str
    witness: dict[str, Any]

    def __str__(self) -> str:
        return f"{self.program}-{self.number}"

    @property
    def half(self) -> str:
        """Whether it may be looked at while tuning."""
        return "unseen" if self.program in UNSEEN else "tuning"

    def plant(self, source: bytes) -> bytes:
        """The file with this bug in it."""
        lines = source.split(b"\n")
        if lines[self.line - 1].count(self.old.encode()) != 1:
            raise ValueError(f"{self}: line {self.line} of {self.file} has changed")
        lines[self.line - 1] = lines[self.line - 1].replace(self.old.encode(), self.new.encode())
        return b"\n".join(lines)


def of(program: str) -> list[Bug]:
    """A program's bugs, numbered from 1."""
    listed = tomllib.loads((FOLDER / f"{program}.toml").read_text())["bug"]
    return [Bug(program, number, **bug) for number, bug in enumerate(listed, 1)]
