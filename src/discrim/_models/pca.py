"""Reduce a summary to its principal components, and carry a solution back to the features."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from discrim._covariance.amounts import InTargetUnits
from discrim._covariance.residuals import Residuals
from discrim._covariance.targets import TARGETS
from discrim._covariance.within import WithinCovariance
from discrim._kernels.data.matrix import DataMatrix
from discrim._kernels.linalg.matmul import inner, matmul
from discrim._solve.factor import descending_eigh
from discrim._solve.null_space import Separators
from discrim._solve.route import Solution
from discrim._solve.sample_space import principal_axes
from discrim._solve.whitener import SubspaceWhitener
from discrim._summary.summary import ClassSummary, summarise
from discrim._types import EPS, Floats
from discrim.errors import ComputationError, InvalidInputError


class Components:
    """The leading eigenvectors of the total covariance, in the features' own units."""

    def __init__(self, summary: ClassSummary, count: int) -> None:
        moments = summary.moments
        most = min(moments.n_features, moments.n_rows - 1)
        if count > most:
            raise InvalidInputError(
                f"pca_components={count} is above min(features, rows - 1) = {most}; ask for fewer"
            )
        total = summary.without_classes()
        within = WithinCovariance(total, 1 / moments.total)
        scaled = InTargetUnits(within, TARGETS["identity"].spread(within))
        if scaled.is_wide:
            variances, basis = principal_axes(scaled.residuals, scaled.second_moment, count)
        else:
            variances, basis = descending_eigh(scaled.second_moment)
        floor = np.square(within.noise * scaled.scales * (within.spread > 0)).min()
        floor = max(floor, most * EPS * variances.max(initial=0.0))
        available = int(np.count_nonzero(variances > floor))
        if available < count:
            raise ComputationError(
                f"pca_components={count}, but the data has only {available} principal components "
                "above rounding; ask for fewer, or put the columns on one scale"
            )
        self._basis = np.ascontiguousarray(basis[:count]) * (within.spread > 0)
        self._scales = scaled.scales
        self._total, self.spread = total, within.spread
        self.summary = self._reduce(summary)

    def project(self, points: Floats) -> Floats:
        return inner(points * self._scales, self._basis)

    def _reduce(self, summary: ClassSummary) -> ClassSummary:
        centre, rows = self._total.moments.means, summary.rows
        if rows is not None:
            scores = Residuals(self._total.chunks[0], centre, self._scales, None).forward(
                self._basis
            )
            table, exact = DataMatrix.of_array(scores.T), np.dtype(np.float64)
            reduced = summarise(replace(rows, X=table, dtype=exact, eps=EPS, names=None))
            return replace(reduced, moments=replace(reduced.moments, counts=summary.moments.counts))
        moments = summary.full
        directions = self._basis * self._scales * (1.0 if moments.units is None else moments.units)
        scatter = inner(matmul(directions, moments.scatter), directions)
        np.fill_diagonal(scatter, np.maximum(scatter.diagonal(), 0.0))
        anchors, deviations = (
            self.project(moments.anchors - centre),
            self.project(moments.deviations),
        )
        changes = {
            "anchors": anchors,
            "deviations": deviations,
            "eps": EPS,
            "names": None,
            "extremes": None,
        }
        return ClassSummary(moments.with_scatter((scatter + scatter.T) / 2, None, **changes))

    def lift(self, solution: Solution) -> Solution:
        scales, basis = self._scales, self._basis

        reduced = solution.factors.whitener
        whitening = np.ascontiguousarray(reduced.whiten(np.eye(len(basis))).T)
        core, (directions, levels) = reduced.covariance.expanded(), solution.separators
        return solution._replace(
            coefficients=matmul(solution.coefficients, basis) * scales,
            separators=Separators(matmul(directions, basis) * scales, levels),
            factors=SubspaceWhitener.of(whitening, core, scales, basis, fills_space=False),
            span=None,
        )
