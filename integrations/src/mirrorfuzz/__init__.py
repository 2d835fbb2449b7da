"""Runs the mirrorfuzz executable from other harnesses: see `inspect`, `verifiers` and `cluster`."""

from .executable import MirrorfuzzError

__all__ = ["MirrorfuzzError"]
