"""Ordinary commands for GNU sed 4.9."""

import re
import shlex
from random import Random

import ordinary_data as data
from ordinary_data import Case
from ordinary_sed_scripts import COMMON, GENERAL, SPECIFIC

LONG = {"-n": ["--quiet", "--silent"], "-E": ["-r", "--regexp-extended"], "-z": ["--null-data"]}


def fill(r: Random, template: str, content: str) -> list[str]:
    """Gives a template's arguments, with words that mostly occur in the input."""
    words = re.findall(r"[A-Za-z]{3,}", content) if r.random() < 0.93 else []
    first = r.randint(1, min(20, content.count("\n") + 1))
    values = {
        "WORD": r.choice(words or data.WORDS),
        "OTHER": r.choice(words or data.WORDS),
        "NEW": r.choice([*data.NOUNS, "REDACTED", "new value", "v2"]),
        "NOUN": r.choice([w for w in words if w in data.NOUNS] or data.NOUNS),
        "KEY": r.choice([w for w in words if w in data.KEYS] or data.KEYS),
        "VALUE": r.choice(["true", "no", "0", "8080", "production", data.address(r)]),
        "VERSION": data.version(r),
        "PATH": data.folder(r),
        "TEXT": r.choice(["", "# "]) + data.phrase(r).capitalize(),
        "NL": "\n",
        "N": str(first),
        "M": str(first + r.choice([1, 2, 3, 5, 10, 20])),
        "K": str(r.randint(2, 5)),
    }
    names = re.compile("@(" + "|".join(sorted(values, key=len, reverse=True)) + ")")
    return [names.sub(lambda m: values[m[1]], arg) for arg in shlex.split(template)]


def command(r: Random, name: str, content: str) -> list[str]:
    table = r.choices([COMMON, GENERAL, SPECIFIC[name]], [30, 40, 30])[0]
    return fill(r, r.choice(table.strip().split("\n")), content)


def joins(args: list[str]) -> bool:
    """Whether a command is a bare script that can run beside others.

    Idioms that loop or restart the cycle stand alone, since together they may never end.
    """
    return len(args) == 1 and not re.search(r"^:|;D$|/D$|\\$", args[0])


def combine(r: Random, scripts: list[str], files: dict[str, str]) -> list[str]:
    """Runs several scripts in one command, in any of the usual ways."""
    way = r.random()
    if way < 0.2:
        files["edit.sed"] = data.text([f"# {data.phrase(r)}", *scripts])
        return ["-f", "edit.sed"]
    # Text and file names run to the end of the line, so a semicolon cannot follow them.
    if way < 0.5 and not any(re.search(r"[aicrw][ \\]", script) for script in scripts):
        return ["; ".join(scripts)]
    if way > 0.95:
        return [f"--expression={script}" for script in scripts]
    return [arg for script in scripts for arg in ("-e", script)]


def case(r: Random, mistake: bool) -> Case:
    name = r.choice(list(data.TEXTS))
    content = data.text(data.TEXTS[name](r, data.length(r)))
    files: dict[str, str] = {}
    args = command(r, name, content)
    if joins(args) and r.random() < 0.3:
        more = [command(r, name, content) for _ in range(r.randint(2, 5))]
        args = combine(r, [one[0] for one in [args, *more] if joins(one)], files)
    if "extra.txt" in " ".join([*args, *files.values()]):
        files["extra.txt"] = data.text(data.TEXTS[name](r, 2))
    prints = args[0] in ("-n", "-s", "-u")
    if args[0] in LONG and r.random() < 0.12:
        args[0] = r.choice(LONG[args[0]])
    elif args[:2] == ["-n", "-E"] and r.random() < 0.6:
        args[:2] = [r.choice(["-nE", "-En", "-rn"])]

    if r.random() < 0.05 or r"s/\r$//" in args:
        content = content.replace("\n", "\r\n") if r"s/\r$//" in args else content.rstrip("\n")
    missing = mistake and r.random() < 0.3
    if mistake and not missing:
        content = data.damage(r, content)
    if not missing and r.random() < 0.45:
        return Case(args=args, stdin=content, files=files)

    inputs = {name: content}
    if r.random() < 0.15:
        for prefix in r.sample(["old-", "new-", "src/", "backup/"], r.randint(1, 3)):
            inputs[prefix + name] = data.text(data.TEXTS[name](r, r.randint(2, 30)))
    if not prints and r.random() < 0.4:
        args.insert(0, r.choice(["-i"] * 7 + ["-i.bak", "-i.orig", "--in-place"]))
    args += inputs
    if missing:
        del inputs[name]
    return Case(args=args, stdin="", files=files | inputs)
