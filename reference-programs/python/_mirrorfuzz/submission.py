"""The steps in which a submission runs, and how it ends.

Whatever is imported here is found before a submission's own module of that name, so it is only
what the interpreter has built in or loads anyway.
"""

from __future__ import annotations

import _ast
import atexit
import io
import os
import sys

from . import ahead, case, lacking

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from types import CodeType
    from typing import Any

#: The objects behind the standard streams, which `flush` sees to.
STREAMS: list[object] = []

#: The flags of all `from __future__` imports.
FUTURE_FLAGS = 0x1FE0000


def steps(
    script: str | None, module: str | None, command: str | None, streams: tuple[str, str, int]
) -> Iterator[CodeType | None]:
    """Gives code to run in `__main__`, or `None` after a step of its own."""
    lacking.stand_in()
    case.defer()
    yield None
    main = vars(sys.modules["__main__"])
    source: str | bytes
    if command is not None:
        source, path = command, "<string>"
    elif script is not None and ahead.is_source(script):
        source, path = ahead.read(script), script
        if not sys.flags.safe_path:
            sys.path.insert(0, os.path.dirname(script))
        loader = ahead.SourceFileLoader("__main__", script)
        main.update(__file__=script, __cached__=None, __loader__=loader)
    else:
        # The packages on the way to a module run as it is found.
        STREAMS.extend(case.open_streams(*streams))
        source, path = find_main(script, module, main)
    statements = list(split(source, path))
    yield None
    yield from ahead.prepare(source)
    STREAMS.extend(() if STREAMS else case.open_streams(*streams))
    yield from statements


def find_main(folder: str | None, module: str | None, main: dict[str, Any]) -> tuple[bytes, str]:
    """The source and path of what `python -m MODULE`, or `python FOLDER` for a zip too, would run."""
    import runpy

    if folder is not None:
        sys.path.insert(0, folder)
        _, spec, _ = runpy._get_main_module_details()  # type: ignore[attr-defined]
    else:
        _, spec, _ = runpy._get_module_details(module)  # type: ignore[attr-defined]
        case.name_program(spec.origin)
    main.update(__file__=spec.origin, __cached__=spec.cached, __loader__=spec.loader)
    main.update(__package__=spec.parent, __spec__=spec)
    if not spec.origin.endswith(".py"):
        lacking.leave("starts from bytecode")
    return spec.loader.get_data(spec.origin), spec.origin


def split(source: str | bytes, path: str) -> Iterator[CodeType]:
    """Compiles each top-level statement by itself, with the definitions that follow it."""
    tree: Any = compile(source, path, "exec", _ast.PyCF_ONLY_AST, dont_inherit=True)
    groups: list[list[Any]] = []
    for statement in tree.body:
        # Alone, a string would be taken for the docstring.
        is_constant = isinstance(statement, _ast.Expr) and isinstance(
            statement.value, _ast.Constant
        )
        if not groups or not (is_constant or isinstance(statement, _ast.FunctionDef)):
            groups.append([])
        groups[-1].append(statement)
    flags = 0
    for group in groups:
        code = compile(_ast.Module(group, []), path, "exec", flags, dont_inherit=True)
        flags |= code.co_flags & FUTURE_FLAGS
        yield code


def conclude(error: BaseException | None) -> int:
    """Does what the interpreter does after a program's last statement, and gives the exit code."""
    status = 0
    if not STREAMS:
        # The source did not compile, which another version of Python may do.
        lacking.leave(repr(error))
    if isinstance(error, SystemExit):
        if isinstance(error.code, int):
            status = error.code & 255 if -(2**63) <= error.code < 2**63 else 255
        elif error.code is not None:
            print(error.code, file=sys.stderr)
            status = 1
    elif error is not None:
        if lacking.may_explain(error):
            lacking.leave(repr(error))
        trace = error.__traceback__
        while trace is not None and trace.tb_frame.f_globals is globals():
            trace = trace.tb_next
        flush()
        sys.excepthook(type(error), error.with_traceback(trace), trace)
        status = 1
    atexit._run_exitfuncs()
    return status


def is_inert(thing: Any) -> bool:
    """Whether nobody could tell if the finalizer of this object were never run."""
    if isinstance(thing, io.IOBase) and type(thing).__module__ == "_io":
        is_standard = any(thing is layer for layer in STREAMS)
        return is_standard or thing.closed or isinstance(thing, io.BytesIO | io.StringIO)
    frame: Any = getattr(thing, "gi_frame", False)
    return frame is None or (
        frame is not False and frame.f_globals.get("__package__") == __package__
    )


def flush() -> bool:
    """Writes out the standard streams, and says whether that went well."""
    try:
        for stream in (sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__):
            if stream is not None and not getattr(stream, "closed", False):
                stream.flush()
    except Exception:
        return False
    return True
