"""A training environment for verifiers, in which a model rewrites a program that it can only ask."""

from .env import RewriteEnv, RewriteEnvConfig
from .harness import RewriteHarness, RewriteHarnessConfig
from .task import RewriteData, RewriteTask, RewriteTaskConfig
from .taskset import RewriteTaskset, RewriteTasksetConfig

__all__ = [
    "RewriteData",
    "RewriteEnv",
    "RewriteEnvConfig",
    "RewriteHarness",
    "RewriteHarnessConfig",
    "RewriteTask",
    "RewriteTaskConfig",
    "RewriteTaskset",
    "RewriteTasksetConfig",
]
