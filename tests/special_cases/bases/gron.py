"""gron: makes JSON greppable. Covers the forward direction, --json and --stream."""

import getopt
import json
import sys

RESERVED = """break case catch class const continue debugger default delete do else export extends
false finally for function if import in instanceof new null return super switch this throw true try
typeof var void while with yield""".split()
LONG = ["stream", "json", "monochrome", "insecure", "no-sort"]


class Number(str):
    """A number as the input spelled it."""


def literal(value):
    if isinstance(value, Number):
        return value
    if isinstance(value, dict | list):
        return "{}" if isinstance(value, dict) else "[]"
    return json.dumps(value, ensure_ascii=False)


def is_bare(key):
    return key.replace("$", "_").isidentifier() and key not in RESERVED


def walk(path, value):
    yield path, literal(value)
    if isinstance(value, dict):
        for key in sorted(value, key=lambda key: (not is_bare(key), key)):
            yield from walk([*path, key], value[key])
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from walk([*path, index], item)


def statement(path, value, as_json):
    if as_json:
        return f"[[{','.join(map(literal, path))}],{value}]\n"
    steps = (f".{s}" if isinstance(s, str) and is_bare(s) else f"[{literal(s)}]" for s in path)
    return f"json{''.join(steps)} = {value};\n"


def decode(text):
    return json.JSONDecoder(parse_int=Number, parse_float=Number).raw_decode(text.lstrip())[0]


def fail(code, message):
    print(message, file=sys.stderr)
    sys.exit(code)


def main():
    try:
        options, names = getopt.getopt(sys.argv[1:], "sjmk", LONG)
    except getopt.GetoptError as error:
        fail(2, f"flag provided but not defined: -{error.opt}")
    flags = {name for name, _ in options}
    try:
        with open(names[0] if names and names[0] != "-" else 0, "rb") as file:
            data = file.read()
    except OSError:
        fail(1, f"open {names[0]}: no such file or directory")
    text = data.decode(errors="replace")
    try:
        streamed = flags & {"-s", "--stream"}
        value = [decode(line) for line in text.splitlines()] if streamed else decode(text)
    except ValueError:
        fail(3, "failed to form statements: EOF")
    lines = [statement(*pair, flags & {"-j", "--json"}) for pair in walk([], value)]
    sys.stdout.buffer.write("".join(lines).encode(errors="replace"))


main()
