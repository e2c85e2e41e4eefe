"""Choose α by leave-one-out errors. One eigendecomposition serves the whole grid."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from discrim import _progress
from discrim._covariance.amounts import InTargetUnits, ledoit_wolf, rows_are_gone
from discrim._covariance.within import WithinCovariance
from discrim._data.matrices import slabs
from discrim._kernels.linalg.eigen import eigh
from discrim._kernels.linalg.matmul import inner
from discrim._policy import ALPHAS, THIN_RATIO
from discrim._select.downdate import Removal, amplification, downdated_distances
from discrim._summary.summary import ClassSummary, KeptRows
from discrim._types import Floats

GRID = np.array(ALPHAS)


def best_on_grid(errors: Floats, preferred: float) -> float:
    """The α with the fewest errors; among ties, the nearest to `preferred` on a log scale."""
    ties = GRID[errors <= errors.min() * (1 + 1e-12)]
    return float(ties[np.abs(np.log(ties / max(preferred, GRID[0]))).argmin()])


def cross_validate(scaled: InTargetUnits, offsets: Floats, log_priors: Floats) -> float:
    """The target stays fixed, which flatters every α alike and so does not hurt the ranking."""
    if not scaled.within.summary.chunks:
        raise rows_are_gone()
    preferred = ledoit_wolf(scaled)
    if not scaled.size:
        return 0.0
    scaled = _without_repeats(scaled)
    rows = scaled.within.summary.rows
    assert rows is not None
    divisor = 1 / float(scaled.within.class_weights)
    errors = np.zeros(len(GRID))
    _progress.report("shrinkage", 0, len(rows.codes))
    for part, index, leverage, cross, between in _forms(scaled, offsets * scaled.scales):
        removal = Removal.of(rows, part, divisor)
        loss = (1 - GRID[index]) * removal.weights * removal.growth / divisor
        beta, _ = amplification(loss, leverage)
        distances, _ = downdated_distances(removal, beta, leverage, cross, between)
        distances *= 1 - removal.weights[:, None] / divisor
        wrong = (log_priors - distances / 2).argmax(axis=1) != removal.codes
        errors[index] += removal.weights[wrong].sum()
        if index == len(GRID) - 1:
            _progress.report("shrinkage", part.stop, len(rows.codes))
    return best_on_grid(errors, preferred)


def _without_repeats(scaled: InTargetUnits) -> InTargetUnits:
    """On thin data, leave a row's copies out with it: they would give it away."""
    summary = scaled.within.summary
    assert summary.rows is not None
    rows = summary.rows.distinct(THIN_RATIO * scaled.size + len(summary.moments.classes))
    if rows is None or len(rows.codes) == summary.moments.n_rows:
        return scaled
    summary = ClassSummary(replace(summary.moments, counts=rows.counts), KeptRows([rows]))
    return InTargetUnits(WithinCovariance(summary, scaled.within.class_weights), scaled.target)


def _forms(
    scaled: InTargetUnits, means: Floats
) -> Iterator[tuple[slice, int, Floats, Floats, Floats]]:
    """For each slab of rows and each α: e'Σ⁻¹e, e'Σ⁻¹δ and δ'Σ⁻¹δ (see `downdate`)."""
    rows, residuals = scaled.within.summary.rows, scaled.residuals
    assert rows is not None
    roots = scaled.within.row_roots()
    roots[roots == 0] = 1.0
    values, vectors = eigh(scaled.second_moment)
    values = np.maximum(values, 0.0)
    inverses = 1 / ((1 - GRID[:, None]) * values + GRID[:, None])
    if scaled.is_wide:  # Coordinates of Z μ, so that nothing is divided by a tiny eigenvalue.
        centres, plain = inner(residuals.forward(means), vectors), inner(means, means)
    else:
        if scaled.keep is not None:
            vectors, narrow = np.zeros((scaled.size, means.shape[1])), vectors
            vectors[:, scaled.keep] = narrow
        centres = inner(means, vectors)

    for part in slabs(len(roots), max(len(values), len(means)), max(2**17, 512 * len(values))):
        codes = rows.codes[part]
        points = (vectors[:, part] if scaled.is_wide else residuals.forward(vectors, part)).T
        points = points / roots[part, None]
        leverages = inner(inverses * values if scaled.is_wide else inverses, np.square(points))
        present, own = np.unique(codes, return_inverse=True)
        for index, alpha in enumerate(GRID):
            solved = centres * inverses[index]
            products = inner(solved[present], centres)
            lengths = (solved * centres).sum(axis=1)
            if scaled.is_wide:
                products = (plain[present] - (1 - alpha) * products) / alpha
                lengths = (plain.diagonal() - (1 - alpha) * lengths) / alpha
            between = (lengths[present, None] + lengths - 2 * products)[own]
            towards = inner(solved, points).T
            cross = towards[np.arange(len(codes)), codes, None] - towards
            yield part, index, leverages[index], cross, between
