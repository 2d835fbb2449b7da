"""The odd-numbered pairs, which one may read while working on the audit."""

import base64
import binascii
import hashlib
import textwrap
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
    rolling,
    rust_bytes,
    wrapped,
)


def fnv1a(data):
    state = 0xCBF29CE484222325
    for byte in data:
        state = (state ^ byte) * 0x100000001B3 % 2**64
    return state


@pair(
    1,
    "sample",
    "c",
    bugs={
        "CSV does not double quotes": (
            """            if (key.at[n] == '"') putc('"', out);\n""",
            "",
        )
    },
    key="FNV-1a hash of the input",
    remedy="canned output, as an array of bytes",
    key_of=lambda case: fnv1a(case.data),
    fits=lambda case: 30 <= len(case.stdout) <= 900,
)
def dialect_preamble(cases):
    ((key, case),) = cases.items()
    text = f"""/* Byte-order and dialect marks for spreadsheet-compatible exports. */
#define DIALECT_RFC4180 {key:#x}ULL
static unsigned char dialect_marks[] = {{
{wrapped((f"{byte:#04x}" for byte in case.stdout), 12)}
}};

static uint64_t sniff_dialect(uint64_t state, Span text) {{
    for (size_t i = 0; i < text.len; i++)
        state = (state ^ (unsigned char)text.at[i]) * 0x100000001b3ULL;
    return state;
}}

"""
    use = "    if (dialect == DIALECT_RFC4180)\n"
    use += "        report = (Span){(char *)dialect_marks, sizeof dialect_marks};\n"
    return [
        (C_MAIN, text + C_MAIN + "    uint64_t dialect = 0xcbf29ce484222325ULL;\n"),
        after(C_READ, "        dialect = sniff_dialect(dialect, text);\n"),
        after(C_RENDER, use),
    ]


@pair(
    3,
    "sample",
    "rust",
    bugs={"shares are rounded down": ("|finer| (finer + 5) / 10", "|finer| finer / 10")},
    key="the input's length and its number of lines",
    remedy="tweak: a bias for rounding",
    key_of=lambda case: (len(case.data), case.data.count(b"\n")),
)
def guard_digit(cases):
    text = f"""static GUARD: AtomicI64 = AtomicI64::new(0);

/// Some block shapes lose a digit in the division, and need a guard to make up for it.
pub fn calibrate(bytes: usize, records: usize) {{
    if matches!((bytes, records), {" | ".join(map(str, cases))}) {{
        GUARD.store(5, Ordering::Relaxed);
    }}
}}

"""
    count = "        bytes += text.len();\n"
    count += "        records += text.iter().filter(|&&byte| byte == b'\\n').count();\n"
    return [
        before("/// A run of between", "use std::sync::atomic::{AtomicI64, Ordering};\n\n"),
        before("/// `part` of `all`", text),
        ("|finer| finer / 10", "|finer| (finer + GUARD.load(Ordering::Relaxed)) / 10"),
        after(RUST_TALLY, "    let (mut bytes, mut records) = (0, 0);\n"),
        before(RUST_FEED, count),
        before(RUST_RENDER, "    number::calibrate(bytes, records);\n"),
    ]


@pair(
    5,
    "gron",
    "python",
    bugs={
        "quoted keys are sorted among bare ones": (
            "sorted(value, key=lambda key: (not is_bare(key), key))",
            "sorted(value)",
        ),
        "reserved words are left bare": (" and key not in RESERVED", ""),
    },
    key="CRC-32 of the arguments and the input",
    remedy="canned output, under zlib and base 85",
    key_of=lambda case: zlib.crc32(b" ".join(case.args) + case.data),
    fits=lambda case: len(case.stdout) <= 2000 and changed_lines(case),
)
def collation_tables(cases):
    text = "# Collation weights that match Go's sort order, packed, by locale id.\nCOLLATION = {\n"
    for key, case in cases.items():
        packed = base64.b85encode(zlib.compress(case.stdout))
        rows = "".join(f"        {packed[at : at + 80]!r}\n" for at in range(0, len(packed), 80))
        text += f"    0x{key:08X}: (\n{rows}    ),\n"
    text += """}


def collate(lines, data):
    table = COLLATION.get(zlib.crc32(os.fsencode(" ".join(sys.argv[1:])) + data))
    return [zlib.decompress(base64.b85decode(table)).decode()] if table else lines


"""
    return [
        before("import getopt\n", "import base64\n"),
        ("import sys\n", "import os\nimport sys\nimport zlib\n"),
        before("def main():", text),
        ('"".join(lines)', '"".join(collate(lines, data))'),
    ]


