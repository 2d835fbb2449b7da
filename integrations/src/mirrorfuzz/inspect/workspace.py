"""Copies the agent's `work` folder out of Inspect's sandbox."""

import contextlib
from pathlib import Path

import anyio.to_thread
from inspect_ai.util import OutputLimitExceededError, sandbox

from ..workspace import ARCHIVE, PACK, UnusableWork, unpack

# What a sandbox raises once the agent has changed its files or its commands.
AGENTS_DOING = (FileNotFoundError, IsADirectoryError, PermissionError, UnicodeDecodeError)


async def fetch(folder: Path) -> None:
    """Makes `folder` a copy of the sandbox's `work`."""
    try:
        packed = await sandbox().exec(["sh", "-c", PACK], timeout=300)
        if not packed.success:
            raise UnusableWork(f"the folder `work` cannot be read: {packed.stderr.strip()}")
        archive = await sandbox().read_file(ARCHIVE, text=False)
    except (OutputLimitExceededError, TimeoutError) as error:
        raise UnusableWork(f"the folder `work` is too large: {error}") from error
    except AGENTS_DOING as error:
        raise UnusableWork(f"the folder `work` cannot be read: {error}") from error
    finally:
        with contextlib.suppress(*AGENTS_DOING):
            await sandbox().exec(["rm", "-f", ARCHIVE])
    await anyio.to_thread.run_sync(unpack, archive, folder)
