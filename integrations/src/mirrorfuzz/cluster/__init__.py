"""Spreads mint, score, audit and fuzz jobs over a Ray cluster."""

from .driver import Outcome, run
from .plan import read_plan

__all__ = ["Outcome", "read_plan", "run"]