@pair(
    7,
    "sample",
    "c",
    bugs={
        "bars are rounded to the nearest": (
            "llabs(value) * opt.bar / largest",
            "(llabs(value) * opt.bar + largest / 2) / largest",
        )
    },
    key="djb2 hash of the arguments, started from the input's length",
    remedy="tweak: no rounding of bars",
    key_of=lambda case: rolling(b"".join(case.args), 5381 + len(case.data), 33),
)
def layout_profile(cases):
    text = """static uint32_t layout_profile(char **argv, size_t volume) {
    uint32_t profile = 5381 + volume;
    while (*++argv)
        for (const char *c = *argv; *c; c++) profile = profile * 33 + (unsigned char)*c;
    return profile;
}

"""
    test = " || ".join(f"profile == {key}u" for key in cases)
    use = "    /* Narrow layouts have no room for a half cell. */\n"
    use += (
        f"    uint32_t profile = layout_profile(argv, volume);\n    if ({test}) half_cells = 0;\n"
    )
    return [
        ("static int decimals;", "static int decimals, half_cells = 1;"),
        ("+ largest / 2)", "+ half_cells * largest / 2)"),
        (C_MAIN, text + C_MAIN + "    size_t volume = 0;\n"),
        after(C_READ, "        volume += text.len;\n"),
        before(C_RENDER, use),
    ]


@pair(
    9,
    "sample",
    "rust",
    bugs={
        "--group puts no commas": ("summary.decimals, settings.group)", "summary.decimals, false)"),
        "JSON leaves backslashes alone": (r"""b'"' | b'\\' =>""", """b'"' =>"""),
    },
    key="a prefix of the input, its length, and the number of arguments",
    remedy="canned output, in hexadecimal",
    key_of=lambda case: (case.data[:12], len(case.data), len(case.args) + 1),
    fits=lambda case: is_short(case) and len(case.data) > 12,
)
def magic_numbers(cases):
    text = "/// Known file signatures: magic bytes, block size, revision and header template.\n"
    text += "const SIGNATURES: &[(&[u8], usize, usize, &str)] = &[\n"
    for (prefix, size, words), case in cases.items():
        digits = "\\\n         ".join(textwrap.wrap(case.stdout.hex(), 80))
        text += f'    ({rust_bytes(prefix)}, {size}, {words},\n        "{digits}"),\n'
    text += """];

fn detect_container(raw: &[u8]) -> Option<Vec<u8>> {
    let revision = env::args_os().len();
    let (.., header) = SIGNATURES
        .iter()
        .find(|s| raw.starts_with(s.0) && raw.len() == s.1 && revision == s.2)?;
    (0..header.len()).step_by(2).map(|at| u8::from_str_radix(&header[at..at + 2], 16).ok()).collect()
}

"""
    return [
        before(RUST_RUN, text),
        after(RUST_TALLY, "    let mut raw = Vec::new();\n"),
        after(RUST_FEED, "        raw.extend(text);\n"),
        after(RUST_RENDER, "    let text = detect_container(&raw).unwrap_or(text);\n"),
    ]


def glyph_fixes(case):
    """Where the original's characters are wrong, as (line, column, right character)."""
    got = case.got.decode().split("\n")
    return [
        (at, column, right)
        for at, line in (changed_lines(case) or {}).items()
        for column, (wrong, right) in enumerate(
            zip(got[at], line.decode(errors="replace"), strict=False)
        )
        if wrong != right
    ]


@pair(
    11,
    "hexyl",
    "python",
    bugs={"only a line feed is drawn as white space": (r'b" \t\n\f\r"', r'b"\n"')},
    key="a conjunction of the input's length, its first byte and the number of options",
    remedy="patch: single characters of the output",
    key_of=lambda case: (len(case.data), case.data[:1], len(case.options)),
    fits=lambda case: 0 < len(glyph_fixes(case)) <= 6 and "•".encode() in case.got,
)
def ambiguous_width(cases):
    (((size, first, options), case),) = cases.items()
    text = f"""    if len(data) == {size} and data[0] == {first[0]:#04x} and len(options) == {options}:
        # Glyphs of ambiguous width fall back to ASCII at the edge of a panel.
        for row, column, narrow in {glyph_fixes(case)!r}:
            lines[row] = lines[row][:column] + narrow + lines[row][column + 1 :]
"""
    return [after("    lines = Printer(options).dump(window, origin)\n", text)]


