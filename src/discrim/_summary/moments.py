"""Class counts, means and pooled scatter: measured in one pass, and merged without loss."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from discrim import _progress
from discrim._data.finite import require_finite
from discrim._data.matrices import slabs
from discrim._data.rows import LabelledRows, coarsest, join_classes, join_labels, places_in
from discrim._kernels.data.matrix import DataMatrix
from discrim._kernels.data.sparse import accumulate_diagonal
from discrim._kernels.lda import scatter as kernel
from discrim._kernels.lda.distances import class_distances
from discrim._kernels.linalg.cholesky import scale_both_sides
from discrim._kernels.linalg.matmul import outer
from discrim._lazy import lazy
from discrim._memory import require_room
from discrim._record import Record
from discrim._summary.root import room_to_grow, root_of
from discrim._types import Array, Floats, Indices
from discrim.errors import ComputationError

SAFE_MAGNITUDE = 1e100  # Between this and its reciprocal, squares and their sums are safe.


@dataclass(eq=False, repr=False)
class Moments(Record):
    """A class mean is held as anchor + deviation, which keeps its digits under a large offset."""

    classes: Array
    counts: Indices
    totals: Floats
    anchors: Floats
    deviations: Floats
    scatter: Floats  # (p, p), or only the diagonal, in `units`.
    units: Floats | None  # Powers of two, where squares would overflow or underflow.
    eps: float | Floats
    names: tuple[str, ...] | None
    squared_total: float  # Of the weights.
    levels: Array | None = None  # As in `LabelledRows`.
    extremes: Floats | None = None  # Each column's least and largest value, if a model needs them.
    # At most one of these is set, and the scatter is then known to stay accurate: see root.py.
    safe_lengths: Floats | None = None  # It is well conditioned while its columns are this short.
    root: Floats | None = None

    def __post_init__(self) -> None:
        self.n_rows: int = sum(self.counts.tolist())
        self.total: float = sum(self.totals.tolist())
        self.n_features, self.dof = len(self.scatter), self.n_rows - len(self.classes)
        self.is_full = self.scatter.ndim == 2

    @lazy
    def means(self) -> Floats:
        return self.anchors + self.deviations

    @property
    def squares(self) -> Floats:
        """The diagonal of the scatter, in `units`."""
        return self.scatter.diagonal() if self.is_full else self.scatter

    @lazy
    def lengths(self) -> Floats:
        """The length of each column of residuals, in the input's units."""
        lengths = np.sqrt(self.squares)
        return lengths if self.units is None else lengths * self.units

    def scatter_in(self, units: Floats | None, full: bool) -> Floats:
        scatter = self.scatter if full else self.squares
        if units is self.units:
            return scatter
        ratio = (1.0 if self.units is None else self.units) / (1.0 if units is None else units)
        ratio = np.where(self.squares > 0, ratio, 0.0)
        return scale_both_sides(scatter, None, ratio) if full else scatter * ratio * ratio

    @property
    def effective_rows(self) -> float:
        """The number of rows of equal weight that would tell as much."""
        return self.total / self.squared_total * self.total

    def centred_means(self, priors: Floats) -> Floats:
        """The class means less their prior-weighted mean; then, as a last row, that mean."""
        return kernel.centre_means(self.anchors, self.deviations, priors)

    def sort_keys(self, rows: LabelledRows) -> Floats:
        """Standardised distances from the class means, which order rows whatever their units."""
        # The two rows of a small class are equally far from its mean, so measure from beside it.
        centres = self.means - self.centred_means(self.totals / self.total)[:-1] / np.pi**2
        return class_distances(rows.X, rows.codes, centres, self.lengths)

    def with_scatter(self, scatter: Floats, units: Floats | None, **changes: Any) -> Moments:
        return replace(self, scatter=scatter, units=units, safe_lengths=None, root=None, **changes)

    def diagonal(self) -> Moments:
        return self.with_scatter(self.squares, self.units)

    def scaled(self, factor: float) -> Moments:
        safe_lengths, root = (
            None if each is None else each * factor**0.5 for each in (self.safe_lengths, self.root)
        )
        return replace(
            self, totals=self.totals * factor, scatter=self.scatter * factor,
            squared_total=self.squared_total * factor**2, safe_lengths=safe_lengths, root=root,
        )  # fmt: skip

    @property
    def is_accurate(self) -> bool:
        return self.safe_lengths is not None or self.root is not None

    @lazy
    def any_root(self) -> Floats:
        """Rows with this scatter: the kept ones, or else some that are as good as the matrix."""
        return root_of(self.scatter, self.lengths, None) if self.root is None else self.root

    def made_accurate(self, rows: LabelledRows | None) -> Moments:
        """Check the condition of a whole scatter. If it is bad, take a root from any rows."""
        if self.is_accurate:
            return self
        if room := room_to_grow(self.scatter):
            return replace(self, safe_lengths=room * self.lengths)
        if rows is None:
            return self
        roots = None if rows.weights is None else np.sqrt(rows.weights)
        residuals = rows.X.adjusted(self.means, rows.codes, None, roots)
        return replace(self, root=root_of(self.scatter, self.lengths, residuals))

    def about_means(self) -> Moments:
        """The same moments anchored at the means, so that no anchor is a training row."""
        means = self.means
        return replace(self, anchors=means, deviations=(self.anchors - means) + self.deviations)


