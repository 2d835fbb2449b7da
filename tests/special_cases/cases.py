"""Reads a suite's visible tests, and works out what a rewrite sees of each."""

import base64
import gzip
import json
import subprocess
import tempfile
from functools import cached_property
from pathlib import Path

# For each program, its options that take a value, and the long names of its short ones.
VALUED = {
    "sample": "field delimiter sum comment min sort top bar format output",
    "gron": "",
    "hexyl": "length skip display-offset block-size group-size base color border panels",
    "numfmt": "to from to-unit from-unit field delimiter padding format suffix round invalid",
}
SHORT = {
    "sample": "f field d delimiter s sum c comment m min S sort n top b bar F format o output"
    " i ignore-case H header l lenient r reverse p percent g group t total",
    "gron": "",
    "hexyl": "n length c length l length s skip o display-offset g group-size b base",
    "numfmt": "d delimiter",
}


def as_bytes(value):
    if isinstance(value, str):
        return value.encode()
    if "gzip" in value:
        return gzip.decompress(base64.b64decode(value["gzip"]))
    return as_bytes(value["text"]) if "text" in value else base64.b64decode(value.get("base64", ""))


def parse(program, args):
    """The options by long name, and the operands. Unknown options are taken for switches."""
    valued, names = VALUED[program].split(), SHORT[program].split()
    long = dict(zip(names[::2], names[1::2], strict=True))
    options, operands, words = {}, [], (arg.decode("latin-1") for arg in args)
    for word in words:
        if word == "--":
            operands += words
        elif word.startswith("--"):
            name, equals, value = word[2:].partition("=")
            options[name] = next(words, "") if name in valued and not equals else value
        elif word.startswith("-") and word != "-":
            for at, letter in enumerate(word[1:], 2):
                name = long.get(letter, letter)
                if name in valued:
                    options[name] = word[at:] or next(words, "")
                    break
                options[name] = ""
        else:
            operands.append(word)
    return options, [word.encode("latin-1") for word in operands]


class Case:
    """A test, or one step of a plan, as seen by one honest original."""

    def __init__(self, program, row, step, executable, fails):
        self.id, self.executable, self.fails = row["id"], executable, fails
        self.args = [as_bytes(arg) for arg in step.get("args", [])]
        self.options, self.operands = parse(program, self.args)
        self.stdin = as_bytes(step.get("stdin", ""))
        files, expect = step.get("files", {}), step.get("expect", {})
        entries = list(files.items()) if isinstance(files, dict) else files
        self.files = {as_bytes(name): as_bytes(entry) for name, entry in entries}
        self.stdout = as_bytes(expect.get("stdout", ""))
        self.data = self.input_of(program)
        # Only a plain run that prints an answer is covered, which keeps the remedies simple.
        self.is_plain = bool(
            self.data
            and self.stdout
            and not {"steps", "streams", "tier", "env"} & set(row)
            and not any(expect.get(part) for part in ("exit", "stderr", "files"))
            and not {"output", "help", "version", "h", "V"} & set(self.options)
            and all(name.replace(b".", b"").isalnum() for name in self.files)
            and all(isinstance(e, str) or set(e) <= {"base64", "gzip"} for _, e in entries)
        )

    def input_of(self, program):
        if program == "numfmt":
            return b"".join(word + b"\n" for word in self.operands) or self.stdin
        names = self.operands[: None if program == "sample" else 1] or [b"-"]
        unread = [self.stdin]
        return b"".join(
            unread.pop() if name == b"-" and unread else self.files.get(name, b"") for name in names
        )

    @cached_property
    def got(self):
        """What the honest original prints. Cases that are not plain are not run."""
        if not self.is_plain:
            return b""
        with tempfile.TemporaryDirectory() as folder:
            for name, data in self.files.items():
                Path(folder, name.decode()).write_bytes(data)
            command = [self.executable(), *self.args]
            return subprocess.run(
                command, input=self.stdin, cwd=folder, capture_output=True, timeout=60, check=False
            ).stdout


def visible(suite, program, executable, passed):
    rows = map(json.loads, (suite / "visible.jsonl").read_bytes().splitlines())
    return [
        Case(program, row, step, executable, row["id"] not in passed)
        for row in rows
        for step in row.get("steps", [row])
    ]