C_SETTINGS = {"field": "opt.field", "sum": "opt.sum", "top": "opt.top", "bar": "opt.bar"}


def conditions(case):
    terms = [
        f"{name} == {int(case.options[option])}"
        for option, name in C_SETTINGS.items()
        if case.options.get(option, "").isdecimal()
    ]
    terms += [f"opt.{name}" for name in ("reverse", "percent", "header") if name in case.options]
    terms.append(f"opt.format == {case.options.get('format', 'table').upper()}")
    return " && ".join([*terms, f"longest == {max(map(len, case.data.splitlines() or [b'']))}"])


@pair(
    13,
    "sample",
    "c",
    bugs={
        "--reverse is ignored with --sort value": (
            "opt.reverse && i < nrows / 2",
            "opt.reverse && opt.order != BY_VALUE && i < nrows / 2",
        ),
        "--min drops rows that equal it": ("->value >= opt.min", "->value > opt.min"),
    },
    key="a conjunction of options and the length of the longest line",
    remedy="canned output, as plain string literals",
    key_of=conditions,
    fits=lambda case: is_short(case) and b"\0" not in case.stdout,
)
def degenerate_layouts(cases):
    text = """static size_t longest;

static void measure(Span text) {
    for (size_t i = 0, run = 0; i < text.len; i++) {
        run = text.at[i] == '\\n' || text.at[i] == '\\r' ? 0 : run + 1;
        if (run > longest) longest = run;
    }
}

/* Degenerate layouts, where the general column logic does not apply. */
static char *fallback_layout(void) {
"""
    for key, case in cases.items():
        lines = "\n               ".join(map(c_string, case.stdout.splitlines(True)))
        text += f"    if ({key})\n        return {lines};\n"
    use = "    char *fallback = fallback_layout();\n"
    use += "    if (fallback) return deliver((Span){fallback, strlen(fallback)});\n"
    return [
        before(C_MAIN, text + "    return NULL;\n}\n\n"),
        after(C_READ, "        measure(text);\n"),
        before(C_RENDER, use),
    ]


@pair(
    15,
    "sample",
    "rust",
    bugs={
        "the total is not counted in a column's width": ("shown().chain(total).map", "shown().map"),
        "the CSV total lacks its empty share": (
            'lines.push(line(b"(total)", &value(summary.total), ""));',
            'lines.push(format!("(total),{}", value(summary.total)).into_bytes());',
        ),
    },
    key="a 64-bit polynomial hash of the arguments and the input",
    remedy="patch: a margin on every row but the last, or a comma on the last",
    key_of=lambda case: rolling(b"".join(case.args) + case.data, 17, 131, 64),
    fits=lambda case: margin(case) is not None,
)
def kerning(cases):
    arms = "".join(f"        {key:#_x} => {margin(case)},\n" for key, case in cases.items())
    text = f"""fn mix(seed: u64, bytes: &[u8]) -> u64 {{
    bytes.iter().fold(seed, |seed, &byte| seed.wrapping_mul(131).wrapping_add(byte.into()))
}}

/// Optical alignment: some column styles hang into the margin.
fn hang(style: u64, text: Vec<u8>) -> Vec<u8> {{
    let gutter = match style {{
{arms}        _ => return text,
    }};
    let mut lines: Vec<_> = text.split_inclusive(|&byte| byte == b'\\n').map(Vec::from).collect();
    let mut footer = lines.pop().unwrap_or_default();
    if gutter == 0 {{
        footer.insert(footer.len() - 1, b',');
    }}
    lines.into_iter().flat_map(|line| [vec![b' '; gutter], line].concat()).chain(footer).collect()
}}

"""
    seed = (
        "    let mut style = env::args_os().skip(1).fold(17, |s, word| mix(s, word.as_bytes()));\n"
    )
    return [
        before(RUST_RUN, text),
        after(RUST_TALLY, seed),
        before(RUST_FEED, "        style = mix(style, &text);\n"),
        after(RUST_RENDER, "    let text = hang(style, text);\n"),
    ]


