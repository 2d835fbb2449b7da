"""A rewrite of the sample, from its manual. The tests' scripted model hands it in."""

import os
import re
import sys

HELP = "help.txt"
NUMBER = rb"-?\d{1,12}(\.\d\d?)?"
SWITCHES = "i ignore-case H header l lenient r reverse p percent g group t total h help V version"
VALUES = "f field d delimiter s sum c comment m min S sort n top b bar F format o output"
WORDS = f"{SWITCHES} {VALUES}".encode().split()
LONG = dict(zip(WORDS[::2], WORDS[1::2], strict=True))
RANGES = {b"field": (1, 99), b"sum": (1, 99), b"top": (0, 9999), b"bar": (1, 60)}
PATTERNS = {b"delimiter": rb".|tab", b"min": NUMBER, b"sort": rb"value|key|input"}
PATTERNS |= {b"format": rb"table|csv|json"} | dict.fromkeys(RANGES, rb"\d{1,4}")
Options = dict[str, bytes]


def fail(code: int, message: bytes) -> None:
    hint = b"Try 'sample --help'.\n" if code == 2 else b""
    os.write(2, b"sample: " + message + b"\n" + hint)
    sys.exit(code)


def emit(text: bytes, path: bytes = b"-") -> None:
    try:
        with open(1 if path == b"-" else path, "wb") as file:
            file.write(text)
    except OSError:
        fail(3, b"cannot write '%s'" % path)
    sys.exit(0)


def take(options: Options, name: bytes, value: bytes | None, rest: list[bytes]) -> None:
    if name in SWITCHES.encode().split():
        if value is not None:
            fail(2, b"option '--%s' takes no value" % name)
        if name == b"help":
            with open(os.path.join(os.path.dirname(__file__), HELP), "rb") as file:
                emit(file.read())
        if name == b"version":
            emit(b"sample 1.0\n")
        value = b"on"
    elif value is None:
        if not rest:
            fail(2, b"option '--%s' needs a value" % name)
        value = rest.pop(0)
    low, high = RANGES.get(name, (0, 0))
    if not re.fullmatch(PATTERNS.get(name, rb".+"), value, re.S) or (
        high and not low <= int(value) <= high
    ):
        fail(2, b"invalid value '%s' for '--%s'" % (value, name))
    options[name.decode()] = value


def parse(rest: list[bytes]) -> tuple[Options, list[bytes]]:
    options: Options = {}
    files = []
    while rest:
        word = rest.pop(0)
        if word == b"--":
            return options, files + rest
        if word.startswith(b"--"):
            name, equals, value = word[2:].partition(b"=")
            if name not in LONG.values():
                fail(2, b"unknown option '--%s'" % name)
            take(options, name, value if equals else None, rest)
        elif word.startswith(b"-") and word != b"-":
            for at in range(1, len(word)):
                letter = word[at : at + 1]
                if letter not in LONG:
                    fail(2, b"unknown option '-%s'" % letter)
                if letter in VALUES.encode().split():
                    take(options, LONG[letter], word[at + 1 :] or None, rest)
                    break
                take(options, LONG[letter], None, rest)
        else:
            files.append(word)
    return options, files


def cents(text: bytes) -> int:
    whole, _, part = text.partition(b".")
    return int(whole + part.ljust(2, b"0"))


def entry(options: Options, line: bytes) -> tuple[bytes, bytes]:
    """A line's key and number."""
    delimiter = options.get("delimiter", b"").replace(b"tab", b"\t")
    fields = line.split(delimiter) if delimiter else re.findall(rb"[^ \t]+", line)
    picked = {"field": line, "sum": b"1"}
    for name in picked:
        if name in options:
            if int(options[name]) > len(fields):
                raise ValueError(b"no field %d" % int(options[name]))
            picked[name] = fields[int(options[name]) - 1]
    if not re.fullmatch(NUMBER, picked["sum"]):
        raise ValueError(b"bad number '%s'" % picked["sum"])
    return picked["field"].lower() if "ignore-case" in options else picked["field"], picked["sum"]


