"""Lists the one-token bugs that could be planted in C, Rust or Go source, and draws from them."""

from __future__ import annotations

import random
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

# Comments, strings, character constants, preprocessor lines and attributes hold no token to change.
NOT_CODE = re.compile(
    r"""//[^\n]* | /\*.*?\*/ | r\#".*?"\# | "(?:\\.|[^"\\])*" | `[^`]*`
      | '(?:\\[^']+|\\'|[^'\\])' | ^[ \t]*\#(?:\\\n|[^\n])*""",
    re.DOTALL | re.MULTILINE | re.VERBOSE,
)
# An operator with a space on each side is binary, and is no bracket of a generic type.
TOKEN = re.compile(
    r"(?<=\s)(?:<=|>=|==|!=|&&|\|\||\+=|-=|<<|>>|[-+*/%<>])(?=\s)"
    r"|\b(?:true|false|break|continue)\b"
    r"|(?<![\w.])(?:0|[1-9]\d*)(?![\w.])"
)
UNIT_TESTS = re.compile(r"#\[cfg\(test\)\]\s*mod \w+ \{")
TEST_FILES = ("_test.go", "/tests.rs")
PAIRS = "< <=, > >=, == !=, && ||, + -, += -=, * /, << >>, true false, break continue"
SWAPS = {"%": "/"} | {
    old: new for pair in PAIRS.split(", ") for old, new in (pair.split(), pair.split()[::-1])
}


@dataclass(frozen=True)
class Bug:
    """One token of one file, and what takes its place."""

    file: str
    line: int
    offset: int
    old: str
    new: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line} `{self.old}` to `{self.new}`"

    def plant(self, source: str) -> str:
        """The text of the file with this bug in it."""
        return source[: self.offset] + self.new + source[self.offset + len(self.old) :]


def read(path: Path) -> str:
    """A file's text, in an encoding that gives back the same bytes."""
    return path.read_bytes().decode("latin-1")


def sites(root: Path, file: str) -> Iterator[Bug]:
    """Every bug that could be planted in a file, outside its unit tests."""
    source = UNIT_TESTS.split(read(root / file))[0]
    code = NOT_CODE.sub(lambda found: re.sub(r"[^\n]", "_", found[0]), source)
    for found in TOKEN.finditer(code):
        old = found[0]
        new = str(int(old) + 1) if old.isdigit() else SWAPS[old]
        yield Bug(file, code.count("\n", 0, found.start()) + 1, found.start(), old, new)


def draw(root: Path, patterns: list[str], seed: str) -> list[Bug]:
    """All the bugs of the files that match, in an order that only the seed decides."""
    files = sorted({str(path.relative_to(root)) for glob in patterns for path in root.glob(glob)})
    bugs = [bug for file in files if not file.endswith(TEST_FILES) for bug in sites(root, file)]
    random.Random(seed).shuffle(bugs)
    return bugs
