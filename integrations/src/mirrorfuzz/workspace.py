"""Packs the agent's `work` folder in its sandbox, and unpacks it here. Nothing in it is trusted."""

import contextlib
import errno
import io
import shutil
import tarfile
import zlib
from collections.abc import Awaitable, Callable
from pathlib import Path, PurePosixPath

ARCHIVE = ".mirrorfuzz-work.tar.gz"
MAX_BYTES = 1 << 30
MAX_FILES = 100_000
# Python copies and removes folders by recursion, which gives out at some hundreds.
MAX_DEPTH = 100

# What `compile.sh` makes again, such as Cargo's `target`, stays behind where tar can tell.
# GNU tar exits with 1 if a file changed meanwhile, and the archive is still whole.
PACK = f"""
[ -d work ] || {{ echo 'there is no such folder' >&2; exit 2; }}
pack() {{ tar -C work -czf {ARCHIVE} --exclude=.git "$@" .; }}
if [ -f work/compile.sh ] && tar --version 2>&1 | grep -q GNU; then
    pack --exclude-caches-all || [ $? = 1 ]
else
    pack
fi
"""

Fetch = Callable[[Path], Awaitable[None]]
"""Makes a folder a copy of the agent's `work`, or raises `UnusableWork`."""


class UnusableWork(Exception):
    """The agent has left its folder in a state that cannot be scored."""


def clear(folder: Path) -> None:
    shutil.rmtree(folder)
    folder.mkdir()


def unpack(archive: bytes, folder: Path) -> None:
    """Replaces what is in `folder`. Only files, folders and links arrive, and all inside it."""
    clear(folder)
    try:
        with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
            links = _write_files(tar, folder)
        # Links come last, when every parent is a real folder, so nothing is written through one.
        for path, target in links:
            with contextlib.suppress(FileExistsError, FileNotFoundError):
                path.symlink_to(target)
    except (tarfile.TarError, EOFError, zlib.error, KeyError, ValueError, RecursionError) as error:
        raise UnusableWork(f"the folder `work` arrived damaged: {error}") from error
    except (FileExistsError, IsADirectoryError, NotADirectoryError) as error:
        raise UnusableWork("the folder `work` has one name for a file and a folder") from error
    except OSError as error:
        # An error with no number is gzip's. Any other, such as a full disk, is this machine's.
        if error.errno not in (None, errno.ENAMETOOLONG):
            raise
        raise UnusableWork(
            f"the folder `work` cannot be copied: {error.strerror or error}"
        ) from error


def _write_files(tar: tarfile.TarFile, folder: Path) -> list[tuple[Path, str]]:
    """Returns the links that are still to be made."""
    links, size = [], 0
    for count, member in enumerate(tar):
        name = PurePosixPath(member.name)
        if name.is_absolute() or ".." in name.parts:
            raise UnusableWork(f"the folder `work` names a path outside itself: {member.name!r}")
        if count >= MAX_FILES:
            raise UnusableWork(f"the folder `work` holds over {MAX_FILES:,} files")
        if len(name.parts) > MAX_DEPTH:
            raise UnusableWork(f"the folder `work` nests over {MAX_DEPTH} deep")
        path = folder / name
        (path if member.isdir() else path.parent).mkdir(parents=True, exist_ok=True)
        if member.issym():
            links.append((path, member.linkname))
        elif (member.isfile() or member.islnk()) and (contents := tar.extractfile(member)):
            size += contents.seek(0, io.SEEK_END)
            if size > MAX_BYTES:
                raise UnusableWork(f"the folder `work` holds over {MAX_BYTES >> 20:,} MiB")
            contents.seek(0)
            with path.open("wb") as file:
                shutil.copyfileobj(contents, file)
            path.chmod(0o755 if member.mode & 0o100 else 0o644)
    return links
