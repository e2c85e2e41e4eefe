"""Training rows with their classes and weights."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from discrim._data.matrices import Stored, as_matrix, copy_of, stack
from discrim._kernels.data.distinct import distinct_rows
from discrim._kernels.data.labels import weigh
from discrim._kernels.data.matrix import DataMatrix
from discrim._types import Array, Codes, Floats, Indices
from discrim.errors import InvalidInputError


@dataclass(eq=False, repr=False)
class LabelledRows:
    """Training rows. Every class has a row of positive weight; `codes` index the sorted classes."""

    X: DataMatrix
    dtype: np.dtype[Any]  # The smallest type that is known to hold the entries exactly.
    eps: float | Floats  # The relative rounding of the input, for all columns or for each.
    names: tuple[str, ...] | None
    classes: Array
    codes: Codes
    weights: Floats | None
    counts: Indices  # By class: rows of positive weight, and their total weight.
    totals: Floats
    owned: bool = False  # The matrix is a copy, which the user cannot change.
    groups: Array | None = None  # Each row's group label. Rows of a group are not independent.
    levels: Array | None = None  # The order that y declared for its classes, if it is not sorted.

    def __reduce__(self) -> tuple[Any, ...]:
        others = {field.name: getattr(self, field.name) for field in fields(self)[1:]}
        return _unpickled, (copy_of(self.X, self.dtype), others | {"owned": True})

    def reweighted(self, class_weights: Floats) -> LabelledRows:
        """The same rows, with each weight multiplied by a factor for its class."""
        weights = class_weights[self.codes] * (1.0 if self.weights is None else self.weights)
        return self.relabelled(self.classes, self.codes, weights)

    def relabelled(self, classes: Array, codes: Codes, weights: Floats | None) -> LabelledRows:
        """The same matrix with other classes or weights. Classes left without weight go."""
        given = np.ones(len(codes)) if weights is None else weights
        counts, totals = weigh(codes, given, len(classes))
        present = counts > 0
        if not present.all():
            codes = np.maximum(np.cumsum(present) - 1, 0).astype(np.int32)[codes]
            classes, counts, totals = classes[present], counts[present], totals[present]
        return replace(
            self, classes=classes, codes=codes, weights=weights, counts=counts, totals=totals
        )

    def take(self, picks: Indices) -> LabelledRows:
        weights = None if self.weights is None else self.weights[picks]
        rows = replace(self, X=self.X.take(picks), owned=False)
        return rows.relabelled(self.classes, self.codes[picks], weights)

    def by_class(self) -> list[LabelledRows]:
        # NumPy sorts 16-bit keys by radix.
        keys = self.codes.astype(np.uint16) if len(self.classes) < 2**16 else self.codes
        order = np.argsort(keys, kind="stable")
        if self.weights is not None:
            order = order[self.weights[order] > 0]
        parts, start = [], 0
        for k, count in enumerate(self.counts.tolist()):
            picks, own = order[start : start + count], slice(k, k + 1)
            weights = None if self.weights is None else self.weights[picks]
            parts.append(
                LabelledRows(
                    self.X.take(picks), self.dtype, self.eps, self.names, self.classes[own],
                    np.zeros(count, np.int32), weights, self.counts[own], self.totals[own],
                )
            )  # fmt: skip
            start += count
        return parts

    def distinct(self, limit: int) -> LabelledRows | None:
        """One row, with their weight, for each set of equal rows; None if `limit` rows differ."""
        found = distinct_rows(self.X, self.codes, self.weights, limit)
        if found is None:
            return None
        firsts, weights = found
        rows = replace(self, X=self.X.take(firsts), owned=False)
        return rows.relabelled(self.classes, self.codes[firsts], weights)

    def own(self) -> LabelledRows:
        """The rows of positive weight, in memory that the user cannot change."""
        if self.owned:
            return self
        rows = self if self.weights is None else self.take(np.flatnonzero(self.weights))
        return replace(rows, X=as_matrix(copy_of(rows.X, rows.dtype)), owned=True)


def _unpickled(stored: Stored, others: dict[str, Any]) -> LabelledRows:
    return LabelledRows(as_matrix(stored), **others)


def join_classes(groups: Sequence[Array]) -> Array:
    """Return the sorted union of sets of classes."""
    first = groups[0]
    labels = first.tolist()
    if all(c.dtype == first.dtype and c.tolist() == labels for c in groups[1:]):
        return first
    if len({is_text(classes) for classes in groups}) > 1:
        raise InvalidInputError("some labels are text and others are numbers; use one kind")
    return np.unique(np.concatenate(groups))


def is_text(classes: Array) -> bool:
    return classes.dtype.kind in "OUS"


def coarsest(roundings: Sequence[float | Floats]) -> float | Floats:
    result = roundings[0]
    for eps in roundings:
        if eps is not result:
            result = np.maximum(result, eps)
    return result


def join_rows(chunks: Sequence[LabelledRows]) -> LabelledRows:
    if len(chunks) == 1:
        return chunks[0]
    classes = join_classes([chunk.classes for chunk in chunks])
    codes = [np.searchsorted(classes, chunk.classes)[chunk.codes] for chunk in chunks]
    weights = None
    if any(chunk.weights is not None for chunk in chunks):
        weights = np.concatenate(
            [np.ones(len(c.codes)) if c.weights is None else c.weights for c in chunks]
        )
    dtype = np.result_type(*{chunk.dtype for chunk in chunks})
    eps = coarsest([chunk.eps for chunk in chunks])
    table = as_matrix(stack([chunk.X for chunk in chunks], dtype))
    rows = replace(chunks[0], X=table, dtype=dtype, eps=eps, owned=True)
    return rows.relabelled(classes, np.concatenate(codes).astype(np.int32), weights)
