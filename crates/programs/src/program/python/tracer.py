#!/usr/bin/env python3
"""Runs a Python program, and leaves a list of the instructions of its own files that it reached."""

from __future__ import annotations

import json
import os
import runpy
import sys
from types import CodeType, FrameType
from typing import Any

# Tracing is slow, and a long run seldom reaches anything new.
MOST_EVENTS = 3_000_000

start = json.loads(os.environ.pop("MIRRORFUZZ_TRACE"))
report = os.path.abspath(".mirrorfuzz-trace")
reached: dict[CodeType, set[int]] = {}
events = 0


def enter(frame: FrameType, _event: str, _argument: object) -> Any:
    if events > MOST_EVENTS or not frame.f_code.co_filename.startswith(start["folder"]):
        return None
    offsets = reached.setdefault(frame.f_code, set())

    def step(frame: FrameType, _event: str, _argument: object) -> Any:
        global events
        events += 1
        offsets.add(frame.f_lasti)
        frame.f_trace_opcodes = events <= MOST_EVENTS
        return step

    # Python 3.12 heeds the wish for instructions only of a frame that has its function already.
    frame.f_trace = step
    frame.f_trace_lines, frame.f_trace_opcodes = False, True
    return step


def spots() -> list[tuple[str, int, str]]:
    found = []
    for code, offsets in reached.items():
        file = os.path.relpath(code.co_filename, start["folder"])
        for first, end, line in code.co_lines():
            for offset in offsets.intersection(range(first, end)) if line else ():
                found.append((file, line or 0, f"{code.co_name} {code.co_firstlineno} {offset}"))
    return found


os.environ.update(start["env"])
search = start["env"].get("PYTHONPATH", "").split(":")
sys.path[:1] = [os.path.dirname(start["script"]), *filter(None, search)]
sys.argv[1 : 1 + start["skip"]] = start["args"]
sys.settrace(enter)
try:
    runpy.run_path(start["script"], run_name="__main__")
finally:
    sys.settrace(None)
    with open(report, "w", encoding="utf-8") as out:
        json.dump(spots(), out)