def measure(rows: LabelledRows, full: bool) -> Moments:
    """Read the rows: once, unless their scale is extreme or their first rows are outliers."""
    if full:
        require_room(rows.X.shape[1], 3, "select fewer columns, or use the LSQR solver")
    anchors = kernel.choose_anchors(rows.X, rows.codes, len(rows.classes), rows.weights)
    units = None
    scatter, deviations, in_range, near = _one_pass(rows, anchors, units, full)
    if not in_range:
        require_finite(rows.X, rows.names)
        units = _units_for(_largest_residuals(rows, anchors))
        scatter, deviations, _, near = _one_pass(rows, anchors, units, full)
        if not np.isfinite(scatter).all():
            raise ComputationError("the spread of X overflows float64; rescale X or the weights")
    if not near:
        anchors = anchors + deviations
        scatter, deviations, _, _ = _one_pass(rows, anchors, units, full)
    return Moments(
        rows.classes, rows.counts, rows.totals, anchors, deviations, scatter, units,
        rows.eps, rows.names, _squared_total(rows), rows.levels,
    )  # fmt: skip


def _squared_total(rows: LabelledRows) -> float:
    return float(len(rows.codes) if rows.weights is None else np.square(rows.weights).sum())


def _one_pass(
    rows: LabelledRows, anchors: Floats, units: Floats | None, full: bool
) -> tuple[Floats, Floats, bool, bool]:
    scales = None if units is None else 1 / units
    roots = None if rows.weights is None else np.sqrt(rows.weights)
    residuals = rows.X.adjusted(anchors, rows.codes, scales, roots)
    if residuals.is_sparse and not full:
        scatter, sums = accumulate_diagonal(residuals)
    else:
        scatter, sums = kernel.accumulate(residuals, full, _progress.listener.get())
    deviations, in_range, near = kernel.recentre(scatter, sums, rows.totals, anchors)
    return scatter, deviations if units is None else deviations * units, in_range, near


def _largest_residuals(rows: LabelledRows, anchors: Floats) -> Floats:
    roots = None if rows.weights is None else np.sqrt(rows.weights)
    residuals = rows.X.adjusted(anchors, rows.codes, None, roots)
    largest = np.zeros(residuals.shape[1])
    for part in slabs(*residuals.shape):
        block = kernel.to_dense(residuals.between(part.start, part.stop))
        largest = np.maximum(largest, np.abs(block).max(axis=0))
    return largest


def _units_for(magnitudes: Floats) -> Floats | None:
    extreme = (magnitudes > SAFE_MAGNITUDE) | ((magnitudes < 1 / SAFE_MAGNITUDE) & (magnitudes > 0))
    if not extreme.any():
        return None
    return np.ldexp(1.0, np.where(extreme, np.frexp(magnitudes)[1].clip(-1020, 1020), 0))


