"""The folder of results. Each output has a receipt, which says what it was made from."""

import contextlib
import fcntl
import json
import shutil
from collections.abc import Iterator
from pathlib import Path

from ..executable import MirrorfuzzError
from . import parcel
from .node import OUTPUT


class Results:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @staticmethod
    @contextlib.contextmanager
    def open(folder: Path) -> Iterator["Results"]:
        """The folder, for one driver at a time."""
        try:
            (folder / "receipts").mkdir(parents=True, exist_ok=True)
            lock = (folder / "receipts/lock").open("a")
        except OSError as error:
            raise MirrorfuzzError(f"cannot write to {folder}: {error.strerror}") from error
        with lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise MirrorfuzzError(f"another driver is at work on {folder}") from None
            yield Results(folder.absolute())

    def path(self, name: str) -> Path:
        return self.folder / name

    def made_from(self, name: str) -> str | None:
        """The digest of the command and the inputs that gave an output, if its receipt is sound."""
        try:
            return str(json.loads(self._receipt(name).read_bytes())["inputs"])
        except (OSError, ValueError, KeyError, TypeError):
            return None

    def store(self, name: str, inputs: str, output: bytes) -> None:
        """The output comes last and in one step, so it never stands beside another's receipt."""
        staged, path, receipt = self.folder / ".partial", self.path(name), self._receipt(name)
        shutil.rmtree(staged, ignore_errors=True)
        parcel.unpack(output, staged)
        (staged / "receipt").write_text(json.dumps({"format": 1, "inputs": inputs}) + "\n")
        for parent in (path.parent, receipt.parent):
            parent.mkdir(parents=True, exist_ok=True)
        if path.exists():
            path.rename(staged / "old")
        (staged / "receipt").replace(receipt)
        (staged / OUTPUT).rename(path)
        shutil.rmtree(staged)

    def _receipt(self, name: str) -> Path:
        return self.folder / "receipts" / f"{name}.receipt"
