"""Solve Σ c = μ for every class by LSQR, and judge the answer by its error, not its stop flag."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from discrim._covariance.shrunk import ShrunkCovariance
from discrim._kernels.lda.scatter import squared_radius
from discrim._kernels.linalg.lsqr import lsqr
from discrim._kernels.linalg.matmul import matmul
from discrim._solve.whitener import Whitener
from discrim._types import Array, Floats
from discrim.errors import NotConvergedError

TOLERANCE = 1e-15  # Rounding level, with room for the rounding of a singular but solvable system.
SCORE_ERROR = 1e-7  # A tenth of the promise, since LSQR's estimates can run low.
CONDITION = 1e7
CONSISTENT = (0, 1, 4)  # Stop codes.
LEAST_SQUARES = (2, 5)
SHORT_CAP = 100  # Where a preconditioner is at hand, iterating much longer would cost more.


class _Linear(NamedTuple):
    shape: tuple[int, int]
    forward: Callable[[Floats], Floats]
    backward: Callable[[Floats], Floats]


def _iterate(
    operator: Floats | _Linear, rhs: Floats, cap: int, damp: float = 0.0
) -> tuple[Floats, Mapping[str, Array], float]:
    """Return the solutions, the report, and an estimate of the pseudo-inverse's norm."""
    solutions, report = lsqr(
        operator, np.ascontiguousarray(rhs), damp=damp, atol=TOLERANCE, btol=TOLERANCE,
        conlim=CONDITION, max_iterations=cap,
    )  # fmt: skip
    pairs = zip(report["condition"].tolist(), report["matrix_norm"].tolist(), strict=True)
    return solutions, report, max(norm and condition / norm for condition, norm in pairs)


def _stopped(report: Mapping[str, Array], codes: tuple[int, ...], rows: slice) -> bool:
    return all(code in codes for code in report["stop"][rows].tolist())


def on_matrix(covariance: ShrunkCovariance, points: Floats) -> Floats | None:
    """Iterate on the correlation matrix. Return None unless the scores are accurate."""
    rhs = covariance.kept(points * covariance.scales)
    solutions, report, inverse_norm = _iterate(
        covariance.correlation, rhs, SHORT_CAP + covariance.size // 4
    )
    radius = math.sqrt(squared_radius(solutions, rhs))
    error = max(report["residual_norm"][:-1].tolist()) * math.sqrt(inverse_norm) * (1 + radius)
    above_noise = inverse_norm * float(covariance.noise.max()) ** 2 < 1
    if _stopped(report, CONSISTENT, slice(None)) and error < SCORE_ERROR and above_noise:
        return covariance.widened(solutions) * covariance.scales
    return None


def damped(covariance: ShrunkCovariance, points: Floats) -> Floats | None:
    """For wide, shrunk data. Where Σ = I + Z'Z, Σ⁻¹μ is the residual of a damped fit of μ by Z'.

    Only the n non-zero singular values of Z then set the pace.
    """
    scales, residuals = covariance.in_added_units()
    n, p = residuals.shape
    rhs = points * scales
    loads, _, _ = _iterate(
        _Linear((p, n), residuals.backward, residuals.forward), rhs, SHORT_CAP + n // 4, damp=1.0
    )
    solutions = rhs - residuals.backward(loads)
    # The normal equations' residual bounds the error of a solution, in the norm of Σ.
    errors = np.sqrt(np.square(residuals.forward(solutions) - loads).sum(axis=1))
    radii = np.sqrt(np.abs((solutions * rhs).sum(axis=1)))
    if errors[:-1].max() * (1 + radii[:-1].max()) < SCORE_ERROR > errors[-1] / (1 + radii[-1]):
        return np.ascontiguousarray(solutions * scales)
    return None


def on_rows(covariance: ShrunkCovariance, points: Floats, last_resort: bool) -> Floats | None:
    """Iterate on the rows. With C = A'A, solve A'u = μ and then Ac = u, each at √condition.

    The last of the points is the overall mean, which may lie outside the range of C.
    """
    residuals, lift = covariance.residuals(), covariance.lift
    assert residuals is not None
    n, shrunk = residuals.shape[0], covariance.added is not None

    def forward(directions: Floats) -> Floats:
        image = residuals.forward(covariance.widened(directions))
        return np.hstack([image, directions * lift]) if shrunk else image

    def backward(loads: Floats) -> Floats:
        image = covariance.kept(residuals.backward(loads[:, :n]))
        return image + loads[:, n:] * lift if shrunk else image

    height, width = n + shrunk * covariance.size, covariance.size
    cap = SHORT_CAP + (4 * min(n, width) if last_resort else min(n, width) // 4)
    rhs = covariance.kept(points * covariance.scales)
    white, first, inverse_norm = _iterate(_Linear((width, height), backward, forward), rhs, cap)

    # With rows enough, a least-squares stop may hide a direction that separates the classes.
    within = covariance.within
    outside_range = not shrunk and within.summary.distinct_dof(within.n_varying) < within.n_varying
    if not (
        _stopped(first, CONSISTENT + LEAST_SQUARES, slice(None))
        and (outside_range or _stopped(first, CONSISTENT, slice(-1)))
        and inverse_norm * covariance.noise.max() < 1
    ):
        return None
    solutions, second, _ = _iterate(_Linear((height, width), forward, backward), white, cap)
    error = second["residual_norm"] + inverse_norm * np.minimum(
        first["residual_norm"], first["normal_residual_norm"] * inverse_norm
    )
    reach = 1 + np.sqrt(np.square(white[:-1]).sum(axis=1).max()) + outside_range * inverse_norm
    if _stopped(second, CONSISTENT + LEAST_SQUARES, slice(None)) and (
        error[:-1].max() * reach < SCORE_ERROR
    ):
        return covariance.widened(solutions) * covariance.scales
    return None


def preconditioned(
    covariance: ShrunkCovariance, whitener: Whitener, points: Floats, on_rows: bool
) -> Floats:
    """Iterate on the whitened covariance, which is near I."""
    matrix = None if on_rows else covariance.correlation

    def apply(directions: Floats) -> Floats:
        weights = covariance.kept(whitener.adjoint(directions) * covariance.spread)
        image = covariance.apply(weights) if matrix is None else matmul(weights, matrix)
        return whitener.whiten(covariance.widened(image) * covariance.spread)

    white = whitener.whiten(points)
    size = white.shape[1]
    if size == 0:
        return np.zeros(points.shape)
    solutions, report, _ = _iterate(_Linear((size, size), apply, apply), white, SHORT_CAP)
    if not _stopped(report, CONSISTENT + LEAST_SQUARES, slice(None)):
        raise not_converged()
    return whitener.adjoint(solutions)


def not_converged() -> NotConvergedError:
    return NotConvergedError(
        "LSQR could not bring the error of the scores under 1e-6: the covariance is singular or "
        "ill-conditioned; use more shrinkage, or the SVD solver"
    )
