"""The check of `_data/alignment.py`, for indexes that are seen one chunk at a time."""

from __future__ import annotations

from collections.abc import Sequence
from importlib import import_module
from itertools import combinations
from typing import Any

import numpy as np

from discrim._data.alignment import named_indexes, reordered
from discrim._types import Array

# For each pair of inputs, four sums over the chunks, which wrap around: the first one's hashes less
# the second's, the positions at which they differ, and the two counts of `_runs`.
Differences = dict[tuple[str, str], Array]


def differences_in(**chunks: Any) -> Differences:
    """Compare the indexes of chunks that hold the same positions."""
    found = {}
    for (first, ours), (second, theirs) in combinations(named_indexes(chunks), 2):
        gaps = np.zeros(0, np.uint64)
        if not ours.equals(theirs):
            # As one index they have one type, so that equal labels have equal hashes.
            both = ours.to_flat_index().append(theirs.to_flat_index())
            if both.dtype == object:  # pandas would hash 1 as "1", and refuse tuples among numbers.
                both = both.map(repr)
            hashes = import_module("pandas").util.hash_pandas_object(both).to_numpy()
            gaps = np.subtract(*np.split(hashes, 2))
        sums = [gaps.sum(), np.count_nonzero(gaps), *(_runs(ours) + _runs(theirs)).tolist()]
        found[first, second] = np.array(sums, np.uint64)
    return found


def _runs(index: Any) -> Array:
    """Count the labels that are 0, and those others that do not follow on from the one before."""
    if not isinstance(index.dtype, np.dtype) or index.dtype.kind != "i":
        return np.array([0, 1])
    labels = index.to_numpy()
    return np.array([(labels == 0).sum(), ((np.diff(labels) != 1) & (labels[1:] != 0)).sum()])


def added(parts: Sequence[Differences]) -> Differences:
    total: Differences = {}
    for part in parts:
        total |= {pair: total.get(pair, 0) + sums for pair, sums in part.items()}
    return total


def require_same_order(differences: Differences) -> None:
    """Raise if two whole indexes differ, yet hold the same labels."""
    for (first, second), (gap, differing, zeros, jumps) in differences.items():
        # Indexes that count from 0 in each partition, as from read_csv, do not name their rows.
        only_count = zeros > 2 and not jumps
        if differing and not gap and not only_count:
            error = reordered(first, second)
            error.add_note(
                "dask.dataframe.from_pandas sorts the rows by their index, unless sort=False. "
                "To pair a Dask series by position, pass its .values."
            )
            raise error
