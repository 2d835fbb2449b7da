"""What a list in features/ says: how a program reads its command line, and what its features are."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from common import Json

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
