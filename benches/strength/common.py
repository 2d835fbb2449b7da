"""What the strength scripts share: the binary, cases as JSON, and each program's own source."""

from __future__ import annotations

import argparse
import base64
import gzip
import json
import os
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Json = dict[str, Any]

ROOT = Path(__file__).resolve().parents[2]

# `check`'s general rules are narrowed only for code that is generated, bundled from another
# project, or a built-in self-test. Each pair is the patterns to include and to exclude.
OWN_SOURCE: dict[str, tuple[list[str], list[str]]] = {
    "jq": (["src/*.c"], ["lexer.c", "parser.c", "jv_dtoa*", "jq_test.c"]),
    "sed": (["sed/*.c"], []),
    "numfmt": (["src/numfmt.c"], []),
    "cal": (["misc-utils/cal.c"], []),
    "uuidparse": (["misc-utils/uuidparse.c"], []),
}


@dataclass(frozen=True)
class Bench:
    """The binary under measure, and the folder in which builds and results are kept."""

    binary: str
    work: Path

    @staticmethod
    def add_flags(parser: argparse.ArgumentParser) -> None:
        binary = os.environ.get("MIRRORFUZZ", str(ROOT / "target/release/mirrorfuzz"))
        work = os.environ.get("MIRRORFUZZ_STRENGTH", str(ROOT / "target/strength"))
        parser.add_argument("--mirrorfuzz", default=binary, help="the binary [$MIRRORFUZZ]")
        parser.add_argument(
            "--work", type=Path, default=work, help="builds and results [$MIRRORFUZZ_STRENGTH]"
        )

    @staticmethod
    def from_flags(flags: argparse.Namespace) -> Bench:
        flags.work.mkdir(parents=True, exist_ok=True)
        return Bench(flags.mirrorfuzz, flags.work.resolve())

    def run(self, *args: str | Path, codes: tuple[int, ...] = (0,)) -> str:
        """What a command prints. It is an error for it to exit with another code."""
        command = [self.binary, *map(str, args)]
        try:
            done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
        except FileNotFoundError:
            sys.exit(f"{self.binary} is missing; run `cargo build --release`")
        if done.returncode not in codes:
            raise subprocess.CalledProcessError(done.returncode, command)
        return done.stdout

    def json(self, *args: str | Path, codes: tuple[int, ...] = (0,)) -> Json:
        result: Json = json.loads(self.run(*args, "--json", "--quiet", codes=codes))
        return result

    def check(self, suite: Path, oracle: str, *args: str) -> Json:
        """The report of `check` over the program's own source."""
        include, exclude = OWN_SOURCE.get(oracle, ([], []))
        patterns = [f"--include={p}" for p in include] + [f"--exclude={p}" for p in exclude]
        return self.json("check", suite, "--oracle", oracle, *patterns, *args, codes=(0, 1))


def decode(value: str | Json) -> bytes:
    """Bytes as a suite writes them."""
    if isinstance(value, str):
        return value.encode()
    if "gzip" in value:
        return gzip.decompress(base64.b64decode(value["gzip"]))
    return base64.b64decode(value["base64"])


def has_circumstances(test: Json) -> bool:
    """Whether it needs a clock, kinds of stream, modes or hard links, which no bare run is given."""
    for step in test.get("steps", [test]):
        entries = [entry for _, entry in pairs(step.get("files", {})) if isinstance(entry, dict)]
        if any({"clock", "streams", "mode", "hard_link"} & it.keys() for it in [step, *entries]):
            return True
    return False


def encode(data: bytes) -> str | Json:
    try:
        return data.decode()
    except UnicodeDecodeError:
        return {"base64": base64.b64encode(data).decode()}


def pairs(value: Json | list[Any]) -> Iterator[tuple[bytes, Any]]:
    """The entries of a map, which a suite writes as a list if some key is not UTF-8."""
    for key, item in value.items() if isinstance(value, dict) else value:
        yield decode(key), item


def read_tests(suite: Path) -> list[Json]:
    files = [path for path in (suite / "visible.jsonl", suite / "hidden.jsonl") if path.exists()]
    lines = [line for path in files for line in path.read_bytes().split(b"\n")]
    return [json.loads(line) for line in lines if line.strip()]


def write_json(path: Path, value: Json) -> None:
    """Writes all of a file or none of it, so that an interrupted run can resume."""
    partial = path.with_suffix(".partial")
    partial.write_text(json.dumps(value, indent=1) + "\n")
    partial.replace(path)
