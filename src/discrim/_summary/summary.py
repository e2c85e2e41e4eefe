"""All that a fit may read: the moments, and the rows for as long as they are at hand."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol

import numpy as np

from discrim import _progress
from discrim._data.matrices import require_finite
from discrim._data.rows import LabelledRows, join_rows
from discrim._kernels.data.sparse import count_stored
from discrim._lazy import lazy
from discrim._memory import require_room
from discrim._policy import FEW_COLUMNS, MOST_COPIES, THIN_RATIO
from discrim._summary.moments import Moments, as_one_class, measure, merge, side_by_side
from discrim._types import Floats
from discrim.errors import NonFiniteError

LIGHT_RATIO = 2  # Fewer rows than this for each column take about the room of their scatter.
LARGE_P = 1024  # With more columns, a p × p matrix is worth avoiding where the rows can serve.
MOST_CHUNKS = 64  # Kept rows are joined beyond this, so that a merge does not slow as they grow.


class Needs(NamedTuple):
    """What a model asks of a summary, beyond counts, means and the pooled scatter."""

    class_scatters: bool = False
    matrix_free: bool = False  # It can work from light rows, so a large scatter may wait.


class KeptRows:
    """Every row of a summary, in this process. Equal rows may be one weighted row."""

    def __init__(self, chunks: Sequence[LabelledRows]) -> None:
        if len(chunks) > MOST_CHUNKS:
            # Joining the smallest chunks copies each row only a few times over a whole stream.
            chunks = sorted(chunks, key=lambda chunk: -len(chunk.codes))
            chunks[MOST_CHUNKS // 2 :] = [join_rows(chunks[MOST_CHUNKS // 2 :])]
        self.chunks = chunks

    @lazy
    def joined(self) -> LabelledRows:
        return join_rows(self.chunks)


class RemoteRows(Protocol):
    """Rows that are held elsewhere, in chunks, and can be visited but not fetched."""

    def reduce(self, function: Callable[[LabelledRows], Floats], join: np.ufunc) -> Floats:
        """Call a function, which must pickle, on every chunk, and join its small results."""


@dataclass(eq=False, repr=False)
class ClassSummary:
    """The moments of labelled rows, with the rows themselves if there is still a source of them.

    The moments may hold only the diagonal of the scatter. `full` then makes the rest, from the
    classes' own summaries or from the kept rows.
    """

    moments: Moments
    source: KeptRows | RemoteRows | None = None
    by_class: tuple[ClassSummary, ...] = ()  # Empty, unless class scatters were asked for.

    def __reduce__(self) -> tuple[Any, ...]:
        source = KeptRows([self.rows]) if self.rows else None
        return ClassSummary, (self.moments.about_means(), source, self.by_class)

    # The rows.

    @property
    def chunks(self) -> Sequence[LabelledRows]:
        return self.source.chunks if isinstance(self.source, KeptRows) else ()

    @property
    def rows(self) -> LabelledRows | None:
        return self.source.joined if isinstance(self.source, KeptRows) else None

    def with_remote(self, remote: RemoteRows) -> ClassSummary:
        """The same summary, with a way back to the rows wherever it has not kept them."""
        by_class = tuple(part.with_remote(remote) for part in self.by_class)
        return ClassSummary(self.moments, self.source or remote, by_class)

    # The shape of the problem.

    def is_wide(self, columns: int) -> bool:
        """Whether an n × n Gram matrix of the rows can be had, and is smaller than the scatter."""
        return columns > self.moments.dof and bool(self.chunks)

    def avoids_scatter(self, columns: int) -> bool:
        """Whether the rows were kept in place of a large scatter, which should stay unformed."""
        unformed = columns > LARGE_P and not self.moments.is_full
        return unformed and bool(self.chunks) and all(chunk.owned for chunk in self.chunks)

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

    # Other summaries that follow from this one.

    @lazy
    def full(self) -> Moments:
        """The moments with the whole scatter."""
        if self.moments.is_full:
            return self.moments
        if self.by_class:
            return merge([part.full for part in self.by_class])
        assert self.rows is not None
        # Weighted rows may stand for repeated ones, so the counts are not measured again.
        return replace(measure(self.rows, full=True), counts=self.moments.counts)

    @lazy
    def retained(self) -> ClassSummary:
        """What a model or a stream holds on to. It refers to no row in the user's memory."""
        by_class = tuple(part.retained for part in self.by_class)
        if self.chunks and _are_light(self.moments, self.chunks):
            return ClassSummary(self.moments, KeptRows([c.own() for c in self.chunks]), by_class)
        source = None if self.few_rows is None else KeptRows([self.few_rows.own()])
        return ClassSummary(self.moments if by_class else self.full, source, by_class)

    def without_rows(self) -> ClassSummary | None:
        """The summary for a pickle that must hold no training rows, or None if it needs them."""
        return None if any(part.chunks for part in (self, *self.by_class)) else self

    def without_classes(self) -> ClassSummary:
        """The same rows as one class, whose scatter is the total scatter."""
        rows = self.rows
        if rows is None:
            return ClassSummary(as_one_class(self.full))
        as_one = rows.relabelled(rows.classes[:1], np.zeros_like(rows.codes), rows.weights)
        return ClassSummary(as_one_class(self.moments), KeptRows([as_one]))

    def scaled(self, factor: float) -> ClassSummary:
        """The summary of the same rows, with every weight multiplied by a factor."""
        chunks = [rows.reweighted(np.full(len(rows.classes), factor)) for rows in self.chunks]
        by_class = tuple(part.scaled(factor) for part in self.by_class)
        return ClassSummary(
            self.moments.scaled(factor), KeptRows(chunks) if chunks else None, by_class
        )


