"""Reduce labelled rows to counts, means and scatter, all at once or chunk by chunk."""

from discrim._summary.moments import Moments, measure, merge
from discrim._summary.stream import Stream
from discrim._summary.summary import ClassSummary, Needs, combine, summarise

__all__ = ["ClassSummary", "Moments", "Needs", "Stream", "combine", "measure", "merge", "summarise"]
