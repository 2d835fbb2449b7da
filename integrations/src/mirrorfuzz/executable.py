"""Finds the mirrorfuzz executable, and names what its exit codes mean."""

import importlib.metadata
import os
import shutil
from pathlib import Path
from typing import Any

Json = dict[str, Any]

DIFFERENCES = 1
BAD_INPUT = 2
NO_VERDICT = 3


class MirrorfuzzError(Exception):
    """A failure whose message names the cause."""


def find(given: str | None = None) -> Path:
    """The executable that is given, else `MIRRORFUZZ`, else the wheel's own, else that on `PATH`."""
    name = given or os.environ.get("MIRRORFUZZ") or bundled() or "mirrorfuzz"
    found = shutil.which(name)
    if found is None:
        raise MirrorfuzzError(
            f"cannot find the executable {name}; install it with `cargo install`, "
            "or set MIRRORFUZZ to its path"
        )
    return Path(found).resolve()


def bundled() -> str | None:
    """The executable that was installed with this package, whose folder need not be on `PATH`."""
    try:
        files = importlib.metadata.files("mirrorfuzz") or []
    except importlib.metadata.PackageNotFoundError:
        return None
    paths = (str(file.locate()) for file in files if file.name == "mirrorfuzz")
    return next(filter(os.path.isfile, paths), None)


def complaint(stderr: bytes, code: int) -> str:
    """What a command that failed had to say."""
    text = stderr.decode(errors="replace").strip().removeprefix("error: ")
    return text[-2000:] or (f"killed by signal {-code}" if code < 0 else f"exit code {code}")
