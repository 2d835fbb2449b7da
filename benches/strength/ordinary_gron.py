"""Ordinary commands for gron 0.7.1, without URLs or --no-sort."""

import json
import re
from collections.abc import Callable, Iterator
from random import Random

import ordinary_data as data
from ordinary_data import Case

Record = dict[str, object]
Path = list[str | int]
# The keys below that JavaScript reserves, which gron therefore quotes.
RESERVED = {"default"}


def user(r: Random) -> Record:
    return {
        "id": r.randint(1, 99999),
        "name": r.choice(data.NAMES),
        "email": data.email(r),
        "active": r.random() < 0.8,
        "address": {"city": r.choice(data.CITIES), "zip": f"{r.randrange(10**5):05}"},
        "roles": r.sample(["admin", "editor", "viewer"], r.randint(0, 3)),
        "last_login": r.choice([None, f"{data.date(r)}T{data.clock(r)}Z"]),
    }


def issue(r: Random) -> Record:
    ending = r.choice([".", "\r\n\r\nThanks! 🎉", ' "as is"', ":\n\t<none>", " C:\\Temp\\a.txt"])
    return {
        "number": r.randint(1, 5000),
        "title": data.phrase(r).capitalize(),
        "html_url": data.url(r),
        "state": r.choice(["open", "closed"]),
        "labels": [{"name": n, "default": False} for n in r.sample(data.NOUNS, r.randint(0, 2))],
        "body": data.phrase(r) + ending,
        "reactions": {"+1": r.randrange(20), "-1": 0},
        "milestone": None,
    }


def order(r: Random) -> Record:
    return {
        "orderId": r.getrandbits(r.choice([20, 20, 62])),
        "currency": r.choice(["USD", "EUR", "€", "£"]),
        "items": [
            {"sku": f"A-{r.randrange(999)}", "qty": r.randint(1, 5), "price": data.size(r, 5) / 100}
            for _ in range(r.randint(1, 3))
        ],
        "discount": r.choice([0, 0.0, -5, 0.15]),
        "meta": {},
    }


def pod(r: Random) -> Record:
    name = r.choice(data.NOUNS)
    container = {
        "image": f"{name}:{data.version(r)}",
        "ports": [{"containerPort": r.choice([80, 443, 8080])}],
        "env": [{"name": k.upper(), "value": data.setting(r, k)} for k in r.sample(data.KEYS, 2)],
    }
    return {
        "kind": "Pod",
        "metadata": {
            "name": f"{name}-{r.getrandbits(24):06x}",
            "labels": {"app.kubernetes.io/name": name},
        },
        "spec": {"containers": [container]},
        "status": {"phase": r.choice(["Running", "Pending"]), "podIP": data.address(r)},
    }


def event(r: Random) -> Record:
    return {
        "@timestamp": f"{data.date(r)}T{data.clock(r)}Z",
        "level": r.choice(data.LEVELS).lower(),
        "msg": data.phrase(r),
        "duration": r.random() * 10 ** r.randint(-4, 2),
        "headers": {"Content-Type": "application/json", "Host": "example.com"},
    }


def place(r: Random) -> Record:
    point = [round(r.uniform(-180, 180), 6), round(r.uniform(-90, 90), 6)]
    return {
        "type": "Feature",
        "geometry": {"type": "Point", "coordinates": point},
        "properties": {
            "Place Name": r.choice([*data.CITIES, "東京", "Москва"]),
            "visits": {str(year): data.size(r, 6) for year in range(2022, r.randint(2023, 2026))},
        },
    }


def package(r: Random) -> Record:
    return {
        "name": r.choice(data.NOUNS),
        "version": data.version(r),
        "private": True,
        "scripts": {"test": "jest", "build:prod": "tsc && node build.js > out.log"},
        "dependencies": {
            r.choice(["", "@types/", "node-"]) + name: r.choice("^~") + data.version(r)
            for name in r.sample(data.NOUNS, r.randint(1, 8))
        },
    }


RECORDS: list[Callable[[Random], Record]] = [user, issue, order, pod, event, place, package]


