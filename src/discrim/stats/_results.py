"""What `report` and `stepwise` return. Of K classes, p features and d discriminant axes."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np

from discrim._data.rows import places_in
from discrim._kernels.linalg.matmul import matmul, outer
from discrim._types import Array, Floats, Indices, Mask
from discrim.results import LeaveOneOut


class SequentialTests(NamedTuple):
    """Bartlett's test, for each axis, that it and all later ones separate nothing."""

    wilks_lambda: Floats
    chi2: Floats
    df: Indices
    p_value: Floats


class FTest(NamedTuple):
    """A multivariate statistic and its F approximation."""

    statistic: float
    F: float
    df1: float
    df2: float
    p_value: float


class Coefficients(NamedTuple):
    """Each is (p, d), except `constant`. The scores are X · `raw` + `constant`."""

    raw: Floats
    constant: Floats
    standardised: Floats
    """`raw` times each feature's pooled within-class standard deviation."""
    standardised_total: Floats
    structure: Floats
    """The pooled within-class correlation of each feature with each score."""
    structure_total: Floats


class Distances(NamedTuple):
    """(K, K) squared Mahalanobis distances between class means, and Hotelling's test of each."""

    squared: Floats
    F: Floats
    df1: float
    df2: float
    p_value: Floats


class ClassificationFunctions(NamedTuple):
    """A row goes to the class with the largest x · `coef` + `constant` + `log_prior`."""

    coef: Floats
    """(K, p)."""
    constant: Floats
    log_prior: Floats


class Univariate(NamedTuple):
    """The one-way analysis of variance of each feature."""

    wilks_lambda: Floats
    F: Floats
    df1: float
    df2: float
    p_value: Floats
    constant: Mask
    """Features that never vary. They have no test, and hold lambda 1, F 0 and p 1."""

    @property
    def r_squared(self) -> Floats:
        return 1 - self.wilks_lambda


class BoxM(NamedTuple):
    """Box's test that the class covariances are equal."""

    M: float
    chi2: float
    df: int
    p_value: float


class Mardia(NamedTuple):
    """Mardia's tests that the residuals about the class means are multivariate normal."""

    skewness: float
    chi2: float
    df: int
    skewness_p_value: float
    kurtosis: float
    z: float
    kurtosis_p_value: float
    """Two-sided."""


class Casewise(NamedTuple):
    """Each row of positive weight, under the rule that was fitted to all of them."""

    rows: Indices
    """Their positions in X."""
    true: Array
    predicted: Array
    proba: Floats
    squared_distance: Floats
    """Mahalanobis's, to the mean of the true class."""
    typicality: Floats
    """The F test of that distance, with the row left out. NaN if that leaves too few rows."""


class Errors(NamedTuple):
    """What one confusion table comes to."""

    error_rate: float
    prior_weighted: float
    """Each class's error rate times its prior: the error where the priors are the frequencies."""
    expected_cost: float
    """Of one row, weighted likewise. With no costs, each error costs 1."""


class Resubstitution(NamedTuple):
    """The training rows as classified by the rule that was fitted to them."""

    confusion: Array
    """(K, K) counts, or total weights: true class by row, predicted class by column."""
    error_rate: float


@dataclass(frozen=True, eq=False, repr=False)
class ReportTables:
    """The tables of a discriminant analysis. Where one is None, `absent` says why."""

    features: tuple[str, ...]
    classes: Array
    counts: Array
    """By class, the number of rows, or their total weight."""
    priors: Floats
    means: Floats
    rank: int
    """Of the within-class covariance. It takes the place of p in every test."""
    univariate: Univariate
    levels: Array | None
    """The classes in the order that y declares, unless that is their sorted order."""
    costs: Floats | None
    """(K, K), true class by row, if any were given."""
    row_labels: Any
    """The index of a pandas X, if there is a casewise table to label."""
    is_grouped: bool
    deviations: Floats | None = None
    """(K, p) standard deviations. NaN for a class of one row."""
    eigenvalues: Floats | None = None
    """Of W⁻¹B, largest first."""
    canonical_correlations: Floats | None = None
    sequential_tests: SequentialTests | None = None
    wilks_lambda: float | None = None
    pillai_trace: float | None = None
    hotelling_lawley_trace: float | None = None
    roy_root: float | None = None
    manova: dict[str, FTest] | None = None
    """The tests of equal means: "Wilks", "Pillai", "Hotelling-Lawley" and "Roy"."""
    coefficients: Coefficients | None = None
    centroids: Floats | None = None
    """(K, d) class means of the scores."""
    distances: Distances | None = None
    classification_functions: ClassificationFunctions | None = None
    box_m: BoxM | None = None
    mardia: Mardia | None = None
    resubstitution: Resubstitution | None = None
    leave_one_out: LeaveOneOut | None = None
    casewise: Casewise | None = None
    absent: dict[str, str] = field(default_factory=dict)
    """The reason for each missing statistic, by its name."""

    @property
    def between_scatter(self) -> Floats:
        """B, the (p, p) between-class sums of squares and products."""
        gaps = self.means - self.means[0]
        gaps -= matmul((self.counts / self.counts.sum())[None], gaps)
        gaps *= np.sqrt(self.counts)[:, None]
        return outer(gaps, gaps)

    @property
    def errors(self) -> dict[str, Errors]:
        """The error rates and expected cost, under "resubstitution" and "leave_one_out"."""
        wrong = 1 - np.eye(len(self.classes))
        costs = wrong if self.costs is None else self.costs
        errors = {}
        for name in "resubstitution", "leave_one_out":
            if (result := getattr(self, name)) is not None:
                chances = result.confusion * (self.priors / self.counts)[:, None]
                weighted, cost = (float((chances * each).sum()) for each in (wrong, costs))
                errors[name] = Errors(result.error_rate, weighted, cost)
        return errors


def level_order(report: ReportTables) -> Indices:
    """The positions of the classes, in the order that tables show them."""
    return places_in(report.classes, report.classes if report.levels is None else report.levels)


class Step(NamedTuple):
    """One feature entered or removed, with its partial F test given the other selected ones."""

    action: Literal["enter", "remove"]
    column: int
    feature: str
    F: float
    df1: float
    df2: float
    p_value: float
    wilks_lambda: float
    """Of the features that are selected after the step."""
    size: int
    """Their number."""


@dataclass(frozen=True, eq=False, repr=False)
class SelectionTables:
    """The features that `stepwise` chose, and how it came to them."""

    method: str
    features: tuple[str, ...]
    """The names of all the columns."""
    columns: Indices
    """The positions of the selected ones, in order of entry."""
    wilks_lambda: float
    steps: tuple[Step, ...]
    skipped: dict[int, str]
    """The columns that could not enter, by position, with the reason."""
    stopped: str
    """Why the search ended."""

    @property
    def selected(self) -> list[str]:
        """The names of the selected columns, in order of entry."""
        return [self.features[j] for j in self.columns]