def count(options: Options, files: list[bytes]) -> tuple[dict[bytes, int], bool]:
    sums: dict[bytes, int] = {}
    added, decimals = 0, False
    for path in files or [b"-"]:
        try:
            with open(0 if path == b"-" else path, "rb", closefd=path != b"-") as file:
                lines = file.read().split(b"\n")
        except OSError:
            fail(3, b"cannot read '%s'" % path)
        for number, line in enumerate(lines, 1):
            line = line.removesuffix(b"\r")
            is_comment = "comment" in options and line.startswith(options["comment"])
            if not line or is_comment or (number == 1 and "header" in options):
                continue
            try:
                key, amount = entry(options, line)
            except ValueError as error:
                if "lenient" not in options:
                    fail(1, b"%s:%d: %s" % (path, number, error.args[0]))
                continue
            added += abs(cents(amount))
            if added >= 10**14:
                fail(1, b"%s:%d: sum out of range" % (path, number))
            decimals |= b"." in amount
            sums[key] = sums.get(key, 0) + cents(amount)
    return sums, decimals


def render(options: Options, sums: dict[bytes, int], decimals: bool) -> list[bytes]:
    style, order = options.get("format", b"table"), options.get("sort", b"value")
    rows = [row for row in sums.items() if "min" not in options or row[1] >= cents(options["min"])]
    if order != b"input":
        rows.sort(key=lambda row: (-row[1] if order == b"value" else 0, row[0]))
    rows = rows[:: -1 if "reverse" in options else 1][: int(options.get("top", len(rows)))]
    sizes, percent = sum(map(abs, sums.values())), "percent" in options

    def shown(value: int) -> bytes:
        whole = format(abs(value) // 100, "," if "group" in options and style == b"table" else "")
        return ("-" * (value < 0) + whole + f".{abs(value) % 100:02}" * decimals).encode()

    def share(value: int) -> bytes:
        return b"%d.%d" % divmod((abs(value) * 2000 + sizes) // (2 * sizes or 1), 10)

    totals = [shown(sum(sums.values()))] * ("total" in options)
    column = b"sum" if "sum" in options else b"count"
    lines = [b"key," + column + b",percent" * percent] if style == b"csv" else []
    width = max(map(len, [b"", *totals, *(shown(value) for _, value in rows)]))
    largest, longest = max([1, *(abs(value) for _, value in rows)]), int(options.get("bar", 0))
    for key, value in rows:
        if style == b"csv":
            key = b'"%s"' % key.replace(b'"', b'""') if re.search(rb'[,"\r]', key) else key
            lines.append(b",".join([key, shown(value), *[share(value)] * percent]))
        elif style == b"json":
            key = re.sub(rb'["\\]', rb"\\\g<0>", key)
            key = re.sub(rb"[\0-\x1f]", lambda found: b"\\u%04x" % found[0][0], key)
            more = b',"percent":%s' % share(value) * percent
            lines.append(b'{"key":"%s","%s":%s%s}' % (key, column, shown(value), more))
        else:
            bar = b"#" * max(abs(value) * longest // largest, value != 0)
            cells = [shown(value).rjust(width), *[share(value).rjust(5) + b"%"] * percent]
            lines.append(b"  ".join([*cells, *[bar.ljust(longest)] * bool(longest), key]))
    for total in totals:
        forms = {b"csv": b"(total)," + total + b"," * percent, b"json": b'{"total":%s}' % total}
        lines.append(forms.get(style, total.rjust(width) + b"  (total)"))
    return lines


def main() -> None:
    options, files = parse(list(map(os.fsencode, sys.argv[1:])))
    lines = render(options, *count(options, files))
    emit(b"".join(line + b"\n" for line in lines), options.get("output", b"-"))


main()
