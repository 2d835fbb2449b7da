"""An Inspect task in which an agent rewrites a program that it can ask but not read."""

from .scorer import suite_scorer
from .session import Target, close_session, open_session
from .task import rewrite
from .tools import reference_tools

__all__ = ["Target", "close_session", "open_session", "reference_tools", "rewrite", "suite_scorer"]
