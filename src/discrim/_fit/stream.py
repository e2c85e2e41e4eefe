"""Add chunks to a sample at a cost that follows their size.

A merge costs O(p²) and some tens of NumPy calls, however few rows it adds. So chunks wait, small
ones as copies and larger ones as their moments, and are merged many at a time.
"""

from __future__ import annotations

import numpy as np

from discrim._fit.moments import SAFE_MAGNITUDE, Moments
from discrim._fit.rows import Rows, join_rows, require_one_kind
from discrim._fit.sample import Sample, combine, observe
from discrim._kernels.scatter import row_squares
from discrim._kernels.sparse import copy_rows
from discrim._lazy import lazy

MOST_WAITING = 64  # Chunks of each of the two kinds.
WAITING_ENTRIES = 2**20  # Bounds the scatters that wait.
WAITING_ROWS = 2048  # Bounds the copies that wait.


class Backlog(Sample):
    """A sample that is merged when it is first read. Its chunks have passed every check."""

    def __init__(self, measured: tuple[Sample, ...], copied: tuple[Rows, ...]) -> None:
        self.measured, self.copied = measured, copied

    @lazy
    def settled(self) -> Sample:
        samples = list(self.measured)
        if self.copied:
            per_class = bool(samples[0].parts)
            samples.append(observe(join_rows(self.copied), per_class, lean=True).retained)
        return combine(samples)

    @property
    def moments(self) -> Moments:  # type: ignore[override]
        return self.settled.moments

    @property
    def chunks(self) -> tuple[Rows, ...]:  # type: ignore[override]
        return self.settled.chunks

    @property
    def parts(self) -> tuple[Sample, ...]:  # type: ignore[override]
        return self.settled.parts


def _waiting(sample: Sample) -> tuple[tuple[Sample, ...], tuple[Rows, ...]]:
    if not isinstance(sample, Backlog):
        return (sample,), ()
    if "settled" in vars(sample):
        return (sample.settled,), ()
    return sample.measured, sample.copied


def head(sample: Sample) -> Moments:
    """The moments of the first chunks, which tell the columns without forcing a merge."""
    return _waiting(sample)[0][0].moments


def append(sample: Sample | None, rows: Rows, per_class: bool) -> Sample:
    """Return a sample with these rows too. It does not refer to the user's memory."""
    if sample is None:
        return observe(rows, per_class, lean=True).retained
    measured, copied = _waiting(sample)
    first = measured[0]
    require_one_kind([first.moments.classes, rows.classes])
    if _is_small(rows, per_class) and _is_tame(rows):
        copied += (rows.own(),)
    else:
        chunk = observe(rows, per_class, lean=True)
        # Once any rows are gone, there is no reason to see whether these could be kept.
        measured += (chunk.retained if per_class or first.chunks else Sample(chunk.full),)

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


def _entries(sample: Sample) -> int:
    classes, p = sample.moments.anchors.shape
    return int(p * (classes + p * max(len(sample.parts), 1)))


def _is_small(rows: Rows, per_class: bool) -> bool:
    """Whether the rows are quicker to copy than to measure and merge by themselves."""
    n, p = rows.table.shape
    scatters = len(rows.classes) if per_class else 1
    return n <= min(max(2048 * scatters**2 // p, p * scatters // 2, 16), WAITING_ROWS // 8)


def _is_tame(rows: Rows) -> bool:
    """Whether the entries are finite and of a size that cannot fail when they are measured."""
    if rows.table.is_sparse:
        return bool(np.abs(copy_rows(rows.table)[0]).max(initial=0.0) < SAFE_MAGNITUDE)
    return bool(row_squares(rows.table).max() < SAFE_MAGNITUDE**2)
