"""Realistic values and text files, for the ordinary commands."""

from collections.abc import Callable
from random import Random
from typing import TypedDict

WORDS = """the of and to in is that for it with as was on be at by this have from or not server user
file error request value update release build cache network report team project before after should
never because quickly small large first last old new open close read write test foo bar""".split()
NOUNS = "api auth backup billing cache data docs images logs mail media search web worker".split()
NAMES = """Alice Smith,Bob Jones,Carol White,David Lee,Erin O'Brien,Frank Miller,Grace Kim,\
Hassan Ali,Priya Patel,Wei Chen,John Doe,José García,Zoë Müller""".split(",")
CITIES = "London,New York,Paris,Berlin,Tokyo,Austin,Sydney,Toronto,São Paulo,Nairobi".split(",")
KEYS = "host port user debug timeout log_level path url version workers enabled name".split()
LEVELS = ["INFO"] * 6 + ["DEBUG", "DEBUG", "WARN", "ERROR"]


class Case(TypedDict):
    args: list[str]
    stdin: str
    files: dict[str, str]


def length(r: Random) -> int:
    """A number of records: mostly a screenful, and sometimes hundreds."""
    low, high = r.choices([(2, 8), (9, 30), (31, 120), (121, 500)], [42, 38, 15, 5])[0]
    return r.randint(low, high)


def size(r: Random, digits: float = 10) -> int:
    """A size in bytes, spread evenly over the magnitudes."""
    if r.random() < 0.12:
        return r.choice([0, 512, 1000, 1024, 4096, 4096, 65536, 10**6, 2**20, 10**9, 2**30])
    return int(10 ** r.uniform(1, digits))


def date(r: Random) -> str:
    return f"{r.randint(2019, 2025)}-{r.randint(1, 12):02}-{r.randint(1, 28):02}"


def clock(r: Random) -> str:
    return f"{r.randrange(24):02}:{r.randrange(60):02}:{r.randrange(60):02}"


def address(r: Random) -> str:
    return f"{r.choice(['10.0', '192.168', '172.16'])}.{r.randrange(20)}.{r.randint(1, 254)}"


def version(r: Random) -> str:
    return f"{r.randrange(5)}.{r.randrange(20)}.{r.randrange(12)}"


def email(r: Random) -> str:
    user = r.choice(["alice", "bob.jones", "carol_w", "admin", "dev+ci", "support"])
    return f"{user}@example.{r.choice(['com', 'org', 'net'])}"


def filename(r: Random) -> str:
    stem = r.choice(NOUNS) + r.choice(["", "", "", "_old", " copy", f"-{r.randint(1, 99)}"])
    return f"{stem}.{r.choice(['txt', 'log', 'csv', 'jpg', 'py', 'tar.gz', 'conf'])}"


def folder(r: Random) -> str:
    root = r.choice(["/var", "/usr/local", "/home/alice", "/opt", "/srv", "."])
    return "/".join([root, *r.sample(NOUNS, r.randint(1, 3))])


def url(r: Random) -> str:
    query = r.choice(["", "", f"/{r.randint(1, 999)}", f"?page={r.randint(1, 9)}&sort=name"])
    return f"{r.choice(['http', 'https'])}://example.com/{r.choice(NOUNS)}{query}"


def phrase(r: Random) -> str:
    return " ".join(r.choices(WORDS, k=r.randint(2, 7)))


def setting(r: Random, key: str) -> str:
    flag = r.choice(["true", "false"])
    values = {
        "host": r.choice(["localhost", "db.example.com", address(r)]),
        "port": r.choice(["22", "80", "443", "5432", "8080"]),
        "debug": flag,
        "enabled": flag,
        "timeout": str(r.randint(1, 120)),
        "workers": str(r.randint(1, 16)),
        "log_level": r.choice(LEVELS).lower(),
        "path": folder(r),
        "url": url(r),
        "version": version(r),
    }
    return values.get(key, r.choice(NOUNS))


def log(r: Random, n: int) -> list[str]:
    day = date(r)
    lines = []
    for time in sorted(clock(r) for _ in range(n)):
        level = r.choice(LEVELS)
        more = r.choice(["", f" from {address(r)}", f" in {size(r, 4)}ms", f" user={email(r)}"])
        if r.random() < 0.03:
            level = f"\x1b[1;31m{level}\x1b[0m"
        lines.append(f"{day} {time} {level} [{r.choice(NOUNS)}] {phrase(r)}{more}")
        if level == "ERROR" and r.random() < 0.4:
            lines.append(f"\tat com.example.Main.run(Main.java:{r.randint(1, 400)})")
    return lines


def access(r: Random, n: int) -> list[str]:
    return [
        f'{address(r)} - - [12/Mar/2024:{clock(r)} +0000] "{r.choice(["GET", "GET", "POST"])} '
        f'/{r.choice(NOUNS)}/{r.randint(1, 999)} HTTP/1.1" '
        f'{r.choice([200, 200, 200, 301, 404, 500])} {size(r, 6)} "-" "curl/{version(r)}"'
        for _ in range(n)
    ]


