"""Tests that mirrorfuzz exported. They run ./executable, or the program that EXECUTABLE names."""

from __future__ import annotations

import json
import os
import signal
from pathlib import Path
from typing import Any

import pytest
from running import Outcome, Runner, to_attributes, to_bytes, to_tree

HERE = Path(__file__).resolve().parent
SUITE = json.loads((HERE / "suite.json").read_bytes())
COMPARE = SUITE["compare"]
TESTS = [json.loads(line) for line in (HERE / "cases.jsonl").read_bytes().splitlines()]


@pytest.fixture(scope="session")
def runner(tmp_path_factory: pytest.TempPathFactory) -> Runner:
    """What runs the program under test."""
    executable = Path(os.environ.get("EXECUTABLE") or HERE.parents[1] / "executable")
    if not (executable.is_file() and os.access(executable, os.X_OK)):
        pytest.fail(f"{executable} is no executable file; set EXECUTABLE", pytrace=False)
    return Runner(executable, SUITE, tmp_path_factory.mktemp("links").resolve())


def same_stream(expected: bytes, actual: bytes) -> bool:
    """Whether two streams agree under the suite's allowances."""
    if "lossy" in COMPARE:
        expected, actual = (it.decode(errors="replace").encode() for it in (expected, actual))
    one_more = "final-newline" in COMPARE and (
        expected == actual + b"\n" or actual == expected + b"\n"
    )
    return expected == actual or one_more


def same_end(expected: int, actual: int | None) -> bool:
    """A crash or a limit that was not expected counts, whatever is compared."""
    if actual is None:
        return False
    if "exit" not in COMPARE and all(it >= 0 or it == -signal.SIGPIPE for it in (expected, actual)):
        return "success" not in COMPARE or (expected == 0) == (actual == 0)
    return expected == actual or ("signal-codes" in COMPARE and expected % 256 == actual % 256)


def differences(expect: dict[str, Any], actual: Outcome) -> dict[str, tuple[Any, Any]]:
    """Each part that counts and differs, as it was expected and as it is."""
    found: dict[str, tuple[Any, Any]] = {}
    if not same_end(expect["code"], actual.code):
        found["exit"] = expect["code"], "stopped at a limit" if actual.code is None else actual.code
    for name, stream in (("stdout", actual.stdout), ("stderr", actual.stderr)):
        if name in COMPARE and not same_stream(to_bytes(expect[name]), stream):
            found[name] = to_bytes(expect[name]), stream
    if "files" in COMPARE:
        if to_tree(expect["changes"]) != actual.changes:
            found["files"] = to_tree(expect["changes"]), actual.changes
        elif expect["attributes"] and to_attributes(expect["attributes"]) != actual.attributes:
            found["modes and hard links"] = to_attributes(expect["attributes"]), actual.attributes
    return found


@pytest.mark.parametrize("test", TESTS, ids=[test["name"] for test in TESTS])
def test_case(test: dict[str, Any], runner: Runner, tmp_path: Path) -> None:
    """Runs the steps of one test in one folder."""
    folder = tmp_path.resolve() / "work"
    folder.mkdir()
    folder.chmod(0o755)
    for step in test["steps"]:
        found = differences(step["expect"], runner.run(step, bytes(folder)))
        if found and not (test["tier"] == "wording" and list(found) == ["stderr"]):
            lines = [f"{SUITE['name']} {[to_bytes(arg) for arg in step['args']]!r:.2000}"]
            for part, (expected, actual) in found.items():
                lines += [
                    f"{part}:",
                    f"  expected {expected!r:.2000}",
                    f"  actual   {actual!r:.2000}",
                ]
            pytest.fail("\n".join(lines), pytrace=False)
