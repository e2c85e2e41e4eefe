"""Gather the classical tables from one unshrunk fit."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import fields
from typing import Any

import numpy as np

from discrim._covariance import ShrunkCovariance, pooled
from discrim._data.arguments import as_flag, as_priors
from discrim._data.names import feature_labels
from discrim._data.rows import LabelledRows
from discrim._data.training import read_rows
from discrim._estimator import warn_of
from discrim._kernels.linalg.matmul import inner
from discrim._models import (
    LinearParameters,
    fit_linear,
)
from discrim._names import listed
from discrim._rule import LinearRule, by_number, class_priors, finite, log_of
from discrim._solve import factor_covariance
from discrim._summary import Needs, summarise
from discrim._types import Floats
from discrim.errors import DiscrimWarning, SeparatorWarning
from discrim.lda import LDA
from discrim.results import tally
from discrim.stats import _significance as significance
from discrim.stats._printed import Report
from discrim.stats._results import ClassificationFunctions, Coefficients, Resubstitution
from discrim.stats._study import Study

OPTIONAL = [field.name for field in fields(Report) if field.default is None]


def report(
    X: Any,
    y: Any,
    sample_weight: Any = None,
    *,
    priors: Any = None,
    feature_names: Iterable[object] | None = None,
    leave_one_out: bool = True,
) -> Report:
    """Return the standard tables of a linear discriminant analysis, with no shrinkage.

    Parameters
    ----------
    X, y, sample_weight : as for `LDA.fit`
        Weights are counts, so they set the degrees of freedom.
    priors : as for `LDA`
        They affect the classification functions and the confusion tables. The tests and the
        axes always weigh the classes by their counts.
    feature_names : one name for each column, optional
        By default those of a data frame.
    leave_one_out : bool
        False skips the leave-one-out table, which takes most of the time on large data.

    Returns
    -------
    Report
    """
    priors, leave_one_out = as_priors("priors", priors), as_flag("leave_one_out", leave_one_out)
    rows = read_rows(X, y, sample_weight)
    p = rows.X.shape[1]
    features = feature_labels(feature_names, rows.names, p)
    # Where Box's M is likely to need the class scatters, one pass gives them and the pooled one.
    study = Study(summarise(rows, Needs(class_scatters=bool(rows.counts.min() > p))))
    model, notices, *_ = fit_linear(
        study.summary, LinearParameters(shrinkage=None, min_class_size=1)
    )
    rank = model.rank
    in_use = class_priors(priors, model.classes, model.priors, model.levels)

    found: dict[str, Any] = {}
    absent: dict[str, str] = {}
    obstacle = _obstacle(study, notices, rank, features)
    if obstacle is None:
        found = _canonical(study, model, rank)
        coef, constant = model.uncentred.affine.weights, model.uncentred.constants
        found["classification_functions"] = ClassificationFunctions(coef, constant, log_of(in_use))
        for name, test in list(found["manova"].items()):
            if test.df2 <= 0:
                del found["manova"][name]
                absent[f"manova[{name!r}]"] = "its F approximation has no degrees of freedom left"
        box = significance.box_m(study, rank)
        (absent if isinstance(box, str) else found)["box_m"] = box  # type: ignore[assignment]

    # A separator ruins the tests, but the rule that uses it is sound.
    if obstacle is None or (len(model.separators.directions) and study.evidence > rank):
        found["resubstitution"] = _resubstitution(rows, model, in_use)
        if not leave_one_out:
            absent["leave_one_out"] = "it was skipped with leave_one_out=False"
        elif _dof_without_a_row(study, rows) < max(rank, 1):
            absent["leave_one_out"] = "without a row, too few are left to estimate the covariance"
        else:
            lda = LDA(shrinkage=None, priors=priors, min_class_size=1)
            found["leave_one_out"] = lda.leave_one_out(X, y, sample_weight)
    if "leave_one_out" not in found:  # Which has warned already.
        warn_of(notices)
    if obstacle is not None:
        absent = {name: obstacle for name in OPTIONAL if name not in found} | absent

    counts = rows.counts if rows.weights is None else rows.totals
    return Report(
        features, model.classes, counts, in_use, model.means, rank,
        significance.univariate(study), absent=absent, **found,
    )  # fmt: skip


def _dof_without_a_row(study: Study, rows: LabelledRows) -> float:
    heaviest = 1.0 if rows.weights is None else float(rows.weights.max())
    return min(study.evidence - 1, study.within_df - heaviest)


def _obstacle(
    study: Study, notices: list[DiscrimWarning], rank: int, features: tuple[str, ...]
) -> str | None:
    """Why W⁻¹B does not exist, even on the space that the data spans; or None if it does."""
    columns = study.within.n_varying
    if study.within_df < rank or (study.evidence < columns and _total_rank(study) > rank):
        dof = min(study.evidence, study.within_df)
        return (
            f"{dof:g} degrees of freedom within classes are too few for {columns} varying "
            "columns; select fewer columns, or use LDA(), which shrinks the covariance"
        )
    if study.separating.any():
        names = listed([repr(features[j]) for j in np.flatnonzero(study.separating)])
        return (
            f"the classes are perfectly separated by {names}, with no spread within them, so an "
            "eigenvalue is infinite; drop such columns to test the rest"
        )
    for notice in notices:
        if isinstance(notice, SeparatorWarning):
            return f"an eigenvalue is infinite, since something is {notice}"
    return None if rank else "every column is constant"


def _total_rank(study: Study) -> int:
    """Above the within-class rank, it shows that the means differ where no row varies."""
    total = pooled(study.summary.without_classes(), unbiased=False)
    return factor_covariance(ShrunkCovariance(total)).rank


def _canonical(study: Study, model: LinearRule, rank: int) -> dict[str, Any]:
    n, directions = study.summary.moments.total, model.axes.directions
    eigenvalues = model.axes.variances * (n / study.within_df)
    manova = significance.multivariate(study, eigenvalues, rank)
    centroids = inner(study.offsets, directions)

    standardised = directions * study.within.spread
    structure = study.correlate(standardised).T
    # T a = (1 + λ) W a for an axis a, so the total scatter need not be formed.
    widening = np.sqrt(1 + study.ratios)[:, None]
    coefficients = Coefficients(
        raw=directions.T,
        constant=-inner(model.centre[None], directions)[0],
        standardised=standardised.T,
        standardised_total=standardised.T * widening * np.sqrt(study.within_df / (n - 1)),
        structure=structure,
        structure_total=structure * np.sqrt(1 + eigenvalues) / widening,
    )
    return {
        "eigenvalues": eigenvalues,
        "canonical_correlations": np.sqrt(eigenvalues / (1 + eigenvalues)),
        "sequential_tests": significance.sequential(study, eigenvalues, rank),
        "wilks_lambda": manova["Wilks"].statistic,
        "pillai_trace": manova["Pillai"].statistic,
        "hotelling_lawley_trace": manova["Hotelling-Lawley"].statistic,
        "roy_root": manova["Roy"].statistic,
        "manova": manova,
        "coefficients": coefficients,
        "centroids": centroids,
        "distances": significance.distances(study, centroids, rank),
    }


def _resubstitution(rows: LabelledRows, model: LinearRule, priors: Floats) -> Resubstitution:
    request = by_number(len(priors))
    winners = finite(model.classify(rows.X, request, log_of(priors)), model, rows.X)
    return Resubstitution(*tally(rows, winners))