def document(r: Random, records: list[Record]) -> object:
    page = {"page": 1, "total": len(records), "next": r.choice([None, data.url(r)])}
    shapes: list[object] = [
        records[0],
        records,
        {r.choice(["data", "items", "results"]): records, **page},
        {"status": "ok", "data": {str(100 + i): one for i, one in enumerate(records)}},
    ]
    return r.choices(shapes, [30, 30, 33, 7])[0]


def flatten(value: object, path: Path) -> Iterator[tuple[Path, object]]:
    if isinstance(value, dict):
        yield path, {}
        for key in sorted(value):
            yield from flatten(value[key], [*path, key])
    elif isinstance(value, list):
        yield path, []
        for index, item in enumerate(value):
            yield from flatten(item, [*path, index])
    else:
        yield path, value


def assignment(path: Path, value: object) -> str:
    steps = [
        f".{step}"
        if isinstance(step, str) and step.isidentifier() and step not in RESERVED
        else f"[{json.dumps(step)}]"
        for step in path
    ]
    return f"json{''.join(steps)} = {json.dumps(value, ensure_ascii=False)};"


def statements(r: Random, value: object, as_json: bool) -> str:
    """What gron prints for a value, perhaps after a trip through grep."""
    pairs = list(flatten(value, []))
    lines = [
        json.dumps(pair, ensure_ascii=False, separators=(",", ":"))
        if as_json
        else assignment(*pair)
        for pair in pairs
    ]
    keys = [step for path, _ in pairs for step in path[-1:] if isinstance(step, str)]
    wanted = r.choices(keys, k=r.choice([1, 1, 2]))
    way = r.random()
    if way < 0.5:
        lines = [line for line in lines if any(key in line for key in wanted)]
    elif way < 0.65:
        lines = [line for line in lines if wanted[0] not in line]
    return data.text(lines)


def spoil(r: Random, content: str) -> str:
    return r.choice(
        [
            data.damage(r, content),
            data.damage(r, content),
            content.replace('"', "'"),
            re.sub(r"(\s*\})", r",\1", content, count=1),
            content.replace(",", "", 1).replace(";", "", 1),
            f"// {data.phrase(r)}\n{content}",
            "<html><body><h1>502 Bad Gateway</h1></body></html>\n",
        ]
    )


def case(r: Random, mistake: bool) -> Case:
    def flag(short: str, long: str) -> str:
        return short if r.random() < 0.6 else long

    record = r.choice(RECORDS)
    records = [record(r) for _ in range(max(1, data.length(r) // 4))]
    mode = r.choices(["gron", "stream", "ungron", "values"], [55, 12, 26, 7])[0]
    as_json = mode != "values" and r.random() < 0.1
    args = [flag("-j", "--json")] if as_json else []
    escape = r.random() < 0.25
    separators = r.choice([(",", ":"), None])
    if mode == "gron":
        name = r.choice(["data.json", "response.json", f"out/{record.__name__}.json"])
        indent: int | str | None = r.choice([None, None, 2, 2, 4, "\t"])
        content = json.dumps(
            document(r, records),
            indent=indent,
            ensure_ascii=escape,
            separators=None if indent else separators,
        ) + r.choice(["\n", "\n", ""])
    elif mode == "stream":
        name = "events.jsonl"
        args.append(flag("-s", "--stream"))
        lines = [json.dumps(one, ensure_ascii=escape, separators=separators) for one in records]
        content = data.text(lines)
    else:
        name = "data.gron"
        args.append(flag("-u", "--ungron") if mode == "ungron" else flag("-v", "--values"))
        content = statements(r, document(r, records), as_json)
    if mode != "values" and r.random() < 0.16:
        args.append(r.choice([flag("-m", "--monochrome"), flag("-c", "--colorize")]))
    r.shuffle(args)

    if mistake and r.random() < 0.15:
        return Case(args=[*args, name], stdin="", files={})
    if mistake:
        content = spoil(r, content)
    if r.random() < (0.5 if mode in ("gron", "stream") else 0.15):
        return Case(args=[*args, name], stdin="", files={name: content})
    return Case(args=args + ["-"] * (r.random() < 0.04), stdin=content, files={})
