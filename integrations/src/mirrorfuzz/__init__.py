"""Runs the mirrorfuzz executable from other harnesses: see `inspect` and `cluster`."""

from .executable import MirrorfuzzError

__all__ = ["MirrorfuzzError"]