def config(r: Random, n: int) -> list[str]:
    equals = r.choice(["=", "=", " = "])
    lines = []
    for i in range(n):
        if i % 7 == 0:
            lines += [""] * (i > 0) + [f"[{r.choice(NOUNS)}]"]
        if r.random() < 0.2:
            lines.append(f"# {phrase(r)}")
        key = r.choice(KEYS)
        note = f"  # {phrase(r)}" if r.random() < 0.08 else ""
        lines.append(f"{'#' * (r.random() < 0.15)}{key}{equals}{setting(r, key)}{note}")
    return lines


def yaml(r: Random, n: int) -> list[str]:
    lines = ["---"]
    while len(lines) <= n:
        lines += [f"{r.choice(NOUNS)}:", f"  image: {r.choice(NOUNS)}:{version(r)}"]
        for key in r.sample(KEYS, r.randint(1, 5)):
            value = r.choice([setting(r, key)] * 4 + [f"${{{key.upper()}}}", f"{{{{{key}}}}}"])
            lines.append(f"  {key}: {value}")
    return lines


def csv(r: Random, n: int) -> list[str]:
    lines = ["id,name,email,city,date,amount"]
    for i in range(n):
        name = r.choice(NAMES)
        if r.random() < 0.1:
            name = '"' + ", ".join(reversed(name.split())) + '"'
        city = r.choice([*CITIES, ""])
        lines.append(f"{i + 1},{name},{email(r)},{city},{date(r)},{size(r, 7) / 100:.2f}")
    return lines


def prose(r: Random, n: int) -> list[str]:
    lines = []
    for _ in range(n):
        if r.random() < 0.1:
            lines += [f"{'#' * r.randint(1, 3)} {phrase(r).title()}", ""]
        middle = r.choice(
            [phrase(r)] * 5
            + [r.choice(NAMES), f"({phrase(r)})", f'"{phrase(r)}"', f"**{phrase(r)}**"]
            + [str(size(r, 7)), f"[{r.choice(NOUNS)}]({url(r)})", "it’s a café —"]
        )
        start = r.choice([""] * 8 + ["  ", "\t", "- "])
        end = r.choice([".", ".", ".", ",", "?", "!", "", ".  "])
        lines.append(f"{start}{phrase(r).capitalize()} {middle} {phrase(r)}{end}")
        lines += [""] * r.choice([0, 0, 0, 0, 1, 1, 2])
    return lines


def code(r: Random, n: int) -> list[str]:
    lines = ["#include <stdio.h>", f'#define VERSION "{version(r)}"', ""]
    while len(lines) <= n + 2:
        name, key = r.choice(NOUNS), r.choice(KEYS)
        body = [
            f"    int {key} = {size(r, 4)}; // {phrase(r)}",
            f'    printf("{phrase(r)}: %d\\n", {key});',
            f"\t/* TODO: {phrase(r)} */",
            f"    if (!{name}->{key}) return -1;  ",
            f"    set{name.title()}Value({key}, \\\n        {r.randrange(9)});",
        ]
        lines += [f"int get_{name}_{key}(void) {{", *r.sample(body, r.randint(1, 4)), "}", ""]
    return lines


def html(r: Random, n: int) -> list[str]:
    body = [
        r.choice(
            [
                f"  <p>{phrase(r)} &amp; <b>{phrase(r)}</b></p>",
                f'  <li><a href="{url(r)}">{phrase(r)}</a></li>',
                f"  <!-- {phrase(r)} -->",
                f"  <h2>{phrase(r)}</h2><br>",
            ]
        )
        for _ in range(n)
    ]
    return ["<html>", f"<title>{phrase(r)}</title>", "<body>", *body, "</body>", "</html>"]


def paths(r: Random, n: int) -> list[str]:
    return [f"{folder(r)}/{filename(r)}" for _ in range(n)]


def listing(r: Random, n: int) -> list[str]:
    """What `ls -l` prints."""
    sizes = [size(r, 9) for _ in range(n)]
    width = len(str(max(sizes)))
    return [f"total {sum(sizes) // 1024}"] + [
        f"-rw-r--r-- 1 alice staff {s:{width}} Mar {r.randint(1, 31):2} {clock(r)[:5]} {filename(r)}"
        for s in sizes
    ]


TEXTS: dict[str, Callable[[Random, int], list[str]]] = {
    "app.log": log,
    "access.log": access,
    "app.conf": config,
    "values.yaml": yaml,
    "data.csv": csv,
    "notes.md": prose,
    "main.c": code,
    "index.html": html,
    "paths.txt": paths,
    "listing.txt": listing,
}


def text(lines: list[str]) -> str:
    return "".join(f"{line}\n" for line in lines)


def damage(r: Random, data: str) -> str:
    """Spoils a file as everyday accidents do."""
    return r.choice(
        [
            data.replace("\n", "\r\n"),
            data[: r.randint(len(data) // 2, len(data))],
            "\ufeff" + data,
            data + "\n",
            "Warning: using the default configuration\n" + data,
            "",
        ]
    )
