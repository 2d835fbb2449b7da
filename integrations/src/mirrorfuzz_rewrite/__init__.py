"""The id `mirrorfuzz-rewrite`. verifiers finds a plugin only as a top-level module."""

from mirrorfuzz.verifiers import RewriteEnv, RewriteHarness, RewriteTaskset

__all__ = ["RewriteEnv", "RewriteHarness", "RewriteTaskset"]
