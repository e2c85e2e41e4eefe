"""Whiten a positive semi-definite matrix, and find its rank, as accurately as its rows allow.

A factorisation of the matrix settles the directions of large spread. The matrix holds squares,
so it cannot settle the rest: those few are measured again on the rows, several decades a round.
"""

from __future__ import annotations

import math
from typing import NamedTuple, Protocol

import numpy as np

from discrim._kernels.linalg.cholesky import invert_factor
from discrim._kernels.linalg.eigen import eigh
from discrim._kernels.linalg.matmul import inner, matmul
from discrim._kernels.linalg.svd import svd
from discrim._types import EPS, Floats
from discrim.options import DiscriminantSolver

WHOLE_CONDITION = 1e8  # A matrix with a condition under this is used as it is.
PART_CONDITION = 1e6  # Otherwise, the decades that one round settles.
JACOBI_SIZE = 64  # Above this, a Cholesky factor first takes what it can prove.
STORED_MARGIN = 256  # Without rows, variances under this many roundings of the matrix are zero.
STORED_DOUBT = 1e4  # And those within this factor above that cut have few correct digits.


class Operator(Protocol):
    """A matrix C = Z'Z + a diagonal."""

    @property
    def noise(self) -> Floats:
        """By coordinate, the spread that rounding of the input can explain."""

    @property
    def exact(self) -> bool:
        """Whether `apply` and `quadratic` go back to Z."""

    @property
    def resolution(self) -> float:
        """The relative rounding of a product with Z."""

    def matrix(self) -> Floats: ...
    def apply(self, directions: Floats) -> Floats: ...
    def quadratic(self, directions: Floats) -> Floats: ...


class Factors(NamedTuple):
    whitening: Floats  # W, with W C W' = I, and W'W the pseudo-inverse of C.
    null: Floats  # Spans the directions of no spread. Along each, the noise floor is 1.
    log_det: float | None = None  # Where it came for free.
    refined: bool = False  # Some direction of W was too thin for the matrix alone.
    doubtful: bool = False  # And there were no rows to measure it on.


def factorise(operator: Operator, solver: DiscriminantSolver, least: float = 0.0) -> Factors:
    """A direction with a spread under `least` counts as having none."""
    noise = np.maximum(operator.noise, least) if least else operator.noise
    if solver is DiscriminantSolver.Eigen:
        basis, trusted, norm = _split_by_eigenvalues(operator.matrix(), noise)
    else:
        basis, trusted, log_det, norm = invert_factor(
            operator.matrix(), noise, False, WHOLE_CONDITION, WHOLE_CONDITION
        )
        if trusted == len(basis):
            return Factors(basis, basis[:0], log_det)
        basis, trusted, _, norm = invert_factor(
            operator.matrix(), noise, True, PART_CONDITION, WHOLE_CONDITION
        )
    if trusted == len(basis):
        return Factors(basis, basis[:0])

    resolution = operator.resolution
    if not operator.exact:
        resolution = math.sqrt(max(resolution, STORED_MARGIN * EPS))
    floor = np.hypot(noise, resolution * math.sqrt(norm or 1.0))
    whitening, null = _refine(operator, solver, basis[:trusted], basis[trusted:], floor)
    thinnest = np.square(whitening[trusted:]).sum(axis=1).max(initial=0.0)
    doubtful = not operator.exact and thinnest * resolution**2 * norm * STORED_DOUBT > 1
    if len(null):
        whitening = project_out(whitening, null)
    return Factors(whitening, null, None, len(whitening) > trusted, bool(doubtful))


def _split_by_eigenvalues(matrix: Floats, noise: Floats) -> tuple[Floats, int, float]:
    """Return a basis whose first rows whiten the matrix, their number, and its norm."""
    values, basis = descending_eigh(matrix)
    norm = float(values.max(initial=0.0))
    for condition in (WHOLE_CONDITION, PART_CONDITION):
        trusted = int(np.count_nonzero(values * condition > norm))
        if trusted and np.square(noise).max() * trusted >= values[trusted - 1]:
            noisiness = np.square(basis[:trusted] * noise).sum(axis=1) / values[:trusted]
            trusted = int(np.count_nonzero(np.cumsum(noisiness) < 1))
        if trusted == len(values):
            break
    basis[:trusted] /= np.sqrt(values[:trusted, None])
    return basis, trusted, norm


def _refine(
    operator: Operator, solver: DiscriminantSolver, whitening: Floats, rest: Floats, floor: Floats
) -> tuple[Floats, Floats]:
    """Move directions from `rest` to the whitening until all that remain are under the floor."""
    while len(rest):
        rest = orthonormal(rest * floor) / floor
        variances = operator.quadratic(rest)
        if variances.diagonal().sum() < 1:
            break
        overlap = inner(operator.apply(rest), whitening)
        rest -= matmul(overlap, whitening)
        variances -= inner(overlap, overlap)
        turn, settled = _settle(variances, solver)
        rest = matmul(turn, rest)
        if not settled:
            break
        whitening, rest = np.concatenate([whitening, rest[:settled]]), rest[settled:]
    return whitening, rest


def _settle(variances: Floats, solver: DiscriminantSolver) -> tuple[Floats, int]:
    """Return a basis whose first rows whiten the variances that are surely above 1."""
    size = len(variances)
    if solver is DiscriminantSolver.Eigen:
        values, turn = descending_eigh(variances)
    else:
        if size > JACOBI_SIZE:
            turn, settled, _, _ = invert_factor(
                variances.copy(), np.ones(size), True, PART_CONDITION, WHOLE_CONDITION
            )
            if settled > JACOBI_SIZE // 4:
                return turn, settled
        _, values, turn = svd(variances)
    settled = int(np.count_nonzero(values > max(1.0, values[0] / PART_CONDITION)))
    turn[:settled] /= np.sqrt(values[:settled, None])
    return turn, settled


def project_out(whitening: Floats, directions: Floats) -> Floats:
    """Make a whitening blind to new data's moves along directions in which the old had none."""
    units = orthonormal(directions)
    return whitening - matmul(inner(whitening, units), units)


def orthonormal(directions: Floats) -> Floats:
    """An orthonormal basis of independent directions."""
    directions = directions / np.abs(directions).max(axis=1, keepdims=True)
    if len(directions) <= JACOBI_SIZE:
        return svd(directions)[2]
    for _ in range(2):  # Cholesky QR, whose second round restores what the first one lost.
        turn, trusted, _, _ = invert_factor(
            inner(directions, directions), np.zeros(len(directions)), False, 1e12, 1e12
        )
        if trusted < len(directions):
            return svd(directions)[2]
        directions = matmul(turn, directions)
    return directions


def descending_eigh(matrix: Floats) -> tuple[Floats, Floats]:
    values, vectors = eigh(matrix)
    return values[::-1].copy(), vectors[::-1].copy()
