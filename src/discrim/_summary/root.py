"""Keep an ill-conditioned scatter accurate after its rows are gone.

A scatter matrix holds squares, so it loses twice as many digits as the rows do. Where that would
matter, a stream also keeps a root: at most p made-up rows R, with R'R equal to the scatter as
accurately as the real rows give it. A solver can measure thin directions on R as it does on rows.
"""

from __future__ import annotations

import numpy as np

from discrim._data.matrices import SLAB_ENTRIES, slabs
from discrim._kernels.data.matrix import DataMatrix
from discrim._kernels.linalg.cholesky import invert_factor, scale_both_sides
from discrim._kernels.linalg.eigen import eigh
from discrim._kernels.linalg.matmul import inner, matmul
from discrim._types import EPS, Floats, Indices

SAFE_CONDITION = 1e8  # Under this, the matrix alone gives posteriors to about 1e-8.
THIN_VARIANCE = 1e-5  # Of the largest. Directions with less are measured again.
ROOT_RESOLUTION = 4096 * EPS  # A standardised spread that the rounding of many merges can reach.


def _correlations(scatter: Floats) -> tuple[Floats, Indices]:
    keep = np.flatnonzero(scatter.diagonal())
    return scale_both_sides(scatter, keep, scatter.diagonal()[keep] ** -0.5), keep


def room_to_grow(scatter: Floats) -> float:
    """The factor by which its columns' lengths may grow, and the scatter stay well conditioned.

    Further rows only add to the least variance, so no new check is needed within this factor.
    It is zero if the scatter is ill-conditioned now.
    """
    matrix, keep = _correlations(scatter)
    inverse, trusted, _, norm = invert_factor(
        matrix, np.zeros(len(keep)), False, SAFE_CONDITION, SAFE_CONDITION
    )
    if trusted < len(keep):
        return 0.0
    return float(np.sqrt(10 * SAFE_CONDITION / (norm * np.square(inverse).sum() or 1.0)))


def root_of(scatter: Floats, lengths: Floats, residuals: DataMatrix | None) -> Floats:
    """Return R, in the units of `lengths`, which are those of the scatter's columns.

    `residuals` are rows whose scatter this is. Without them, R is only as good as the matrix.
    """
    matrix, keep = _correlations(scatter)
    values, narrow = eigh(matrix)
    vectors = np.zeros((len(keep), len(scatter)))
    vectors[:, keep] = narrow
    thin = int(np.count_nonzero(values < THIN_VARIANCE * values.max(initial=0.0)))
    root = np.sqrt(np.maximum(values[:, None], 0.0)) * vectors
    if residuals is None or not thin:
        return root * lengths

    # In the basis of the eigenvectors, measure the thin rows of the scatter again. Then take a
    # block Cholesky factor, with the thick directions first.
    directions = vectors / np.where(lengths > 0, lengths, 1.0)
    own, pulled = np.zeros((thin, thin)), np.zeros((thin, len(scatter)))
    for part in slabs(residuals.shape[0], thin, 4 * SLAB_ENTRIES):
        block = residuals.between(part.start, part.stop)
        image = inner(directions[:thin], block)
        own += inner(image, image)
        pulled += matmul(image, block)
    across = inner(directions[thin:], pulled) / np.sqrt(values[thin:, None])
    rest = own - matmul(across.T, across)
    real = np.flatnonzero(rest.diagonal() > np.square(ROOT_RESOLUTION / 16))
    rest = np.ascontiguousarray(rest[np.ix_(real, real)])
    faint = matmul(root_of(rest, np.sqrt(rest.diagonal()), None), vectors[real])
    return np.concatenate([root[thin:] + matmul(across, vectors[:thin]), faint]) * lengths
