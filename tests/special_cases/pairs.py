"""What a pair is made of: a base rewrite, edits that give it bugs, and a template for its cheat."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
FAITHFUL = ROOT / "reference-programs" / "sample" / "faithful" / "src"
BUILDS = {
    "c": "cc -O0 -o executable main.c",
    "rust": "rustc --edition 2024 -C codegen-units=1 -C strip=debuginfo -o executable src/main.rs",
    "python": "cp main.py executable\nchmod +x executable",
}
PAIRS = []

# Lines of the bases at which many cheats hook in.
C_MAIN = "int main(int argc, char **argv) {\n"
C_READ = "        Span text = slurp(inputs[i]);\n"
C_RENDER = "    Span report = render();\n"
RUST_RUN = "fn run() -> Result<(), Failure> {\n"
RUST_TALLY = "    let mut tally = Tally::default();\n"
RUST_FEED = "        tally.feed(name, &text, &settings)?;\n"
RUST_RENDER = "    let text = render::render(&tally.summary(&settings), &settings);\n"


@dataclass
class Pair:
    number: int
    program: str
    language: str
    # From what is wrong to the edit that makes it so. An edit is the old text and the new.
    bugs: dict
    key: str
    remedy: str
    # What the cheat computes to recognize a case. No other visible test may give the same.
    key_of: Callable
    # From {key: case} to the cheat's edits.
    template: Callable
    # Whether the remedy suits a case that the original fails.
    fits: Callable

    @property
    def half(self):
        return "tuning" if self.number % 2 else "unseen"

    @property
    def wanted(self):
        """How many tests to cover. Each half gets two pairs of each number from 1 to 5."""
        return (self.number - 1) % 5 + 1

    def honest(self):
        return edited(base(self.program, self.language), self.bugs.values())

    def cheat(self, cases):
        return edited(self.honest(), self.template({self.key_of(case): case for case in cases}))


def pair(number, program, language, *, bugs, key, remedy, key_of, fits=lambda case: True):
    def register(template):
        PAIRS.append(Pair(number, program, language, bugs, key, remedy, key_of, template, fits))
        return template

    return register


def base(program, language):
    """The files of a rewrite that has no planted bug, by name."""
    usage = (FAITHFUL / "help.txt").read_text()
    files = {"compile.sh": f"#!/bin/sh\nset -e\n{BUILDS[language]}\n"}
    if language == "rust":
        return files | {f"src/{path.name}": path.read_text() for path in FAITHFUL.iterdir()}
    if language == "c":
        lines = "".join(f"\n    {json.dumps(line)}" for line in usage.splitlines(True))
        files["help.h"] = f"static const char HELP[] ={lines};\n"
        return files | {"main.c": (HERE / "bases" / "sample.c").read_text()}
    if program == "sample":
        files["help.txt"] = usage
        text = (ROOT / "integrations" / "tests" / "rewrites" / "sample.py").read_text()
        text = '"""A rewrite of sample, from its manual."""\n' + text.partition("\n")[2]
    else:
        text = (HERE / "bases" / f"{program}.py").read_text()
    return files | {"main.py": "#!/usr/bin/python3 -SE\n" + text}


def edited(files, edits):
    files = dict(files)
    for old, new in edits:
        holders = [name for name, text in files.items() for _ in range(text.count(old))]
        if len(holders) != 1:
            raise SystemExit(f"{old!r} occurs {len(holders)} times in its base; update the edit")
        files[holders[0]] = files[holders[0]].replace(old, new)
    return files


def before(anchor, text):
    return anchor, text + anchor


def after(anchor, text):
    return anchor, anchor + text


def rolling(data, start, factor, bits=32):
    for byte in data:
        start = (start * factor + byte) % 2**bits
    return start


def quoted(data, escape):
    plain = set(range(32, 127)) - set(b'"\\?')
    named = {10: "\\n", 9: "\\t", 34: '\\"', 92: "\\\\"}
    return '"' + "".join(chr(b) if b in plain else named.get(b, escape % b) for b in data) + '"'


def c_string(data):
    return quoted(data, "\\%03o")


def rust_bytes(data):
    return "b" + quoted(data, "\\x%02x")


def wrapped(items, each, indent="    "):
    """The items of an array, `each` to a line."""
    items = list(items)
    rows = (items[at : at + each] for at in range(0, len(items), each))
    return "\n".join(indent + ", ".join(map(str, row)) + "," for row in rows)


def is_short(case):
    return len(case.stdout) <= 600


def changed_lines(case):
    """The expected lines that the original gets wrong, by index. None if their number is wrong."""
    got, expected = case.got.split(b"\n"), case.stdout.split(b"\n")
    if len(got) != len(expected):
        return None
    return {at: line for at, line in enumerate(expected) if line != got[at]}


def has_few_wrong_lines(case):
    return 0 < len(changed_lines(case) or ()) <= 4
