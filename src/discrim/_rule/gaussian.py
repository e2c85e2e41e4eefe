"""Fitted models. They never change, apart from parts that are built on first use."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from discrim._kernels.data.matrix import DataMatrix
from discrim._kernels.lda.scores import LABELS
from discrim._kernels.linalg.matmul import inner, matmul
from discrim._lazy import lazy
from discrim._rule.axes import Axes, find_axes
from discrim._rule.priors import log_of
from discrim._rule.scoring import AS_VALUES, Affine, Distances, LinearRule, Request, by_number
from discrim._solve.null_space import Separators, no_separators
from discrim._solve.solvers import Solution
from discrim._solve.whitener import Whitener
from discrim._types import Array, Floats
from discrim.errors import ComputationError, DiscrimWarning
from discrim.options import Manual


@dataclass(eq=False, repr=False)
class Model:
    """What every Gaussian classifier has. A method returns None where a score is not finite."""

    classes: Array
    names: tuple[str, ...] | None
    priors: Floats
    means: Floats
    centre: Floats  # The prior-weighted mean of the class means.
    offsets: Floats  # The class means less the centre, with no loss to an offset in the data.
    notices: list[DiscrimWarning]

    @lazy
    def log_priors(self) -> Floats:
        return log_of(self.priors)

    @lazy
    def label_request(self) -> Request:
        """The kernel writes plain labels itself. For Python objects, it writes class numbers."""
        objects = self.classes.dtype.kind == "O"
        return by_number(len(self.classes)) if objects else Request(LABELS, self.classes)

    @lazy
    def distances(self) -> Distances:
        raise NotImplementedError

    def classify(self, table: DataMatrix, request: Request, log_priors: Floats) -> Array | None:
        raise NotImplementedError

    def decisions(self, table: DataMatrix, log_priors: Floats, centred: bool) -> Floats | None:
        raise NotImplementedError

    def mahalanobis(self, table: DataMatrix) -> Floats | None:
        return self.distances.run(table, AS_VALUES, 1.0, np.zeros(len(self.classes)))


@dataclass(eq=False, repr=False)
class LinearModel(Model):
    solution: Solution
    shrinkage: Manual
    n_components: int | None

    @lazy
    def whitener(self) -> Whitener:
        return self.solution.make_whitener()

    @lazy
    def covariance(self) -> Floats:
        return self.whitener.covariance()

    @lazy
    def rank(self) -> int:
        rank = self.solution.rank
        return (self.whitener.rank if rank is None else rank) + len(self.separators.directions)

    @property
    def separators(self) -> Separators:
        return self.solution.separators

    @lazy
    def rule(self) -> LinearRule:
        return LinearRule(
            self.centre, self.offsets, self.solution.coefficients[:-1], self.separators
        )

    @lazy
    def axes(self) -> Axes:
        span = self.solution.span
        if span is not None and len(span) >= len(self.classes) - 1:
            whitener = Whitener(span, lambda: self.covariance)
        else:
            whitener = self.whitener
        return find_axes(whitener, self.separators, self.offsets, self.priors, self.solution.spread)

    def directions(self, count: int | None) -> Floats:
        """The first `count` axes, or all of them."""
        directions = self.axes.directions
        if count is not None and count > len(directions):
            raise too_few_axes(count, len(directions))
        return directions[:count]

    @lazy
    def _by_count(self) -> dict[Any, Any]:
        return {}

    def projection(self, count: int | None) -> Affine:
        key = ("projection", count)
        if key not in self._by_count:
            self._by_count[key] = Affine(self.centre, self.directions(count))
        return self._by_count[key]  # type: ignore[no-any-return]

    def reduced(self, count: int) -> LinearModel:
        """The model that measures distance along the first `count` axes alone."""
        key = ("model", count)
        if key not in self._by_count:
            whitener = Whitener(self.directions(count), lambda: self.covariance)
            points = np.concatenate([self.offsets, self.centre[None]])
            solution = Solution(
                whitener.solve(points), self.solution.spread, lambda: whitener,
                no_separators(self.offsets), [], count,
            )  # fmt: skip
            self._by_count[key] = LinearModel(
                self.classes, self.names, self.priors, self.means, self.centre, self.offsets, [],
                solution, self.shrinkage, count,
            )  # fmt: skip
        return self._by_count[key]  # type: ignore[no-any-return]

    @lazy
    def centred(self) -> tuple[Floats, Floats]:
        """The weights and constants of `uncentred`, less what all classes have in common."""
        weights = self.rule.weights
        return weights, self.rule.intercepts - inner(self.centre[None], weights)[0]

    @lazy
    def uncentred(self) -> tuple[Floats, Floats]:
        """Σ⁻¹μ and −½ μ'Σ⁻¹μ for each class."""
        directions, centre = self.separators.directions, self.centre[None]
        common = self.solution.coefficients[-1:] + matmul(inner(centre, directions), directions)
        weights, constants = self.centred
        return weights + common, constants - inner(centre, common)[0] / 2

    @lazy
    def _centred_scores(self) -> Affine:
        return Affine(self.centre, self.rule.weights)

    @lazy
    def _decision_scores(self) -> Affine:
        return Affine(np.zeros(len(self.centre)), self.uncentred[0])

    @lazy
    def distances(self) -> Distances:
        return Distances(self.centre, self.offsets, [self.whitener], self.separators)

    def classify(self, table: DataMatrix, request: Request, log_priors: Floats) -> Array | None:
        return self.rule.run(table, request, log_priors)

    def decisions(self, table: DataMatrix, log_priors: Floats, centred: bool) -> Floats | None:
        if centred:
            return self._centred_scores.run(table, AS_VALUES, self.rule.intercepts + log_priors)[0]
        return self._decision_scores.run(table, AS_VALUES, self.uncentred[1] + log_priors)[0]


@dataclass(eq=False, repr=False)
class QuadraticModel(Model):
    whiteners: list[Whitener]
    log_dets: Floats
    separators: Separators
    shrinkages: tuple[Manual, ...]

    @lazy
    def covariances(self) -> Floats:
        return np.array([whitener.covariance() for whitener in self.whiteners])

    @lazy
    def distances(self) -> Distances:
        return Distances(self.centre, self.offsets, self.whiteners, self.separators)

    def classify(self, table: DataMatrix, request: Request, log_priors: Floats) -> Array | None:
        return self.distances.run(table, request, -0.5, log_priors - self.log_dets / 2)

    def decisions(self, table: DataMatrix, log_priors: Floats, centred: bool) -> Floats | None:
        return self.classify(table, AS_VALUES, log_priors)


def too_few_axes(wanted: int, available: int) -> ComputationError:
    return ComputationError(
        f"n_components={wanted}, but the data supports only {available} discriminant axes; "
        "ask for fewer, or use shrinkage"
    )
