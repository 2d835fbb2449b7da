"""A file or a folder as bytes that depend on its contents alone, and so have a digest."""

import hashlib
import io
import os
import tarfile
from collections.abc import Callable, Iterator
from pathlib import Path


def digest(parcel: bytes) -> str:
    return hashlib.sha256(parcel).hexdigest()


def pack(path: Path, skips: Callable[[str], bool] = lambda name: False) -> bytes:
    """A tar file that holds `path` under its own name. Links inside it stay links.

    `skips` leaves out entries of the top folder, by name.
    """
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w", format=tarfile.GNU_FORMAT) as tar:
        for name, real in _walk(path.name, path.resolve(strict=True), skips):
            member = tarfile.TarInfo(name)
            if real.is_symlink():
                member.type, member.linkname = tarfile.SYMTYPE, os.readlink(real)
                tar.addfile(member)
            elif real.is_dir():
                member.type, member.mode = tarfile.DIRTYPE, 0o755
                tar.addfile(member)
            elif real.is_file():
                status = real.stat()
                member.size = status.st_size
                member.mode = 0o755 if status.st_mode & 0o111 else 0o644
                with real.open("rb") as file:
                    tar.addfile(member, file)
    return buffer.getvalue()


def unpack(parcel: bytes, folder: Path) -> None:
    with tarfile.open(fileobj=io.BytesIO(parcel)) as tar:
        tar.extractall(folder, filter="tar")


def _walk(name: str, path: Path, skips: Callable[[str], bool]) -> Iterator[tuple[str, Path]]:
    yield name, path
    if path.is_dir() and not path.is_symlink():
        for child in sorted(path.iterdir()):
            if child.name != ".git" and not skips(child.name):
                yield from _walk(f"{name}/{child.name}", child, lambda name: False)