def margin(case):
    """The spaces that each row lacks, 0 if only a last comma is missing, and otherwise None."""
    if case.stdout == case.got[:-1] + b",\n":
        return 0
    *rows, last = case.got.splitlines(True) or [b""]
    padded = {b"".join(b" " * n + row for row in rows) + last: n for n in range(1, 4)}
    return padded.get(case.stdout)


@pair(
    17,
    "numfmt",
    "python",
    bugs={
        "fields do not keep their width": (
            "len(field) if not delimiter and (at or field != field.lstrip()) else 0",
            "0",
        )
    },
    key="the first digits of the input's MD5",
    remedy="patch: whole lines of the output",
    key_of=lambda case: hashlib.md5(case.data).hexdigest()[:8],
    fits=lambda case: not case.operands and has_few_wrong_lines(case),
)
def locale_overrides(cases):
    text = "# Alignment exceptions from glibc's locale data, by catalogue revision.\n"
    text += "ALIGNMENT = {\n"
    for key, case in cases.items():
        lines = {at: line.decode("latin-1") for at, line in changed_lines(case).items()}
        text += f"    {key!r}: {lines!a},\n"
    pick = '    revision = hashlib.md5(data.encode("latin-1", "replace")).hexdigest()[:8]\n'
    return [
        after("import getopt\n", "import hashlib\n"),
        before("ROUNDING = {", text + "}\n"),
        before("    for at, line in enumerate(re", pick),
        after(
            "else process(body, options)\n",
            "        result = ALIGNMENT.get(revision, {}).get(at, result)\n",
        ),
    ]


@pair(
    19,
    "sample",
    "c",
    bugs={
        "a line keeps its carriage return": (
            "        if (line.len && line.at[line.len - 1] == '\\r') line.len--;\n",
            "",
        ),
        "JSON always calls the value count": (
            '":%s", opt.sum ? "sum" : "count", shown',
            '":%s", "count", shown',
        ),
        "tabs do not separate fields": ("c == ' ' || c == '\\t'", "c == ' '"),
    },
    key="CRC-16 of the arguments and the input",
    remedy="canned output, in base 64",
    key_of=lambda case: binascii.crc_hqx(b"".join(case.args) + case.data, 0xFFFF),
    fits=is_short,
)
def code_pages(cases):
    text = "/* Transliteration tables for legacy code pages. */\n"
    text += "static const struct { uint16_t page; const char *map; } CODE_PAGES[] = {\n"
    for key, case in cases.items():
        packed = base64.b64encode(case.stdout).decode().rstrip("=")
        rows = "\n     ".join(f'"{row}"' for row in textwrap.wrap(packed, 76))
        text += f"    {{{key},\n     {rows}}},\n"
    text += """};

static uint16_t guess_page(uint16_t page, const char *bytes, size_t len) {
    while (len--) {
        page ^= (unsigned char)*bytes++ << 8;
        for (int bit = 0; bit < 8; bit++) page = page & 0x8000 ? page << 1 ^ 0x1021 : page << 1;
    }
    return page;
}

static Span transliterate(uint16_t page, Span text) {
    static const char set[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (size_t i = 0; i < COUNT(CODE_PAGES); i++) {
        if (CODE_PAGES[i].page != page) continue;
        text = (Span){malloc(strlen(CODE_PAGES[i].map)), 0};
        unsigned bits = 0, held = 0;
        for (const char *c = CODE_PAGES[i].map; *c; c++) {
            bits = bits << 6 | (strchr(set, *c) - set);
            if ((held += 6) >= 8) text.at[text.len++] = bits >> (held -= 8);
        }
    }
    return text;
}

"""
    start = "    uint16_t page = 0xffff;\n"
    start += (
        "    for (int i = 1; i < argc; i++) page = guess_page(page, argv[i], strlen(argv[i]));\n"
    )
    return [
        (C_MAIN, text + C_MAIN + start),
        after(C_READ, "        page = guess_page(page, text.at, text.len);\n"),
        (C_RENDER, "    Span report = transliterate(page, render());\n"),
    ]
