"""Gives each input a digest, and puts it into Ray's object store while some job needs it."""

import functools
import weakref
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ray

from ..executable import MirrorfuzzError
from . import parcel
from .job import File
from .node import Shipped


@dataclass
class Offer:
    """A parcel in the object store. Ray frees it when the last job that holds this has ended."""

    reference: Any


class Shipping:
    def __init__(self) -> None:
        self._digests: dict[Path, str] = {}
        self._packers: dict[str, tuple[Path, Callable[[], bytes]]] = {}
        self._offers: weakref.WeakValueDictionary[str, Offer] = weakref.WeakValueDictionary()

    def file(self, file: File) -> Shipped:
        inside = str(Path(file.path.name, file.inside))
        return Shipped(self._digest(file.path, lambda name: False), inside, file.prefix)

    def entry(self, folder: Path) -> Shipped:
        # The executable lays out a built-in entry's seeds on first use, so they are no input.
        return Shipped(self._digest(folder, lambda name: name.startswith("seeds-")), folder.name)

    def offer(self, digest: str) -> Offer:
        offer = self._offers.get(digest)
        if offer is None:
            path, pack = self._packers[digest]
            contents = pack()
            if parcel.digest(contents) != digest:
                raise MirrorfuzzError(f"{path} changed during the run")
            offer = self._offers[digest] = Offer(ray.put(contents))
        return offer

    def _digest(self, path: Path, skips: Callable[[str], bool]) -> str:
        if path not in self._digests:
            pack = functools.partial(parcel.pack, path, skips)
            self._digests[path] = digest = parcel.digest(pack())
            self._packers[digest] = path, pack
        return self._digests[path]
