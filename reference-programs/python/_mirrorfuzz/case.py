"""Looks at the case's arguments, variables and streams no sooner than the submission needs them."""

from __future__ import annotations

import io
import os
import sys

from _mirrorfuzz_host import arguments, variables

from .lacking import is_library

_launch: dict[bytes, bytes] = dict(os.environb)
_first_arguments = list(sys.argv)
_maxsize = sys.maxsize


def name_program(path: str) -> None:
    """Sets what `sys.argv[0]` will be."""
    _first_arguments[0] = path


def defer() -> None:
    """Replaces `sys.argv` and the contents of `os.environ` with what fetches them on first use."""
    del sys.argv, sys.maxsize
    vars(sys)["__getattr__"] = _from_sys
    for mapping in (os.environ, os.environb):
        del vars(mapping)["_data"]
    type(os.environ)._data = _Variables()  # type: ignore[attr-defined]


def open_streams(encoding: str, errors: str, is_buffered: int) -> list[object]:
    """Opens the standard streams as the interpreter would have, and gives all their layers."""
    layers: list[object] = []
    for number, name in enumerate(("stdin", "stdout", "stderr")):
        buffering = -1 if is_buffered or number == 0 else 0
        buffer = open(number, "wb" if number else "rb", buffering, closefd=False)
        raw = getattr(buffer, "raw", buffer)
        raw.name = f"<{name}>"  # type: ignore[misc]
        stream = io.TextIOWrapper(
            buffer,
            encoding,
            "backslashreplace" if name == "stderr" else errors,
            newline="\n",
            line_buffering=bool(is_buffered) and (name == "stderr" or raw.isatty()),
            write_through=not is_buffered,
        )
        stream.mode = "w" if number else "r"  # type: ignore[misc]
        vars(sys)[name] = vars(sys)[f"__{name}__"] = stream
        layers += [stream, buffer, raw]
    return layers


def _from_sys(name: str) -> object:
    if name == "maxsize":
        # The library needs the true one. A submission means the largest number that it will meet.
        return _maxsize if is_library(sys._getframe(1)) else 2**63 - 1
    if name != "argv":
        raise AttributeError(f"module 'sys' has no attribute '{name}'")
    sys.argv = _first_arguments + [os.fsdecode(argument) for argument in arguments()[1:]]
    return sys.argv


class _Variables:
    def __get__(self, mapping: object, owner: type) -> dict[bytes, bytes]:
        data = dict(entry.split(b"=", 1) for entry in variables())
        for name in (b"PYTHONHOME", b"PYTHONHASHSEED", b"PYTHONDONTWRITEBYTECODE"):
            _launch.pop(name, None)
        data.update(_launch)
        vars(os.environ)["_data"] = vars(os.environb)["_data"] = data
        return data
