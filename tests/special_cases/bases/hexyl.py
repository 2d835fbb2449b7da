"""hexyl: a hex viewer. Covers panels, groups, bases, borders, colours and ranges."""

import getopt
import re
import sys

SHORT = {"-n": "length", "-c": "length", "-l": "length", "-s": "skip", "-o": "display-offset"}
SHORT |= {"-p": "plain", "-P": "no-position", "-g": "group-size", "-b": "base"}
LONG = """length= skip= display-offset= block-size= plain no-position no-characters characters
no-squeezing group-size= base= color= border= panels=""".split()
UNITS = {"": 1, "kb": 1000, "mb": 1000**2, "kib": 1024, "mib": 1024**2}
BASES = {"2": "08b", "b": "08b", "8": "03o", "o": "03o", "10": "03d", "d": "03d"}
BORDERS = {"unicode": "│┊─┌┬┐└┴┘", "ascii": "||-++++++", "none": "  "}
WHITESPACE = b" \t\n\f\r"


def byte_count(text, block):
    found = re.fullmatch(r"([-+]?)(0x[0-9a-f]+|\d+)([a-z]*)", text.lower())
    if not found:
        raise ValueError(f"failed to parse {text!r} as byte count")
    sign, digits, unit = found.groups()
    return int(sign + digits, 16 if "x" in digits else 10) * (UNITS | {"block": block})[unit]


def colour_of(byte):
    return 90 if byte == 0 else 33 if byte > 127 else 36 if 32 < byte < 127 else 32


def glyph(byte):
    if 32 <= byte < 127:
        return chr(byte)
    return "⋄" if byte == 0 else "×" if byte > 127 else "_" if byte in WHITESPACE else "•"


class Printer:
    def __init__(self, options):
        plain = "plain" in options
        self.colour = options.get("color", "never" if plain else "always") in ("always", "force")
        self.border = BORDERS[options.get("border", "none" if plain else "unicode")]
        self.position = not plain and "no-position" not in options
        self.characters = not plain and "no-characters" not in options
        self.group = int(options.get("group-size", 1))
        base = options.get("base", "16")
        self.digits = BASES.get(base) or BASES.get(base[:1], "02x")
        self.cell = int(self.digits[1])
        self.panels = int(options.get("panels", 2 if self.cell == 2 else 1))

    def painted(self, cells):
        text, current = "", None
        for gap, colour, cell in cells:
            change = self.colour and colour not in (None, current)
            text += gap + (f"\x1b[{colour}m" if change else "") + cell
            current = colour or current
        return text + "\x1b[39m" * self.colour

    def rule(self, corners):
        if not corners:
            return []
        widths = [8] * self.position + [8 * self.cell + 8 // self.group + 1] * self.panels
        widths += [8] * self.panels * self.characters
        return [corners[0] + corners[1].join(self.border[2] * n for n in widths) + corners[2]]

    def row(self, offset, chunk):
        outer, inner = self.border[:2]
        digits, characters = [], []
        for start in range(0, 8 * self.panels, 8):
            part = chunk[start : start + 8]
            cells = [(colour_of(byte), format(byte, self.digits)) for byte in part]
            cells += [(None, " " * self.cell)] * (8 - len(part))
            gaps = [" " * (at % self.group == 0) for at in range(8)]
            digits.append(self.painted((g, *c) for g, c in zip(gaps, cells, strict=True)) + " ")
            cells = [("", colour_of(byte), glyph(byte)) for byte in part]
            characters.append(self.painted([*cells, ("", None, " " * (8 - len(part)))]))
        columns = [self.painted([("", 90, f"{offset:08x}")])] * self.position
        columns += [inner.join(digits)] + [inner.join(characters)] * self.characters
        return outer + outer.join(columns) + outer

    def dump(self, data, origin):
        step = 8 * self.panels
        rows = [self.row(origin + at, data[at : at + step]) for at in range(0, len(data), step)]
        empty = f"│        │ {'No content':24}│{'':25}│        │        │"
        return self.rule(self.border[3:6]) + (rows or [empty]) + self.rule(self.border[6:])


def main():
    pairs, names = getopt.gnu_getopt(sys.argv[1:], "n:c:l:s:o:g:b:pPCv", LONG)
    options = {SHORT.get(name, name.lstrip("-")): value for name, value in pairs}
    block = byte_count(options.get("block-size", "512"), 1)
    with open(names[0] if names and names[0] != "-" else 0, "rb") as file:
        data = file.read()
    skip = byte_count(options.get("skip", "0"), block)
    skip += len(data) * (skip < 0)
    window = data[skip:]
    if "length" in options:
        window = window[: byte_count(options["length"], block)]
    origin = skip + byte_count(options.get("display-offset", "0"), block)
    lines = Printer(options).dump(window, origin)
    sys.stdout.buffer.write("".join(line + "\n" for line in lines).encode())


try:
    main()
except FileNotFoundError:
    sys.exit("Error: No such file or directory (os error 2)")
except (getopt.GetoptError, OSError, KeyError, ValueError) as error:
    sys.exit(f"Error: {error}")
