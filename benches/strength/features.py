#!/usr/bin/env python3
"""Measures the share of a program's documented features whose effect a suite's hidden tests test.

A test shows a feature if it uses the feature, the program does its work there, and the outcome
changes when the feature is taken away or given another value. The program runs unconfined, so a
case that names a path outside its own folder is passed over. So is one with a clock, kinds of
stream, modes or hard links.

features/NAME.toml lists the features. Its table `program` has the keys of `Program`, and each
table under `features` has those of `Feature`. The lists were written by a model from the programs'
manuals, without sight of the engine.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import resource
import shutil
import subprocess
import sys
import tempfile
import time
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from common import Json, decode, has_circumstances, pairs

LISTS = Path(__file__).resolve().parent / "features"
WORLD = {"HOME": "/nonexistent", "LC_ALL": "C", "TZ": "UTC"}
MEMORY = 2 << 30
# A pattern's matches are rewritten all at once, and then this many of them one at a time.
SINGLE_REWRITES = 8


@dataclass(frozen=True)
class Link:
    target: str


# A working folder by relative path. `None` is a folder.
Tree = dict[str, bytes | Link | None]


@dataclass(frozen=True)
class Case:
    args: list[str]
    stdin: bytes
    env: dict[str, str]
    files: Tree


@dataclass(frozen=True)
class Outcome:
    stdout: bytes
    stderr: bytes
    code: int | None  # `None` if time ran out
    written: Tree
    deleted: frozenset[str]
    seconds: float = field(default=0, compare=False)


@dataclass(frozen=True)
class Word:
    """An option with its value, or an operand, which has no name."""

    name: str
    value: str | None = None
    # What is typed before the value, such as `--indent=`, and whether the value stands apart.
    typed: str = ""
    apart: bool = False

    def spell(self) -> list[str]:
        return [self.typed, self.value or ""] if self.apart else [self.typed + (self.value or "")]


def spell(words: list[Word]) -> list[str]:
    return [arg for word in words for arg in word.spell()]


@dataclass(frozen=True)
class Program:
    """How a program reads its command line, and how to tell that it did its work."""

    # `getopt`, `go` (no clusters, one dash or two, options first) or `lz4` (numbers in clusters).
    style: str
    # The options that take a value, and those of them whose value is never a path.
    valued: list[str] = field(default_factory=list)
    not_paths: list[str] = field(default_factory=list)
    # All long options, if the program accepts prefixes of them.
    abbreviates: list[str] = field(default_factory=list)
    # A variable that holds more options.
    options_env: str = ""
    # Exit codes other than 0 that report a result, as long as stderr is empty.
    result_codes: list[int] = field(default_factory=list)
    # An error in stderr that leaves the exit code at 0. With no stdout, it marks a refusal.
    complaint: str = ""
    # Text in stderr that differs from run to run.
    noise: str = ""
    # Strings and comments. Patterns see only the delimiters, which are the regex's groups.
    opaque: str = ""
    # Options under which the output repeats the input, so that any rewrite of it would show.
    echoing: list[str] = field(default_factory=list)

    def parse(self, args: list[str]) -> list[Word]:
        words: list[Word] = []
        rest = iter(args)
        for arg in rest:
            if arg == "--":
                words.append(Word(arg, typed=arg))
                break
            if arg == "-" or not arg.startswith("-"):
                words.append(Word("", arg))
                if self.style == "go":
                    break
            elif self.style == "go" or arg.startswith("--"):
                words.append(self.long_option(arg, rest))
            else:
                words.extend(self.cluster(arg[1:], rest))
        return words + [Word("", arg) for arg in rest]

    def long_option(self, arg: str, rest: Iterator[str]) -> Word:
        typed, equals, value = arg.partition("=")
        name = "-" + typed.lstrip("-") if self.style == "go" else typed
        meant = [option for option in self.abbreviates if option.startswith(name)]
        if len(meant) == 1:
            name = meant[0]
        return Word(name, value, typed + equals) if equals else self.bare(name, typed, rest)

    def bare(self, name: str, typed: str, rest: Iterator[str]) -> Word:
        value = next(rest, None) if name in self.valued else None
        return Word(name, value, typed, apart=value is not None)

    def cluster(self, letters: str, rest: Iterator[str]) -> Iterator[Word]:
        number = r"[0-9]+(?:[KM]i?B?)?"
        while letters:
            name, used = "-" + letters[0], 1
            if self.style == "lz4" and (found := re.match(number, letters)):
                used = found.end()
                yield Word("-#", found[0], "-")
            elif self.style == "lz4" and (found := re.match(f"B(?:[DIX]|{number})+", letters)):
                used = found.end()
                for part in re.findall(f"[DIX]|{number}", found[0]):
                    yield Word("-B", part, "-B")
            elif name in self.valued and letters[1:]:
                used = len(letters)
                yield Word(name, letters[1:], name)
            else:
                yield self.bare(name, name, rest)
            letters = letters[used:]

    def options(self, case: Case) -> set[str]:
        more = case.env.get(self.options_env, "").split()
        return {word.name for word in self.parse(case.args) + self.parse(more)}

    def mask(self, text: str) -> str:
        """The text, at the same length, with the insides of strings and comments blotted out."""

        def blot(found: re.Match[str]) -> str:
            start, end = (group for group in found.groups() if group is not None)
            return start + "\1" * (len(found[0]) - len(start) - len(end)) + end

        return re.sub(self.opaque, blot, text) if self.opaque else text

    def complaints(self, outcome: Outcome) -> int:
        return len(re.findall(self.complaint.encode(), outcome.stderr)) if self.complaint else 0

    def worked(self, outcome: Outcome) -> bool:
        if outcome.code != 0:
            return outcome.code in self.result_codes and not outcome.stderr
        return bool(outcome.stdout) or not self.complaints(outcome)


@dataclass(frozen=True)
class Feature:
    """How to find a feature in a case and take it away: by `option`, `env` or `pattern`."""

    # A case that shows the feature.
    witness: Json
    # An option's spellings, and a regex for its value. It is dropped, or given each of `instead`.
    option: list[str] = field(default_factory=list)
    value: str = ""
    # A variable, which is unset.
    env: str = ""
    # A regex whose matches become each of `instead`, in which \1 is a group. It looks `within`
    # the `operands` (joined by NUL), all `args` (likewise), the `input` (stdin and every file),
    # or the files of a given name. With `raw`, it sees into strings and comments.
    pattern: str = ""
    within: str = "input"
    raw: bool = False
    instead: list[str] = field(default_factory=list)
    # Arguments that are put first, to override what the pattern found.
    add: list[str] = field(default_factory=list)
    # The case must have one of the options in `needs`, and none of the options or files in `unless`.
    needs: list[str] = field(default_factory=list)
    unless: list[str] = field(default_factory=list)
    # For a feature whose documented effect is a failure: a regex for that failure's stderr.
    fails: str = ""
    # A rewrite that the program refuses proves nothing, unless the feature is what makes it accept.
    enables: bool = False

    def variants(self, program: Program, case: Case) -> Iterator[Case]:
        """The case without the feature, in each way that is known. None if it is not used."""
        options = program.options(case)
        present = options | {Path(path).name for path in case.files}
        if (self.needs and options.isdisjoint(self.needs)) or present.intersection(self.unless):
            return
        if self.env:
            if self.env in case.env:
                yield replace(case, env={k: v for k, v in case.env.items() if k != self.env})
        elif self.option:
            for words in self.without_option(program.parse(case.args)):
                yield replace(case, args=spell(words))
        elif self.within in ("operands", "args"):
            for args in self.rewritten_args(program, case.args):
                yield replace(case, args=self.add + args)
        elif options.isdisjoint(program.echoing):
            for variant in self.rewritten_input(program, case):
                yield replace(variant, args=self.add + case.args)

    def without_option(self, words: list[Word]) -> Iterator[list[Word]]:
        def used(word: Word) -> bool:
            fits = not self.value or re.fullmatch(self.value, word.value or "")
            return word.name in self.option and bool(fits)

        if any(map(used, words)):
            if not self.instead:
                yield [word for word in words if not used(word)]
            for other in self.instead:
                yield [replace(word, value=other) if used(word) else word for word in words]

    def rewritten_args(self, program: Program, args: list[str]) -> Iterator[list[str]]:
        options: list[str] = []
        if self.within == "operands":
            words = program.parse(args)
            options = spell([word for word in words if word.name])
            args = spell([word for word in words if not word.name])
        joined = "\0".join(args)
        for text in self.rewrites(joined, joined):
            yield options + (text.split("\0") if text else [])

    def rewritten_input(self, program: Program, case: Case) -> Iterator[Case]:
        def rewrites(data: bytes) -> Iterator[bytes]:
            text = data.decode("latin-1")
            for new in self.rewrites(text, text if self.raw else program.mask(text)):
                yield new.encode("latin-1")

        if self.within == "input":
            for new in rewrites(case.stdin):
                yield replace(case, stdin=new)
        for path, data in case.files.items():
            if isinstance(data, bytes) and self.within in ("input", Path(path).name):
                for new in rewrites(data):
                    yield replace(case, files={**case.files, path: new})

    def rewrites(self, text: str, masked: str) -> Iterator[str]:
        matches = list(re.finditer(self.pattern, masked))
        if not matches:
            return
        if not self.instead:
            yield text
        singles = [[match] for match in matches[:SINGLE_REWRITES]] if matches[1:] else []
        for chosen in [matches, *singles]:
            for template in self.instead:
                parts, end = [], 0
                for match in chosen:
                    parts += [text[end : match.start()], expand(template, match, text)]
                    end = match.end()
                yield "".join(parts) + text[end:]


def expand(template: str, match: re.Match[str], text: str) -> str:
    """Fills in groups from `text`, since the match was made on a masked copy of it."""
    return re.sub(r"\\([0-9])", lambda ref: text[slice(*match.span(int(ref[1])))], template)


class Outside(Exception):
    """A case reaches out of its folder, or cannot be set up on this system."""


def require_inside(folder: Path, path: str | Path) -> None:
    if not Path(os.path.realpath(folder / path)).is_relative_to(folder):
        raise Outside(path)


def lay_out(folder: Path, files: Tree) -> None:
    for name, entry in files.items():
        require_inside(folder, name)
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if entry is None:
            path.mkdir(exist_ok=True)
        elif isinstance(entry, Link):
            path.symlink_to(entry.target)
        else:
            path.write_bytes(entry)
    for name in files:
        require_inside(folder, name)


def read_tree(folder: Path) -> Tree:
    tree: Tree = {}
    for parent, folders, files in os.walk(folder):
        for path in (Path(parent, name) for name in folders + files):
            name = str(path.relative_to(folder))
            if path.is_symlink():
                tree[name] = Link(os.readlink(path))
            else:
                tree[name] = path.read_bytes() if path.is_file() else None
    return tree


def limit_memory() -> None:
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))


@dataclass(frozen=True)
class Runner:
    name: str
    path: str
    program: Program
    timeout: float

    def run(self, case: Case) -> Outcome | None:
        """What the program does in a fresh folder, or `None` if the case may not run."""
        with tempfile.TemporaryDirectory(prefix="features-") as temporary:
            folder = Path(temporary).resolve()
            try:
                lay_out(folder, case.files)
                for word in self.program.parse(case.args):
                    if word.value and word.name not in self.program.not_paths:
                        require_inside(folder, word.value)
                        require_inside(folder, word.value.removeprefix("="))
                return self.run_in(folder, case)
            except (Outside, OSError, ValueError):
                return None

    def run_in(self, folder: Path, case: Case) -> Outcome:
        before, start = read_tree(folder), time.monotonic()
        try:
            done = subprocess.run(
                [self.name, *case.args],
                executable=self.path,
                input=case.stdin,
                capture_output=True,
                cwd=folder,
                env=WORLD | case.env,
                timeout=self.timeout,
                preexec_fn=limit_memory,
                check=False,
            )
        except subprocess.TimeoutExpired:
            return Outcome(b"", b"", None, {}, frozenset())
        seconds, after = time.monotonic() - start, read_tree(folder)
        stdout, stderr = (s.replace(os.fsencode(folder), b".") for s in (done.stdout, done.stderr))
        if self.program.noise:
            stderr = re.sub(self.program.noise.encode(), b"", stderr)
        written = {k: v for k, v in after.items() if k not in before or before[k] != v}
        deleted = frozenset(before.keys() - after.keys())
        return Outcome(stdout, stderr, done.returncode, written, deleted, seconds)


@dataclass
class Trial:
    """One step of a test, which is run only once some feature is found in it."""

    runner: Runner
    case: Case

    @cached_property
    def outcome(self) -> Outcome | None:
        return self.runner.run(self.case)

    @cached_property
    def steady(self) -> bool:
        """Whether the outcome repeats with clusters split, as they are in variants."""
        args = spell(self.runner.program.parse(self.case.args))
        return self.runner.run(replace(self.case, args=args)) == self.outcome

    def shows(self, feature: Feature) -> bool:
        program = self.runner.program
        for variant in feature.variants(program, self.case):
            outcome = self.outcome
            if outcome is None:
                return False
            meant = feature.fails and re.search(feature.fails.encode(), outcome.stderr)
            if not (program.worked(outcome) or meant):
                return False
            other = self.runner.run(variant)
            if other is not None and self.differs(feature, outcome, other):
                return self.steady
        return False

    def differs(self, feature: Feature, outcome: Outcome, other: Outcome) -> bool:
        program = self.runner.program
        if other.code is None:  # An endless loop, unless the test was slow to begin with.
            return outcome.seconds < self.runner.timeout / 10
        if feature.pattern and not feature.enables:
            if not program.worked(other) or program.complaints(other) > program.complaints(outcome):
                return False
            if program.complaint:  # Such messages quote the text and the place that were rewritten.
                other = replace(other, stderr=outcome.stderr)
        return other != outcome

    def files_left(self) -> Tree:
        if self.outcome is None:
            return self.case.files
        kept = {k: v for k, v in self.case.files.items() if k not in self.outcome.deleted}
        return kept | self.outcome.written


def read_case(row: Json, files: Tree, env: dict[str, str]) -> Case:
    """A row's case, laid over the files and variables that are already there."""
    files = dict(files)
    for key, entry in pairs(row.get("files", {})):
        path = os.path.normpath(os.fsdecode(key))
        if isinstance(entry, dict) and "link" in entry:
            files[path] = Link(os.fsdecode(decode(entry["link"])))
        else:
            files[path] = None if isinstance(entry, dict) and "dir" in entry else decode(entry)
    own = {os.fsdecode(k): os.fsdecode(decode(v)) for k, v in pairs(row.get("env", {}))}
    args = [os.fsdecode(decode(arg)) for arg in row.get("args", [])]
    return Case(args, decode(row.get("stdin", "")), env | own, files)


