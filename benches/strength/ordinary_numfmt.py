"""Ordinary commands for GNU numfmt."""

from collections.abc import Callable
from random import Random

import ordinary_data as data
from ordinary_data import Case

Number = Callable[[], str]


def option(r: Random, name: str, value: object) -> list[str]:
    return [f"--{name}={value}"] if r.random() < 0.85 else [f"--{name}", str(value)]


def human(r: Random, suffix: str) -> str:
    """A size as `du -h` prints it, or as someone writes it in a setting."""
    amount = r.choice([f"{r.uniform(1, 9.9):.1f}", r.randint(10, 999), 2 ** r.randint(0, 9)])
    return f"{amount}{r.choice('KKKMMMMGGGT')}{suffix}"


def to_human(r: Random) -> tuple[list[str], Number]:
    args = option(r, "to", r.choice(["iec", "iec", "iec-i", "si"]))
    if r.random() < 0.3:
        args += option(r, "suffix", r.choice(["B", "B", "B", "B", "B/s", "bps"]))
    if r.random() < 0.14:
        args += option(r, "from-unit", r.choice(["1024", "1024", "512", "4096", "K", "Ki", "Mi"]))
    if r.random() < 0.3:
        forms = ["%.1f", "%.2f", "%.2f", "%.3f", "%.0f", "%8.1f", "%10f", "%-8f", "Size: %.1f"]
        args += option(r, "format", r.choice(forms))
    digits = r.choice([6, 9, 10, 13])
    return args, r.choices(
        [
            lambda: str(data.size(r, digits)),
            lambda: f"{data.size(r, digits) / 100:.2f}",
            lambda: str(data.size(r, digits) - data.size(r, digits)),
        ],
        [88, 8, 4],
    )[0]


def from_human(r: Random) -> tuple[list[str], Number]:
    scale = r.choice(["iec", "iec", "si", "auto", "auto", "iec-i"])
    args = option(r, "from", scale)
    suffix = "i" if scale == "iec-i" or (scale == "auto" and r.random() < 0.5) else ""
    if r.random() < 0.15:
        args += option(r, "suffix", "B")
        suffix += "B"
    way = r.random()
    if way < 0.2:
        args += option(r, "to", r.choice(["si", "iec", "iec-i"]))
    elif way < 0.4:
        args += option(r, "to-unit", r.choice(["1024", "1048576", "K", "M", "Mi", "Gi", "512"]))
    if r.random() < 0.1:
        args += option(r, "format", r.choice(["%.0f", "%.2f", "%15f"]))
    bare = 0 if scale == "iec-i" else 0.08
    return args, lambda: str(r.randrange(1000)) if r.random() < bare else human(r, suffix)


def unscaled(r: Random) -> tuple[list[str], Number]:
    forms = ["%'f", "%'15f", "%.2f", "%.0f", "%010f", "%12.2f", "%-12f", "$%.2f", "%f bytes"]
    unit = option(r, "to-unit", r.choice(["1000", "1024", "1000000", "1048576", "Mi", "G"]))
    args = r.choice(
        [
            ["--grouping"],
            option(r, "format", r.choice(forms)),
            option(r, "format", r.choice(forms)),
            unit,
            unit + option(r, "format", r.choice(["%.1f", "%.2f"])),
        ]
    )
    places = r.choice([0, 0, 0, 2, 3])
    return args, lambda: f"{data.size(r) / 10**places:.{places}f}"


def table(r: Random, number: Number) -> tuple[list[str], list[str]]:
    """Gives the options that pick out a table's numbers, and its lines."""
    rows = range(data.length(r))
    header = [r.choice(["--header", "--header", "--header=1"])]
    kind = r.choice(["column", "column", "du", "du", "wc", "ls", "df", "free", "csv", "csv"])
    if kind == "column":
        return [], [number() for _ in rows]
    if kind == "du":
        return r.choice([[], [], ["--field=1"], ["-d", "\t"]]), [
            f"{number()}\t{data.folder(r)}" for _ in rows
        ]
    if kind == "wc":
        return [], [f"{number():>12} {data.filename(r)}" for _ in rows]
    if kind == "ls":
        return header + option(r, "field", 5), [f"total {data.size(r, 6)}"] + [
            f"-rw-r--r-- 1 alice staff {number():>11} Mar 12 {data.clock(r)[:5]} {data.filename(r)}"
            for _ in rows
        ]
    if kind == "df":
        return header + option(r, "field", r.choice(["2-4", "2-4", "2,3,4", "2", "4"])), [
            "Filesystem           Size          Used     Available Use% Mounted on"
        ] + [
            f"/dev/sda{i + 1:<3} {number():>13} {number():>13} {number():>13} "
            f"{r.randrange(100):3}% /{r.choice(data.NOUNS)}"
            for i in rows[:12]
        ]
    if kind == "free":
        return header + option(r, "field", r.choice(["2-", "2-4"])), [
            "              total          used          free"
        ] + [f"{k:5} {number():>13} {number():>13} {number():>13}" for k in ("Mem:", "Swap:")]
    mark = r.choice(",,,;:|\t")
    args = r.choice([["-d", mark], [f"-d{mark}"], [f"--delimiter={mark}"]])
    args += option(r, "field", r.choice(["2", "2", "3", "2,3", "2-3"]))
    lines = [mark.join([r.choice(data.NOUNS), number(), number(), data.date(r)]) for _ in rows]
    if r.random() < 0.7:
        return args + header, [mark.join(["name", "sent", "received", "date"]), *lines]
    return args, lines


def case(r: Random, mistake: bool) -> Case:
    args, good = r.choices([to_human, from_human, unscaled], [60, 28, 12])[0](r)
    if r.random() < 0.15:
        args += option(r, "round", r.choice(["nearest"] * 3 + ["down", "up", "towards-zero"]))
    if r.random() < 0.18 and not any("%" in arg for arg in args):
        args += option(r, "padding", r.choice([5, 6, 7, 8, 10, 12, -7, -10]))
    if r.random() < (0.4 if mistake else 0.04):
        args += option(r, "invalid", r.choice(["ignore", "ignore", "warn", "fail"]))

    def bad() -> str:
        return r.choice(["N/A", "-", "", "null", "1,234", "12 MB", "10k", "5GB", "1.2e+06", "45%"])

    def number() -> str:
        return bad() if mistake and r.random() < 0.15 else good()

    if r.random() < 0.35:
        numbers = [good() for _ in range(r.choice([1, 1, 1, 1, 2, 3, 5]))]
        if mistake:
            numbers[r.randrange(len(numbers))] = bad()
        dashes = ["--"] if any(n.startswith("-") for n in numbers) else []
        return Case(args=args + dashes + numbers, stdin="", files={})
    if r.random() < 0.2:
        value = bad() if mistake else good()
        return Case(args=args, stdin=value + r.choice(["\n"] * 5 + [""]), files={})
    fields, lines = table(r, number)
    content = data.text(lines)
    if mistake and r.random() < 0.4:
        content = data.damage(r, content)
    return Case(args=r.choice([args + fields, fields + args]), stdin=content, files={})
