"""All that a fit may read: the moments, and the rows for as long as they are at hand."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from discrim import _progress
from discrim._data.matrices import require_finite
from discrim._data.rows import LabelledRows, join_rows
from discrim._kernels.data.sparse import count_stored
from discrim._lazy import lazy
from discrim._memory import require_room
from discrim._summary.moments import Moments, as_one_class, measure, merge
from discrim._types import Floats
from discrim.errors import NonFiniteError

THIN_RATIO = 2  # Data is thin with fewer degrees of freedom than this for each column.
LARGE_P = 1024  # Above this, LSQR works from rows that are kept, and forms no p × p matrix.
FEW_COLUMNS = 10
MOST_COPIES = 5
MOST_CHUNKS = 64  # Kept rows are joined beyond this, so that a merge does not slow as they grow.


class Remote(Protocol):
    """Rows that are held elsewhere, in chunks, and can be visited but not fetched."""

    def total(self, function: Callable[[LabelledRows], Floats]) -> Floats:
        """Call a function, which must pickle, on every chunk and add up its small results."""


@dataclass(eq=False, repr=False)
class ClassSummary:
    """Without chunks, the whole scatter is in the moments or in the parts."""

    moments: Moments
    chunks: tuple[LabelledRows, ...] = ()  # Every row, or none. Equal rows may be one weighted row.
    parts: tuple[ClassSummary, ...] = ()  # One for each class, where class covariances are wanted.
    remote: Remote | None = None  # Holds these classes' rows, and perhaps others. Never retained.

    @property
    def has_rows(self) -> bool:
        """Whether sums over the rows can be had, here or elsewhere."""
        return bool(self.chunks) or self.remote is not None

    def with_remote(self, remote: Remote) -> ClassSummary:
        parts = tuple(part.with_remote(remote) for part in self.parts)
        return ClassSummary(self.moments, self.chunks, parts, remote)

    @lazy
    def rows(self) -> LabelledRows | None:
        return join_rows(self.chunks) if self.chunks else None

    @lazy
    def full(self) -> Moments:
        """The moments with the whole scatter."""
        if self.moments.is_full:
            return self.moments
        if self.parts:
            return merge([part.full for part in self.parts])
        assert self.rows is not None
        measured = measure(self.rows, full=True)
        measured.counts = self.moments.counts  # Weighted rows may stand for repeated ones.
        return measured

    @lazy
    def few_rows(self) -> LabelledRows | None:
        """The distinct rows, if they are so few that `evidence` may need them."""
        if self.rows is None:
            return None
        return self.rows.distinct(self._enough(self.moments.n_features) + len(self.moments.classes))

    def _enough(self, columns: int) -> int:
        """The distinct degrees of freedom under which repeats are taken for copies.

        A table of a few discrete columns, or with very many repeats, has them by nature.
        """
        thin = THIN_RATIO * columns
        copied = columns >= FEW_COLUMNS and self.moments.dof <= MOST_COPIES * thin
        return thin if copied else columns

    def evidence(self, columns: int) -> int:
        """The degrees of freedom for that many columns. Copies of rows are not more evidence."""
        dof = self.moments.dof
        if dof < columns or self.few_rows is None:
            return dof
        distinct = len(self.few_rows.codes) - len(self.moments.classes)
        return distinct if distinct < self._enough(columns) else dof

    @property
    def owns_rows(self) -> bool:
        return bool(self.chunks) and all(chunk.owned for chunk in self.chunks)

    @lazy
    def retained(self) -> ClassSummary:
        """What a model or a stream holds on to: the rows only while they are light."""
        parts = tuple(part.retained for part in self.parts)
        if self.chunks and _are_light(self.moments, self.chunks):
            return ClassSummary(self.moments, tuple(chunk.own() for chunk in self.chunks), parts)
        chunks = () if self.few_rows is None else (self.few_rows.own(),)
        return ClassSummary(self.moments if parts else self.full, chunks, parts)

    def without_classes(self) -> ClassSummary:
        """The same rows as one class, whose scatter is the total scatter."""
        rows = self.rows
        if rows is None:
            return ClassSummary(as_one_class(self.full))
        as_one = rows.relabelled(rows.classes[:1], np.zeros_like(rows.codes), rows.weights)
        return ClassSummary(as_one_class(self.moments), (as_one,))

    def to_pickle(self, streaming: bool) -> ClassSummary | None:
        """A pickle holds training rows only if it is of a stream, which cannot go on without."""
        holds_rows = self.chunks or any(part.chunks for part in self.parts)
        return None if holds_rows and not streaming else self


def _are_light(size: Moments | LabelledRows, chunks: tuple[LabelledRows, ...]) -> bool:
    """Whether the rows take little more room than their scatter would."""
    p = chunks[0].X.shape[1]
    if sum(size.counts.tolist()) - len(size.classes) < THIN_RATIO * p:
        return True
    return (
        p > LARGE_P
        and all(chunk.X.is_sparse for chunk in chunks)
        and sum(count_stored(chunk.X) for chunk in chunks) < p * p
    )


def observe(rows: LabelledRows, per_class: bool = False, lean: bool = False) -> ClassSummary:
    """Measure rows. With `lean`, a large scatter waits until it is asked for."""
    p = rows.X.shape[1]
    light = _are_light(rows, (rows,))
    given = rows
    try:
        if (light or per_class) and rows.counts.sum() < len(rows.codes):
            require_finite(rows.X, rows.names)  # Rows of no weight will not be read.
        if light:
            rows = rows.own()  # Results that are built later must not read the user's memory.
        if per_class:
            if not (lean and rows.X.is_sparse):  # Each tall class is about to get a scatter.
                tall = sum(count > THIN_RATIO * p for count in rows.counts.tolist())
                require_room(p, tall and tall + 2, "select fewer columns, or use LDA")
            parts = _observe_classes(rows, lean)
            return ClassSummary(
                _side_by_side(rows, [part.moments for part in parts]), (rows,), parts
            )
        wide = light and rows.counts.sum() - len(rows.classes) < p
        return ClassSummary(
            measure(rows, full=not (wide or (lean and light and p > LARGE_P))), (rows,)
        )
    except NonFiniteError:
        require_finite(given.X, given.names)  # Count rows as the user does.
        raise


def _side_by_side(rows: LabelledRows, parts: list[Moments]) -> Moments:
    """The diagonal moments of the rows, from those of each class. No class needs merging."""
    if any(part.units is not None for part in parts):
        return merge([_diagonal(part) for part in parts])
    return Moments(
        rows.classes, rows.counts, rows.totals,
        np.concatenate([part.anchors for part in parts]),
        np.concatenate([part.deviations for part in parts]),
        np.add.reduce([part.squares for part in parts]), None, rows.eps, rows.names,
    )  # fmt: skip


def _observe_classes(rows: LabelledRows, lean: bool) -> tuple[ClassSummary, ...]:
    """The classes report their progress as one pass."""
    listener, parts, before = _progress.listener.get(), [], 0

    def report(stage: str, done: int, _: int) -> None:
        assert listener is not None
        listener(stage, before + done, int(rows.counts.sum()))

    with _progress.reporting(listener and report):
        for part in rows.by_class():
            parts.append(observe(part, lean=lean))
            before += len(part.codes)
    return tuple(parts)


def _diagonal(moments: Moments) -> Moments:
    return replace(moments, scatter=moments.squares)


def combine(summaries: Sequence[ClassSummary]) -> ClassSummary:
    """Merge retained summaries. The result has parts if all of them have."""
    if len(summaries) == 1:
        return summaries[0]
    chunks: tuple[LabelledRows, ...] = ()
    if all(summary.chunks for summary in summaries):
        chunks = _compact([chunk for summary in summaries for chunk in summary.chunks])
    if all(summary.parts for summary in summaries):
        moments = merge([_diagonal(summary.moments) for summary in summaries])
        by_class: list[list[ClassSummary]] = [[] for _ in moments.classes]
        for summary in summaries:
            places = np.searchsorted(moments.classes, summary.moments.classes)
            for k, part in zip(places.tolist(), summary.parts, strict=True):
                by_class[k].append(part)
        return ClassSummary(moments, chunks, tuple(map(combine, by_class))).retained
    if chunks:
        moments = merge([summary.moments for summary in summaries])
        if moments.is_full or _are_light(moments, chunks):
            return ClassSummary(moments, chunks).retained
    return ClassSummary(merge([summary.full for summary in summaries]), chunks).retained


def _compact(chunks: list[LabelledRows]) -> tuple[LabelledRows, ...]:
    """Joining the smallest chunks copies each row only a few times over a whole stream."""
    if len(chunks) > MOST_CHUNKS:
        chunks.sort(key=lambda chunk: -len(chunk.codes))
        chunks[MOST_CHUNKS // 2 :] = [join_rows(chunks[MOST_CHUNKS // 2 :])]
    return tuple(chunks)
