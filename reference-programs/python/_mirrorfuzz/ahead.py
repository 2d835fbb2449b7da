"""Compiles a submission's modules, and imports the library's, before any run needs them."""

from __future__ import annotations

import os
import sys
from _frozen_importlib_external import SourceFileLoader

from . import lacking

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from types import CodeType

__all__ = ["SourceFileLoader", "is_source", "prepare", "read"]

SUBMISSION = "/mirrorfuzz/submission"

#: What the library imports only on use, by a word that such a use has.
LATE_IMPORTS = {
    "argparse": ("locale", "shutil", "textwrap"),
    "strptime": ("_strptime",),
    "ascii": ("encodings.ascii",),
    "latin": ("encodings.latin_1",),
    "utf-16": ("encodings.utf_16", "encodings.utf_16_be", "encodings.utf_16_le"),
    "utf-8-sig": ("encodings.utf_8_sig",),
}

#: Importing these does something, and a stand-in would take any guess for a module of its own.
NEVER_EARLY = {"__hello__", "__phello__", "antigravity", "this", *lacking.MODULES}

_compiled: dict[str, CodeType] = {}
_get_code = SourceFileLoader.get_code


def read(path: str) -> bytes:
    """A file's contents."""
    with open(path, "rb") as file:
        return file.read()


def is_source(path: str) -> bool:
    """Whether `python PATH` runs a script, and not a folder or a zip."""
    return not os.path.isdir(path) and b"PK\x05\x06" not in read(path)[-65557:]


def prepare(main: str | bytes) -> Iterator[None]:
    """Follows the imports from the main script, and pauses after each."""
    own = own_modules()
    SourceFileLoader.get_code = _get_compiled  # type: ignore[assignment, method-assign]
    sources, library = [os.fsdecode(main)], []
    unseen = dict(own)
    while sources:
        source = sources.pop()
        library += [
            name for word, names in LATE_IMPORTS.items() if word in source for name in names
        ]
        for name in imported_by(source):
            library.append(name)
            for path in (path for part in name.split(".") for path in unseen.pop(part, ())):
                sources.append(precompile(path))
    yield
    # One of the submission's own might be run in the place of a module that the library imports.
    shadows = [name for name in own if name in sys.stdlib_module_names]
    if any(os.path.dirname(path) in sys.path for name in shadows for path in own[name]):
        return
    for name in dict.fromkeys(library):
        top = name.partition(".")[0]
        if top in sys.stdlib_module_names and top not in own and top not in NEVER_EARLY:
            import_early(name)
            yield


def own_modules() -> dict[str, list[str]]:
    """The submission's files and packages, by the last part of their names."""
    found: dict[str, list[str]] = {}
    for folder, _, files in os.walk(SUBMISSION):
        for file in (file for file in files if file.endswith(".py")):
            is_package = file == "__init__.py"
            name = os.path.basename(folder) if is_package else file.removesuffix(".py")
            found.setdefault(name, []).append(os.path.join(folder, file))
    return found


def imported_by(source: str) -> Iterator[str]:
    """The names in what look like import statements. A wrong guess only costs time."""
    for line in source.splitlines():
        words = line.replace(",", " ").replace(";", " ").split() if "import " in line else []
        if words[:1] == ["import"]:
            yield from words[1:]
        elif words[:1] == ["from"] and words[2:3] == ["import"]:
            yield words[1]
            yield from (f"{words[1]}.{word}" for word in words[3:])


def precompile(path: str) -> str:
    """Compiles a module for a later import, which will report any fault, and gives its source."""
    source = read(path)
    try:
        _compiled[path] = compile(source, path, "exec", dont_inherit=True)
    except (SyntaxError, ValueError):
        return ""
    return os.fsdecode(source)


def _get_compiled(loader: SourceFileLoader, name: str) -> CodeType | None:
    return _compiled.get(os.path.normpath(loader.path)) or _get_code(loader, name)


def import_early(name: str) -> None:
    """Imports a module of the library, if there is one of this name that needs nothing native."""
    lacking.is_early = True
    try:
        __import__(name)
    except (Exception, lacking.UsedEarlyError):
        return
    finally:
        lacking.is_early = False