def merge(parts: Sequence[Moments]) -> Moments:
    """Combine the moments of separate rows (Chan, Golub and LeVeque, 1979).

    The result has the whole scatter if every part has it.
    """
    classes = join_classes([part.classes for part in parts])
    # One row for each class of each part, sorted by class.
    places = places_in(classes, join_labels([part.classes for part in parts]))
    order = np.argsort(places, kind="stable")
    places, sizes = places[order], np.bincount(places)
    starts = np.cumsum(sizes) - sizes
    weights = np.concatenate([part.totals for part in parts])[order]
    gaps = np.concatenate([part.anchors for part in parts])[order]

    counts = np.add.reduceat(np.concatenate([part.counts for part in parts])[order], starts)
    totals, anchors = np.add.reduceat(weights, starts), gaps[starts]
    gaps -= anchors[places]
    gaps += np.concatenate([part.deviations for part in parts])[order]
    deviations = np.add.reduceat(gaps * (weights / totals[places])[:, None], starts)
    gaps -= deviations[places]
    gaps *= np.sqrt(weights)[:, None]
    gaps = gaps[sizes[places] > 1]
    merged = Moments(
        classes, counts, totals, anchors, deviations, *_total_scatter(parts, gaps),
        coarsest([part.eps for part in parts]),
        next((part.names for part in parts if part.names), None),
        sum(part.squared_total for part in parts),
        next((part.levels for part in parts if part.levels is not None), None),
        _widest(parts),
    ).about_means()  # fmt: skip
    if not (merged.is_full and all(part.is_accurate for part in parts)):
        return merged
    for part in parts:
        if part.safe_lengths is not None and (merged.lengths <= part.safe_lengths).all():
            merged.safe_lengths = part.safe_lengths
            return merged
    merged = merged.made_accurate(None)
    if not merged.is_accurate:
        rows = DataMatrix.of_array(np.concatenate([gaps, *(part.any_root for part in parts)]))
        merged.root = root_of(merged.scatter, merged.lengths, rows)
    return merged


def _widest(parts: Sequence[Moments]) -> Floats | None:
    ends = [part.extremes for part in parts if part.extremes is not None]
    if len(ends) < len(parts):
        return None
    return np.array([np.min(ends, axis=(0, 1)), np.max(ends, axis=(0, 1))])


def side_by_side(parts: Sequence[Moments], rows: LabelledRows) -> Moments:
    """The diagonal moments of the rows, from those of each class. Quicker than `merge`."""
    if any(part.units is not None for part in parts):
        return replace(merge([part.diagonal() for part in parts]), levels=rows.levels)
    return Moments(
        rows.classes, rows.counts, rows.totals,
        np.concatenate([part.anchors for part in parts]),
        np.concatenate([part.deviations for part in parts]),
        np.add.reduce([part.squares for part in parts]), None, rows.eps, rows.names,
        sum(part.squared_total for part in parts), rows.levels, _widest(parts),
    )  # fmt: skip


def _total_scatter(parts: Sequence[Moments], gaps: Floats) -> tuple[Floats, Floats | None]:
    """Add the parts' scatters, and the outer products of `gaps`."""
    full = all(part.is_full for part in parts)
    magnitudes = np.abs(gaps).max(axis=0, initial=0.0)
    lengths = np.array([part.lengths for part in parts])
    units = _units_for(np.maximum(magnitudes, lengths.max(axis=0)))
    if units is not None:
        gaps = gaps / units
    scatter = outer(gaps, gaps) if full else np.square(gaps).sum(axis=0)
    for part in parts:
        scatter += part.scatter_in(units, full)
    return scatter, units


def as_one_class(moments: Moments) -> Moments:
    """The moments of the same rows with their classes ignored."""
    shares = moments.totals[:, None] / moments.total
    offsets = (moments.anchors - moments.anchors[0]) + moments.deviations
    deviation = (shares * offsets).sum(axis=0, keepdims=True)
    scatter, units = _total_scatter(
        [moments], np.sqrt(moments.totals)[:, None] * (offsets - deviation)
    )
    return moments.with_scatter(
        scatter, units, classes=moments.classes[:1], counts=moments.counts.sum(keepdims=True),
        totals=moments.totals.sum(keepdims=True), anchors=moments.anchors[:1], deviations=deviation,
    )  # fmt: skip
