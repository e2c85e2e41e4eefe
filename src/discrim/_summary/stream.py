"""Add chunks to a summary at a cost that follows their size.

A merge costs O(p²) and some tens of NumPy calls, however few rows it adds. So chunks wait, small
ones as copies and larger ones as their moments, and are merged many at a time.
"""

from __future__ import annotations

import numpy as np

from discrim._data.rows import LabelledRows, join_rows, require_one_kind
from discrim._kernels.data.sparse import copy_rows
from discrim._kernels.lda.scatter import row_squares
from discrim._lazy import lazy
from discrim._summary.moments import SAFE_MAGNITUDE, Moments
from discrim._summary.summary import ClassSummary, combine, observe

MOST_WAITING = 64  # Chunks of each of the two kinds.
WAITING_ENTRIES = 2**20  # Bounds the scatters that wait.
WAITING_ROWS = 2048  # Bounds the copies that wait.


class Backlog(ClassSummary):
    """A summary that is merged when it is first read. Its chunks have passed every check."""

    def __init__(
        self, measured: tuple[ClassSummary, ...], copied: tuple[LabelledRows, ...]
    ) -> None:
        self.measured, self.copied = measured, copied

    @lazy
    def settled(self) -> ClassSummary:
        summaries = list(self.measured)
        if self.copied:
            per_class = bool(summaries[0].parts)
            summaries.append(observe(join_rows(self.copied), per_class, lean=True).retained)
        return combine(summaries)

    @property
    def moments(self) -> Moments:  # type: ignore[override]
        return self.settled.moments

    @property
    def chunks(self) -> tuple[LabelledRows, ...]:  # type: ignore[override]
        return self.settled.chunks

    @property
    def parts(self) -> tuple[ClassSummary, ...]:  # type: ignore[override]
        return self.settled.parts


def _waiting(summary: ClassSummary) -> tuple[tuple[ClassSummary, ...], tuple[LabelledRows, ...]]:
    if not isinstance(summary, Backlog):
        return (summary,), ()
    if "settled" in vars(summary):
        return (summary.settled,), ()
    return summary.measured, summary.copied


def head(summary: ClassSummary) -> Moments:
    """The moments of the first chunks, which tell the columns without forcing a merge."""
    return _waiting(summary)[0][0].moments


def append(summary: ClassSummary | None, rows: LabelledRows, per_class: bool) -> ClassSummary:
    """Return a summary with these rows too. It does not refer to the user's memory."""
    if summary is None:
        return observe(rows, per_class, lean=True).retained
    measured, copied = _waiting(summary)
    first = measured[0]
    require_one_kind([first.moments.classes, rows.classes])
    if _is_small(rows, per_class) and _is_tame(rows):
        copied += (rows.own(),)
    else:
        chunk = observe(rows, per_class, lean=True)
        # Once any rows are gone, there is no reason to see whether these could be kept.
        measured += (chunk.retained if per_class or first.chunks else ClassSummary(chunk.full),)

    backlog = Backlog(measured, copied)
    if (
        len(copied) >= MOST_WAITING
        or (copied and len(copied) * len(copied[-1].codes) >= WAITING_ROWS)
        or len(measured) >= MOST_WAITING
        or (len(measured) - 1) * _entries(measured[-1]) >= WAITING_ENTRIES
        or rows.names != first.moments.names  # Later chunks must be matched to new names.
    ):
        return backlog.settled
    return backlog


def _entries(summary: ClassSummary) -> int:
    classes, p = summary.moments.anchors.shape
    return int(p * (classes + p * max(len(summary.parts), 1)))


def _is_small(rows: LabelledRows, per_class: bool) -> bool:
    """Whether the rows are quicker to copy than to measure and merge by themselves."""
    n, p = rows.X.shape
    scatters = len(rows.classes) if per_class else 1
    return n <= min(max(2048 * scatters**2 // p, p * scatters // 2, 16), WAITING_ROWS // 8)


def _is_tame(rows: LabelledRows) -> bool:
    """Whether the entries are finite and of a size that cannot fail when they are measured."""
    if rows.X.is_sparse:
        return bool(np.abs(copy_rows(rows.X)[0]).max(initial=0.0) < SAFE_MAGNITUDE)
    return bool(row_squares(rows.X).max() < SAFE_MAGNITUDE**2)