def _are_light(size: Moments | LabelledRows, chunks: Sequence[LabelledRows]) -> bool:
    """Whether the rows take little more room than their scatter would."""
    p = chunks[0].X.shape[1]
    if sum(size.counts.tolist()) - len(size.classes) < LIGHT_RATIO * p:
        return True
    return (
        p > LARGE_P
        and all(chunk.X.is_sparse for chunk in chunks)
        and sum(count_stored(chunk.X) for chunk in chunks) < p * p
    )


def summarise(rows: LabelledRows, needs: Needs = Needs()) -> ClassSummary:  # noqa: B008
    """Measure rows. The summary may refer to the user's memory: keep only its `retained`."""
    given, p = rows, rows.X.shape[1]
    light = _are_light(rows, (rows,))
    try:
        if (light or needs.class_scatters) and rows.counts.sum() < len(rows.codes):
            require_finite(rows.X, rows.names)  # Rows of no weight will not be read again.
        if light:
            rows = rows.own()  # Results that are built later must not read the user's memory.
        if needs.class_scatters:
            return _summarise_by_class(rows, needs._replace(class_scatters=False))
        scatter_waits = light and (
            rows.counts.sum() - len(rows.classes) < p or (needs.matrix_free and p > LARGE_P)
        )
        return ClassSummary(measure(rows, full=not scatter_waits), KeptRows((rows,)))
    except NonFiniteError:
        require_finite(given.X, given.names)  # Count rows as the user does.
        raise


def _summarise_by_class(rows: LabelledRows, needs: Needs) -> ClassSummary:
    p = rows.X.shape[1]
    if not (needs.matrix_free and rows.X.is_sparse):  # Each tall class is about to get a scatter.
        tall = sum(count > LIGHT_RATIO * p for count in rows.counts.tolist())
        require_room(p, tall and tall + 2, "select fewer columns, or use LDA")
    listener, parts, before = _progress.listener.get(), [], 0

    def report(stage: str, done: int, _: int) -> None:
        """The classes report their progress as one pass."""
        assert listener is not None
        listener(stage, before + done, int(rows.counts.sum()))

    with _progress.reporting(listener and report):
        for own in rows.by_class():
            parts.append(summarise(own, needs))
            before += len(own.codes)
    moments = side_by_side([part.moments for part in parts], rows)
    return ClassSummary(moments, KeptRows((rows,)), tuple(parts))


def combine(summaries: Sequence[ClassSummary]) -> ClassSummary:
    """Add retained summaries. The result has class scatters if all of them have."""
    if len(summaries) == 1:
        return summaries[0]
    source = None
    if all(summary.chunks for summary in summaries):
        source = KeptRows([chunk for summary in summaries for chunk in summary.chunks])
    if all(summary.by_class for summary in summaries):
        moments = merge([summary.moments.diagonal() for summary in summaries])
        by_class: list[list[ClassSummary]] = [[] for _ in moments.classes]
        for summary in summaries:
            places = np.searchsorted(moments.classes, summary.moments.classes)
            for k, part in zip(places.tolist(), summary.by_class, strict=True):
                by_class[k].append(part)
        return ClassSummary(moments, source, tuple(map(combine, by_class))).retained
    if source is not None:
        moments = merge([summary.moments for summary in summaries])
        if moments.is_full or _are_light(moments, source.chunks):
            return ClassSummary(moments, source).retained
    return ClassSummary(merge([summary.full for summary in summaries]), source).retained
