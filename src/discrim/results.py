"""What `leave_one_out` returns."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from discrim._data.rows import LabelledRows
from discrim._kernels.linalg.matmul import inner
from discrim._types import Array, Floats, Mask

__all__ = ["LeaveOneOut"]


class LeaveOneOut(NamedTuple):
    """Each row as classified by the model that was fitted without it.

    Attributes
    ----------
    classes : (K,) sorted labels
    proba : (n, K) posterior probabilities
    labels : (n,) predicted classes
    confusion : (K, K) counts, or total weights
        The true class by row, and the predicted class by column.
    error_rate : float
    refitted : (n,) booleans
        The rows that needed a real refit.
    """

    classes: Array
    proba: Floats
    labels: Array
    confusion: Array
    error_rate: float
    refitted: Mask

    def __repr__(self) -> str:
        return f"<LeaveOneOut of {len(self.labels):,} rows: error rate {self.error_rate:.4g}>"


def tally(rows: LabelledRows, winners: Array) -> tuple[Array, float]:
    """The confusion table and error rate of the predicted class numbers."""
    count = len(rows.classes)
    cells = rows.codes.astype(np.intp) * count + winners
    confusion = np.bincount(cells, rows.weights, count * count).reshape(count, count)
    return confusion, float(np.average(winners != rows.codes, weights=rows.weights))


def summarise(
    rows: LabelledRows, scores: Floats, closed_form: Mask, gains: Floats | None
) -> LeaveOneOut:
    proba = np.exp(scores - scores.max(axis=1, keepdims=True))
    proba /= proba.sum(axis=1, keepdims=True)
    winners = (scores if gains is None else inner(proba, gains)).argmax(axis=1)
    confusion, error_rate = tally(rows, winners)
    return LeaveOneOut(
        rows.classes.copy(), proba, rows.classes[winners], confusion, error_rate, ~closed_form
    )
