"""Whole-table chores: walking in slabs, copying, and finding a bad entry."""

from __future__ import annotations

import os
import resource
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from discrim._kernels import sparse
from discrim._kernels.scatter import to_dense
from discrim._kernels.table import Table
from discrim._names import Names, real_names
from discrim._types import Array, Floats, Indices
from discrim.errors import NonFiniteError

SLAB_ENTRIES = 2**18  # Temporaries of this size stay in cache.


class SparseRows(NamedTuple):
    values: Floats
    indices: Indices
    row_starts: Indices
    columns: int


Stored: TypeAlias = Array | SparseRows


def slabs(rows: int, width: int, entries: int = SLAB_ENTRIES) -> Iterator[slice]:
    """Cut rows into slices that each give a small temporary, at `width` entries a row."""
    step = max(1, entries // max(width, 1))
    return (slice(start, min(start + step, rows)) for start in range(0, rows, step))


def as_table(stored: Stored) -> Table:
    if isinstance(stored, SparseRows):
        return Table.of_sparse_rows(*stored)
    return Table.of_array(stored)


def copy_of(table: Table, dtype: np.dtype[Any]) -> Stored:
    """Copy a table's rows, sparse if they are sparse. `dtype` must hold them exactly."""
    n, p = table.shape
    if table.is_sparse:
        return SparseRows(*sparse.copy_rows(table), p)
    if dtype == np.float64:
        return to_dense(table)
    copy = np.empty((n, p), dtype)
    for part in slabs(n, p):
        copy[part] = to_dense(table.between(part.start, part.stop))
    return copy


def stack(tables: Sequence[Table], dtype: np.dtype[Any]) -> Stored:
    """Copy tables one under the other."""
    if not all(table.is_sparse for table in tables):
        dense = [to_dense(table).astype(dtype, copy=False) for table in tables]
        return np.concatenate(dense)
    values, indices, starts = zip(*map(sparse.copy_rows, tables), strict=True)
    row_starts = np.cumsum(np.concatenate([[0], *map(np.diff, starts)]), dtype=np.intp)
    return SparseRows(
        np.concatenate(values), np.concatenate(indices), row_starts, tables[0].shape[1]
    )


def require_finite(table: Table, names: Names | None) -> None:
    """Raise for the first NaN or infinity. Call this only once a result has shown one."""
    (n, p), names = table.shape, real_names(names)
    if table.is_sparse:
        values, indices, row_starts = sparse.copy_rows(table)
        for place in np.flatnonzero(~np.isfinite(values))[:1]:
            row = int(np.searchsorted(row_starts, place, side="right")) - 1
            raise NonFiniteError(row, int(indices[place]))
        return
    for part in slabs(n, p):
        finite = np.isfinite(to_dense(table.between(part.start, part.stop)))
        if not finite.all():
            row, column = divmod(int(finite.argmin()), p)
            raise NonFiniteError(part.start + row, column, "X", names[column] if names else None)


def require_room(side: int, copies: int, remedy: str) -> None:
    """Refuse square matrices that the process cannot hold, before any work is spent on them."""
    needed = 8 * side * side * copies
    if needed > 2**28 and needed > (limit := _memory_limit()):
        raise MemoryError(
            f"this needs {needed / 1e9:,.1f} GB for matrices of {side:,} × {side:,}, "
            f"and at most {limit / 1e9:,.1f} GB is available; {remedy}"
        )


def _memory_limit() -> int:
    physical = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    cap, _ = resource.getrlimit(resource.RLIMIT_AS)
    return physical if cap == resource.RLIM_INFINITY else min(physical, cap)
