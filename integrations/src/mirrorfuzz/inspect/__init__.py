"""An Inspect task in which an agent rewrites a program that it can ask but not read."""

from ..session import Target
from .sandbox import SANDBOX
from .scorer import suite_scorer
from .session import close_session, open_session
from .task import rewrite
from .tools import reference_tools

__all__ = [
    "SANDBOX",
    "Target",
    "close_session",
    "open_session",
    "reference_tools",
    "rewrite",
    "suite_scorer",
]
