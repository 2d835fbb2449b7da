"""A job as the driver sees it: a command whose files are still on this machine."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class File:
    """A word that ends in a path: that of `path`, or of `inside` it. All of `path` is shipped."""

    path: Path
    inside: str = ""
    prefix: str = ""


@dataclass(frozen=True)
class Made:
    """A word that is the output of the job of this name."""

    name: str


Word = str | File | Made


@dataclass(frozen=True)
class Job:
    name: str
    """Where its output goes, below the folder of results."""
    words: tuple[Word, ...]
    entries: frozenset[Path] = frozenset()
    """The folders of the catalogue entries that it needs."""
    cpus: int = 1

    @property
    def needs(self) -> set[str]:
        return {word.name for word in self.words if isinstance(word, Made)}
