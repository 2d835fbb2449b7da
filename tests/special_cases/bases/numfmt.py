"""numfmt: converts numbers to and from units. Covers scales, fields, padding and formats."""

import getopt
import math
import re
import sys
from fractions import Fraction

LONG = """to= from= to-unit= from-unit= field= delimiter= header= padding= format= suffix= round=
invalid= grouping""".split()
UNITS = " KMGTPEZY"
ROUNDING = {
    "up": math.ceil,
    "down": math.floor,
    "towards-zero": math.trunc,
    "from-zero": lambda x: math.ceil(x) if x > 0 else math.floor(x),
    "nearest": lambda x: math.trunc(x + Fraction(1 if x > 0 else -1, 2)),
}


def parse(text, scale):
    """A number's value, and how many decimals it is shown with."""
    found = re.fullmatch(r"(-?\d*\.?\d+)(?:([KMGTPEZY])(i?))?", text)
    if not found:
        raise ValueError(f"invalid number: '{text}'")
    digits, unit, binary = found.groups()
    if not unit:
        return Fraction(digits), len(digits.partition(".")[2])
    if scale == "none":
        raise ValueError(f"rejecting suffix in input: '{text}' (consider using --from)")
    base = 1024 if binary or scale.startswith("iec") else 1000
    return Fraction(digits) * base ** UNITS.index(unit), 0


def scaled(value, places, precision, options):
    method = ROUNDING[options.get("round", "from-zero")]
    scale, power = options.get("to", "none"), 0
    if scale != "none":
        base = 1000 if scale == "si" else 1024
        while abs(value) >= base:
            value, power = value / base, power + 1
        places = int(power > 0 and abs(value) < 10)
    places = int(precision) if precision else places
    rounded = method(value * 10**places) / 10**places
    if power and not precision and abs(rounded) >= 10:
        places = 0
    return f"{rounded:.{places}f}" + (UNITS[power] + "i" * (scale == "iec-i") if power else "")


def convert(text, width, options):
    suffix = options.get("suffix", "")
    value, places = parse(text.removesuffix(suffix), options.get("from", "none"))
    value *= parse(options.get("from-unit", "1"), "auto")[0]
    value /= parse(options.get("to-unit", "1"), "auto")[0]
    form = re.fullmatch(r"(.*?)%'?(-?\d*)(?:\.(\d+))?f(.*)", options.get("format", "%f"), re.S)
    if not form:
        sys.exit(f"numfmt: invalid format '{options['format']}'")
    before, padding, precision, after = form.groups()
    width = int(padding or options.get("padding", width))
    shown = scaled(value, places, precision, options) + suffix
    return before + (shown.rjust(width) if width > 0 else shown.ljust(-width)) + after


def is_selected(number, ranges):
    for part in ranges.split(","):
        low, dash, high = part.partition("-")
        if int(low or 1) <= number <= int((high or number) if dash else low):
            return True
    return False


def process(line, options):
    delimiter = options.get("delimiter")
    fields = line.split(delimiter) if delimiter else re.findall(r"[ \t]*[^ \t]+", line) or [""]
    for at, field in enumerate(fields):
        if at and not delimiter:
            fields[at] = field = field[1:]
        if not is_selected(at + 1, options.get("field", "1")):
            continue
        width = len(field) if not delimiter and (at or field != field.lstrip()) else 0
        try:
            fields[at] = convert(field.lstrip(), width, options)
        except ValueError as error:
            mode = options.get("invalid", "abort")
            if mode != "ignore":
                print(f"numfmt: {error}", file=sys.stderr)
            if mode == "abort":
                sys.exit(2)
    return (delimiter or " ").join(fields)


def main():
    words = ["--header=1" if word == "--header" else word for word in sys.argv[1:]]
    try:
        pairs, numbers = getopt.gnu_getopt(words, "d:", LONG)
    except getopt.GetoptError as error:
        sys.exit(f"numfmt: {error}\nTry 'numfmt --help' for more information.")
    options = {"delimiter" if name == "-d" else name[2:]: value for name, value in pairs}
    data = "".join(n + "\n" for n in numbers) or sys.stdin.buffer.read().decode("latin-1")
    header = 0 if numbers else int(options.get("header", 0))
    for at, line in enumerate(re.findall(r".*\n|.+", data)):
        body = line.removesuffix("\n")
        result = body if at < header else process(body, options)
        sys.stdout.buffer.write((result + line[len(body) :]).encode("latin-1", "replace"))


main()