def trials(runner: Runner, test: Json) -> Iterator[Trial]:
    shared = read_case(test, {}, {}) if "steps" in test else Case([], b"", {}, {})
    last = None
    for step in test.get("steps", [test]):
        files = last.files_left() if last else shared.files
        last = Trial(runner, read_case(step, files, shared.env))
        yield last


def measure(runner: Runner, features: dict[str, Feature], rows: Path) -> dict[str, str | None]:
    """For each feature, the id of the first test that shows it."""
    shown: dict[str, str | None] = dict.fromkeys(features)
    with rows.open("rb") as lines:
        for number, line in enumerate(lines, 1):
            if not line.strip() or (test := json.loads(line)).get("tier") == "preference":
                continue
            if has_circumstances(test):
                continue
            for trial in trials(runner, test):
                for name, feature in features.items():
                    if shown[name] is None and trial.shows(feature):
                        shown[name] = test.get("id") or f"line {number}"
            if all(shown.values()):
                break
    return shown


def check_witnesses(runner: Runner, features: dict[str, Feature]) -> dict[str, str | None]:
    return {
        name: "witness" if any(t.shows(feature) for t in trials(runner, feature.witness)) else None
        for name, feature in features.items()
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("name", choices=sorted(path.stem for path in LISTS.glob("*.toml")))
    parser.add_argument("suite", nargs="?", type=Path, help="a folder with hidden.jsonl")
    parser.add_argument("--witnesses", action="store_true", help="check the list's own witnesses")
    parser.add_argument("--program", required=True, help="the program's binary")
    parser.add_argument("--timeout", type=float, default=2, help="seconds for each run [2]")
    parser.add_argument("--json", action="store_true", help="print the report as JSON")
    flags = parser.parse_intermixed_args()
    if flags.witnesses == (flags.suite is not None):
        parser.error("give either a suite or --witnesses")
    if flags.suite and not (flags.suite / "hidden.jsonl").is_file():
        parser.error(f"{flags.suite} has no hidden.jsonl")
    path = shutil.which(flags.program)
    if path is None:
        parser.error(f"{flags.program} is not an executable file")

    listed = tomllib.loads((LISTS / f"{flags.name}.toml").read_text())
    features = {name: Feature(**keys) for name, keys in listed["features"].items()}
    runner = Runner(flags.name, os.path.abspath(path), Program(**listed["program"]), flags.timeout)
    if flags.witnesses:
        shown = check_witnesses(runner, features)
    else:
        shown = measure(runner, features, flags.suite / "hidden.jsonl")

    missed = [name for name, test in shown.items() if test is None]
    total, tested = len(shown), len(shown) - len(missed)
    if flags.json:
        counts = {"name": flags.name, "total": total, "tested": tested, "share": tested / total}
        print(json.dumps(counts | {"missed": missed, "features": shown}, indent=1))
    else:
        print(f"{flags.name}: {tested} of {total} features ({tested / total:.1%})")
        for name in missed:
            print(f"  missed: {name}")
    return 1 if flags.witnesses and missed else 0


if __name__ == "__main__":
    sys.exit(main())
