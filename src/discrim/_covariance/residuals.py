"""The residual matrix Z as an operator. It is formed block by block, and never stored."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from discrim._data.matrices import SLAB_ENTRIES, slabs
from discrim._data.rows import LabelledRows
from discrim._kernels.data import sparse
from discrim._kernels.lda.scatter import row_squares, to_dense
from discrim._kernels.linalg.matmul import inner, matmul
from discrim._memory import require_room
from discrim._summary.summary import RemoteRows
from discrim._types import Array, Floats


class Residuals:
    """Z = (x − class mean) × scales × roots[:, None], of shape (n, p)."""

    def __init__(
        self, rows: LabelledRows, means: Floats, scales: Floats, roots: Floats | None
    ) -> None:
        self._means, self._scales, self._roots, self._codes = means, scales, roots, rows.codes
        self._table = rows.X.adjusted(means, rows.codes, scales, roots)
        self._weights = rows.weights
        self.shape = rows.X.shape

    @staticmethod
    def weighted(
        rows: LabelledRows, means: Floats, scales: Floats, class_weights: float | Floats
    ) -> Residuals:
        """Z with Z'Z = the weighted sum of the class scatters, times `scales` on both sides."""
        if rows.weights is None and isinstance(class_weights, float):
            return Residuals(rows, means, scales * math.sqrt(class_weights), None)
        return Residuals(rows, means, scales, row_roots(rows, class_weights))

    def forward(self, directions: Floats, part: slice | None = None) -> Floats:
        """directions Z', for all rows or a part of them."""
        table = self._table if part is None else self._table.between(part.start, part.stop)
        if not table.is_sparse:
            return inner(directions, table)
        part = part or slice(None)
        scaled = directions * self._scales
        result = sparse.times(table, np.ascontiguousarray(scaled.T))
        result -= inner(self._means, scaled)[self._codes[part]]
        if self._roots is not None:
            result *= self._roots[part, None]
        return np.ascontiguousarray(result.T)

    def backward(self, loads: Floats, part: slice | None = None) -> Floats:
        """loads Z, for all rows or a part of them."""
        table = self._table if part is None else self._table.between(part.start, part.stop)
        if not table.is_sparse:
            return matmul(loads, table)
        part = part or slice(None)
        if self._roots is not None:
            loads = loads * self._roots[part]
        codes, classes = self._codes[part], len(self._means)
        by_class = np.array([np.bincount(codes, load, classes) for load in loads])
        result = -matmul(by_class.reshape(len(loads), classes), self._means)
        result += sparse.transposed_times(table, np.ascontiguousarray(loads.T)).T
        return result * self._scales

    def _images(self, directions: Floats) -> Iterator[tuple[slice, Floats]]:
        # An image may be as large as the directions themselves.
        for part in slabs(self.shape[0], len(directions), max(SLAB_ENTRIES, directions.size)):
            yield part, self.forward(directions, part)

    def quadratic(self, directions: Floats) -> Floats:
        """directions Z'Z directions'."""
        result = np.zeros((len(directions), len(directions)))
        for _, image in self._images(directions):
            result += inner(image, image)
        return result

    def apply(self, directions: Floats) -> Floats:
        """directions Z'Z."""
        result = np.zeros(directions.shape)
        for part, image in self._images(directions):
            result += self.backward(image, part)
        return result

    def dense(self, part: slice) -> Floats:
        return to_dense(self._table.between(part.start, part.stop))

    def fourth_powers(self) -> Floats:
        """The sum of the rows' lengths to the fourth, where a weight counts as copies."""
        squares, weights = row_squares(self._table), self._weights
        each = squares if weights is None else squares / np.where(weights > 0, weights, 1.0)
        return np.array((squares * each).sum(), np.float64)

    def gram_rows(self) -> Iterator[Floats]:
        """ZZ', a slab of rows at a time."""
        for part in slabs(self.shape[0], max(self.shape), 8 * SLAB_ENTRIES):
            yield self.forward(self.dense(part))

    def gram(self) -> Floats:
        """ZZ'."""
        require_room(self.shape[0], 3, "use the LSQR solver with a fixed shrinkage")
        if self._table.is_sparse:
            gram: Floats = np.concatenate(list(self.gram_rows()))
            return np.ascontiguousarray((gram + gram.T) / 2)
        return inner(self._table, self._table)


def row_roots(rows: LabelledRows, class_weights: float | Floats) -> Floats:
    """The square root of each row's weight, times its class's."""
    weights = np.broadcast_to(class_weights, len(rows.classes))[rows.codes]
    roots: Floats = np.sqrt(weights if rows.weights is None else weights * rows.weights)
    return roots


class RootResiduals(NamedTuple):
    """Made-up rows that stand for Z in products with Z'Z."""

    rows: Floats

    def quadratic(self, directions: Floats) -> Floats:
        image = inner(directions, self.rows)
        return inner(image, image)

    def apply(self, directions: Floats) -> Floats:
        return matmul(inner(directions, self.rows), self.rows)


class Recipe(NamedTuple):
    """What makes a chunk's share of Z. It travels to the chunk."""

    classes: Array
    means: Floats
    scales: Floats
    class_weights: float | Floats

    def run(self, measure: Callable[[Residuals], Floats], rows: LabelledRows) -> Floats:
        known = {label: k for k, label in enumerate(self.classes.tolist())}
        places = np.array([known.get(label, -1) for label in rows.classes.tolist()])
        wanted = places >= 0
        if not wanted.any():
            return np.zeros(())
        if not wanted.all():
            rows = rows.take(np.flatnonzero(wanted[rows.codes]))
            places = places[wanted]
        weights = self.class_weights
        if isinstance(weights, np.ndarray):
            weights = weights[places]
        return measure(Residuals.weighted(rows, self.means[places], self.scales, weights))


class RemoteResiduals:
    """The results of `Residuals` that are sums over the rows. Each costs a pass over them."""

    def __init__(self, remote: RemoteRows, recipe: Recipe) -> None:
        self._remote, self._recipe = remote, recipe

    def _total(self, measure: Callable[[Residuals], Floats]) -> Floats:
        return self._remote.total(partial(self._recipe.run, measure))

    def quadratic(self, directions: Floats) -> Floats:
        return self._total(partial(Residuals.quadratic, directions=directions))

    def apply(self, directions: Floats) -> Floats:
        return self._total(partial(Residuals.apply, directions=directions))

    def fourth_powers(self) -> Floats:
        return self._total(Residuals.fourth_powers)
