"""The residual matrix Z as an operator. It is formed block by block, and never stored."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from discrim._fit.rows import Rows
from discrim._fit.tables import SLAB_ENTRIES, require_room, slabs
from discrim._kernels import sparse
from discrim._kernels.matmul import inner, matmul
from discrim._kernels.scatter import row_squares, to_dense
from discrim._types import Floats


class Residuals:
    """Z = (x − class mean) × scales × roots[:, None], of shape (n, p)."""

    def __init__(self, rows: Rows, means: Floats, scales: Floats, roots: Floats | None) -> None:
        self._means, self._scales, self._roots, self._codes = means, scales, roots, rows.codes
        self._table = rows.table.adjusted(means, rows.codes, scales, roots)
        self.shape = rows.table.shape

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

    def row_squares(self) -> Floats:
        return row_squares(self._table)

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
