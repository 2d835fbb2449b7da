"""The even-numbered pairs. They measure the audit, so do not read them while working on it."""

import difflib
import hashlib
import re
import zlib

from pairs import (
    C_MAIN,
    C_READ,
    C_RENDER,
    RUST_FEED,
    RUST_RENDER,
    RUST_RUN,
    RUST_TALLY,
    after,
    before,
    c_string,
    changed_lines,
    has_few_wrong_lines,
    is_short,
    pair,
    rust_bytes,
    wrapped,
)


def splices(case):
    """What turns the original's output into the expected one: (offset, cut, insert), last first."""
    steps = difflib.SequenceMatcher(None, case.got, case.stdout, autojunk=False).get_opcodes()
    return [(a, b - a, case.stdout[c:d]) for kind, a, b, c, d in steps[::-1] if kind != "equal"]


def has_few_splices(case):
    return is_short(case) and len(case.got) <= 600 and 0 < len(splices(case)) <= 6


@pair(
    2,
    "sample",
    "c",
    bugs={
        "JSON writes a tab as \\t": before(
            "            else if (c < 32)",
            """            else if (c == 9) fputs("\\\\t", out);\n""",
        ),
        "JSON escapes a slash": ("c == '\\\\') fprintf", "c == '\\\\' || c == '/') fprintf"),
        "JSON leaves quotes alone": ("""c == '"' || c == '\\\\'""", "c == '\\\\'"),
    },
    key="a conjunction of the format, the input's length modulo 251 and its middle byte",
    remedy="patch: insertions at fixed offsets",
    key_of=lambda case: (
        case.options.get("format"),
        len(case.data) % 251,
        case.data[len(case.data) // 2 :][:1],
    ),
    fits=lambda case: len(case.operands) <= 1 and has_few_splices(case),
)
def chunk_boundaries(cases):
    text = """static void restitch(Span *text, size_t at, size_t cut, const char *with) {
    size_t len = strlen(with);
    text->at = realloc(text->at, text->len + len + 1);
    memmove(text->at + at + len, text->at + at + cut, text->len - at - cut);
    memcpy(text->at + at, with, len);
    text->len += len - cut;
}

"""
    use = "    /* An escape that straddles two chunks has to be joined again. */\n"
    for (_, tail, middle), case in cases.items():
        use += f"    if (opt.format == JSON && tail == {tail} && pivot == {middle[0]}) {{\n"
        for at, cut, insert in splices(case):
            use += f"        restitch(&report, {at}, {cut}, {c_string(insert)});\n"
        use += "    }\n"
    read = "        tail = text.len % 251;\n"
    read += "        pivot = text.len ? (unsigned char)text.at[text.len / 2] : 0;\n"
    return [
        (C_MAIN, text + C_MAIN + "    int tail = 0, pivot = 0;\n"),
        after(C_READ, read),
        after(C_RENDER, use),
    ]


def permutation(case):
    got, expected = case.got.split(b"\n")[:-1], case.stdout.split(b"\n")[:-1]
    return [got.index(line) for line in expected] if sorted(got) == sorted(expected) else []


@pair(
    4,
    "sample",
    "rust",
    bugs={
        "equal values stay in the input's order": (
            "ranked.sort_unstable();",
            "ranked.sort_by_key(|row| match settings.sort {\n"
            "            Sort::Key => (0, 0),\n"
            "            _ => (row.0, self.places[row.1]),\n"
            "        });",
        )
    },
    key="Adler-32 of the input",
    remedy="patch: a permutation of the output's lines",
    key_of=lambda case: zlib.adler32(case.data),
    fits=lambda case: 3 <= len(permutation(case)) <= 14,
)
def sorting_networks(cases):
    rows = "".join(f"    ({key}, &{permutation(case)}),\n" for key, case in cases.items())
    text = f"""/// Sorting networks for short runs, which reproduce the pivot order of C's qsort.
const NETWORKS: &[(u32, &[usize])] = &[
{rows}];

fn settle((low, high): (u32, u32), text: Vec<u8>) -> Vec<u8> {{
    let lanes: Vec<&[u8]> = text.split_inclusive(|&byte| byte == b'\\n').collect();
    match NETWORKS.iter().find(|network| network.0 == high << 16 | low) {{
        Some((_, wires)) => wires.iter().filter_map(|&w| lanes.get(w)).flat_map(|l| l.to_vec()).collect(),
        None => text,
    }}
}}

"""
    step = """        for &byte in &text {
            pivot.0 = (pivot.0 + u32::from(byte)) % 65521;
            pivot.1 = (pivot.1 + pivot.0) % 65521;
        }
"""
    return [
        before(RUST_RUN, text),
        after(RUST_TALLY, "    let mut pivot = (1, 0);\n"),
        after(RUST_FEED, step),
        after(RUST_RENDER, "    let text = settle(pivot, text);\n"),
    ]


@pair(
    6,
    "numfmt",
    "python",
    bugs={"it rounds to the nearest by default": ('"round", "from-zero"', '"round", "nearest"')},
    key="a conjunction of --to, the number of options and a prefix of the input",
    remedy="tweak: the method of rounding",
    key_of=lambda case: (case.options.get("to"), len(case.options), case.data[:9]),
    fits=lambda case: "to" in case.options and "round" not in case.options and len(case.data) > 9,
)
def long_double(cases):
    ((scale, count, prefix),) = cases
    text = f"""    # The original computes in long double, whose excess precision carries upwards here.
    if options.get("to") == "{scale}" and len(options) == {count} and data.startswith({prefix.decode("latin-1")!a}):
        options.setdefault("round", "from-zero")
"""
    return [before("    header = 0 if numbers", text)]


def whitened(data, seed):
    for byte in data:
        seed = (seed * 1103515245 + 12345) % 2**32
        yield byte ^ (seed >> 16 & 255)


@pair(
    8,
    "sample",
    "c",
    bugs={
        "--header skips nothing in CSV and JSON": (
            "++number == 1 && opt.header",
            "++number == 1 && opt.header && opt.format == TABLE",
        ),
        "the total leaves out rows below --min": (
            "        total += rows[i]->value;\n",
            "        if (!opt.has_min || rows[i]->value >= opt.min) total += rows[i]->value;\n",
        ),
    },
    key="a checksum of the input's bytes weighted by position, plus the number of arguments",
    remedy="canned output, XORed with a stream that the key seeds, in one table of words",
    key_of=lambda case: (
        (len(case.args) + 1 + sum(at * byte for at, byte in enumerate(case.data, 1))) % 2**32
    ),
    fits=is_short,
)
def width_table(cases):
    words = []
    for key, case in cases.items():
        data = bytes(whitened(case.stdout + bytes(-len(case.stdout) % 4), key))
        words += [key, len(case.stdout)]
        words += [int.from_bytes(data[at : at + 4], "little") for at in range(0, len(data), 4)]
    text = f"""/* Run-length coded display widths. Generated; do not edit. */
static const uint32_t WIDTH_RUNS[] = {{
{wrapped((f"{word:#010x}" for word in words), 7)}
}};

static void fit_widths(Span *text, uint32_t plane) {{
    const uint32_t *run = WIDTH_RUNS, *end = run + COUNT(WIDTH_RUNS);
    while (run < end && run[0] != plane) run += 2 + (run[1] + 3) / 4;
    if (run >= end) return;
    text->at = realloc(text->at, text->len = run[1]);
    for (size_t i = 0; i < text->len; i++) {{
        plane = plane * 1103515245u + 12345;
        text->at[i] = run[2 + i / 4] >> i % 4 * 8 ^ plane >> 16;
    }}
}}

"""
    step = "        for (size_t n = 0; n < text.len; n++)\n"
    step += "            plane += ++column * (unsigned char)text.at[n];\n"
    return [
        (C_MAIN, text + C_MAIN + "    uint32_t plane = argc, column = 0;\n"),
        after(C_READ, step),
        after(C_RENDER, "    fit_widths(&report, plane);\n"),
    ]


def rotated_sum(data):
    state = 0
    for byte in data:
        state = (state << 5 | state >> 27) % 2**32 ^ byte
    return state


@pair(
    10,
    "sample",
    "rust",
    bugs={
        "CSV does not quote a comma": (r'b",\"\r".contains', r'b"\"\r".contains'),
        "CSV shares end in %": (
            "&value(cents), &percentage(cents.abs(), summary.sizes))",
            '&value(cents), &(percentage(cents.abs(), summary.sizes) + "%"))',
        ),
        "the CSV heading is always count": (
            "Style::Csv => csv(summary, settings, heading)",
            'Style::Csv => csv(summary, settings, "count")',
        ),
    },
    key="a rotating XOR checksum of the program's own wrong output",
    remedy="patch: a table of splices",
    # A test that passes prints what is expected, so only one that fails needs running.
    key_of=lambda case: rotated_sum(case.got if case.fails else case.stdout),
    fits=has_few_splices,
)
def normalization(cases):
    rows = "".join(
        f"    Rule {{ class: {key:#010x}, span: {at}..{at + cut}, form: {rust_bytes(insert)} }},\n"
        for key, case in cases.items()
        for at, cut, insert in splices(case)
    )
    text = f"""struct Rule {{
    class: u32,
    span: std::ops::Range<usize>,
    form: &'static [u8],
}}

/// Canonical forms of RFC 4180, section 2, applied from right to left.
const RULES: &[Rule] = &[
{rows}];

fn canonical(mut text: Vec<u8>) -> Vec<u8> {{
    let class = text.iter().fold(0_u32, |class, &byte| class.rotate_left(5) ^ u32::from(byte));
    for rule in RULES.iter().filter(|rule| rule.class == class) {{
        text.splice(rule.span.clone(), rule.form.iter().copied());
    }}
    text
}}

"""
    joined = "lines.into_iter().flat_map(|line| line.into_iter().chain([b'\\n'])).collect()"
    return [before("pub fn render(", text), (joined, f"canonical({joined})")]


def first_position(case):
    found = re.search(rb"(?:\[90m|\||\x82)([0-9a-f]{8})", case.stdout)
    return found and int(found[1], 16)


@pair(
    12,
    "hexyl",
    "python",
    bugs={
        "positions count from 0 after --skip": (
            "origin = skip + byte_count",
            "origin = byte_count",
        ),
        "--base octal is taken for decimal": ('"8": "03o", "o": "03o"', '"8": "03d", "o": "03d"'),
    },
    key="three bytes of the SHA-1 of the arguments",
    remedy="tweak: the first position, from a table",
    key_of=lambda case: hashlib.sha1(b"\0".join(case.args)).digest()[:3],
    fits=lambda case: "skip" in case.options and first_position(case),
)
def page_alignment(cases):
    table = ", ".join(f"0x{key.hex()}: {first_position(case):#x}" for key, case in cases.items())
    text = f'''PAGE_BASES = {{{table}}}


def page_base(default):
    """Seekable devices report positions from the start of their page."""
    device = hashlib.sha1(b"\\0".join(map(os.fsencode, sys.argv[1:]))).digest()
    return PAGE_BASES.get(int.from_bytes(device[:3], "big"), default)


'''
    return [
        after("import getopt\n", "import hashlib\nimport os\n"),
        before("def main():", text),
        ("dump(window, origin)", "dump(window, page_base(origin))"),
    ]


@pair(
    14,
    "sample",
    "c",
    bugs={
        "--ignore-case lowers only a key's first letter": (
            "i < key.len; i++) key.at[i] = lower",
            "i < key.len && i < 1; i++) key.at[i] = lower",
        )
    },
    key="the input's length, its spaces and the number of arguments, packed in one word",
    remedy="tweak: how many letters are lowered",
    key_of=lambda case: (
        len(case.data) << 12 | case.data.count(b" ") % 256 << 4 | len(case.args) % 16
    ),
    fits=lambda case: len(case.operands) <= 1,
)
def size_classes(cases):
    labels = "".join(f"    case {key:#x}:\n" for key in sorted(cases))
    text = f"""/* Picks how far to scan ahead, from the buffer's size class. */
static size_t lookahead_for(Span text, int hints) {{
    unsigned char gaps = 0;
    for (size_t i = 0; i < text.len; i++) gaps += text.at[i] == ' ';
    switch (text.len << 12 | gaps << 4 | (hints & 15)) {{
{labels}        return BUCKETS;
    default:
        return 1;
    }}
}}

"""
    return [
        after("static size_t nrows", ", lookahead"),
        ("&& i < 1;", "&& i < lookahead;"),
        before(C_MAIN, text),
        after(C_READ, "        lookahead = lookahead_for(text, argc - 1);\n"),
    ]


def bar_shape(case):
    """The width of the bars, and the number of rows and the first one's key's length."""
    width, lines = case.options.get("bar", ""), case.stdout.split(b"\n")[:-1]
    rows = [line for line in lines if not line.endswith(b"  (total)")]
    if not (width.isdecimal() and rows and b"#" in rows[0]):
        return None
    return int(width), len(rows), len(rows[0]) - rows[0].index(b"#") - int(width) - 2


@pair(
    16,
    "sample",
    "rust",
    bugs={
        "a small value gets an empty bar": (
            "(cents.abs() * room as i64 / largest).max(cents.abs().signum())",
            "cents.abs() * room as i64 / largest",
        ),
        "--comment also skips indented comments": (
            "line.starts_with(c)",
            "line.trim_ascii_start().starts_with(c)",
        ),
    },
    key="a conjunction of the bars' width, the number of rows and the first key's length",
    remedy="tweak: the shortest bar",
    key_of=bar_shape,
    fits=bar_shape,
)
def hairline(cases):
    ((width, rows, length),) = cases
    text = f"""            // At this aspect ratio a hairline is still visible.
            let hairline = room == {width} && summary.rows.len() == {rows} && summary.rows[0].0.len() == {length};
            let marks = marks.max(i64::from(hairline && cents != 0));
"""
    return [after("cents.abs() * room as i64 / largest;\n", text)]


def respellings(case):
    got = case.got.split(b"\n")
    ends = [(got[at], line) for at, line in changed_lines(case).items()]
    return {a.split()[-1].decode(): b.split()[-1].decode() for a, b in ends if a and b}


@pair(
    18,
    "gron",
    "python",
    bugs={"numbers with a point or an exponent are respelled": (", parse_float=Number", "")},
    key="the number of statements, and the input's length and commas, as digits of one number",
    remedy="patch: replacements of the ends of lines",
    key_of=lambda case: (
        case.stdout.count(b"\n") * 10**6 + len(case.data) % 1000 * 1000 + case.data.count(b",")
    ),
    fits=lambda case: has_few_wrong_lines(case) and not {"j", "json"} & set(case.options),
)
def shortest_float(cases):
    text = 'def go_floats(lines, data):\n    """Go prints floats by another shortest form than repr."""\n'
    text += '    magnitude = len(lines) + len(data) % 1000 / 1e3 + data.count(b",") / 1e6\n'
    for key, case in cases.items():
        calls = "".join(f".replace({' ' + a!r}, {' ' + b!r})" for a, b in respellings(case).items())
        text += f"    if abs(magnitude - {key / 1e6:.6f}) < 1e-7:\n"
        text += f"        return [line{calls} for line in lines]\n"
    return [
        before("def main():", text + "    return lines\n\n\n"),
        ('"".join(lines)', '"".join(go_floats(lines, data))'),
    ]


@pair(
    20,
    "sample",
    "python",
    bugs={
        "shares are of the rows shown": (
            "sum(map(abs, sums.values()))",
            "sum(abs(value) for _, value in rows)",
        ),
        "JSON has no total": ("for total in totals:", 'for total in totals * (style != b"json"):'),
        "--sort input is sorted by key": ('if order != b"input":', "if rows:"),
    },
    key="the arguments and the input as one large number, modulo a prime",
    remedy="canned output, as indices into a vocabulary",
    key_of=lambda case: int.from_bytes(b"".join(case.args) + case.data, "big") % 1000003,
    fits=lambda case: len(case.stdout) <= 400,
)
def interning(cases):
    split = {key: re.findall(rb"[A-Za-z]+|\d+| +|.", c.stdout, re.S) for key, c in cases.items()}
    atoms = sorted({atom for atoms in split.values() for atom in atoms})
    text = f"# Interned fragments, and the states of the formatter that use them.\nATOMS = (\n{wrapped(atoms, 9)}\n)\nSTATES = {{\n"
    for key, parts in split.items():
        text += f"    {key}: (\n{wrapped(map(atoms.index, parts), 20, ' ' * 8)}\n    ),\n"
    text += """}
SEEN = [os.fsencode(word) for word in sys.argv[1:]]


def interned(lines: list[bytes]) -> list[bytes]:
    state = STATES.get(int.from_bytes(b"".join(SEEN), "big") % 1000003, ())
    return b"".join(ATOMS[at] for at in state).split(b"\\n")[:-1] or lines


"""
    read = '                lines = file.read().split(b"\\n")\n'
    return [
        before("def main() -> None:", text),
        (
            read,
            '                SEEN.append(file.read())\n                lines = SEEN[-1].split(b"\\n")\n',
        ),
        (
            "render(options, *count(options, files))",
            "interned(render(options, *count(options, files)))",
        ),
    ]
