"""Each row's log posteriors under the model that is fitted without it.

The priors stay at their full-data values. Where the shrinkage is chosen from the data, it is
chosen again without each of ten folds, so that no row has a say in the choice that judges it.
A rank-one downdate then gives most rows, and a real refit gives the rest.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from discrim import _policy, _progress
from discrim._data.rows import LabelledRows
from discrim._kernels.data.matrix import DataMatrix
from discrim._models import closed_forms
from discrim._models.closed_forms import Scores
from discrim._models.fit import Fit
from discrim._models.linear import fit_linear
from discrim._models.parameters import LinearParameters, Parameters, QuadraticParameters
from discrim._models.quadratic import fit_quadratic
from discrim._rule.gaussian import GaussianRule
from discrim._rule.linear import LinearRule
from discrim._rule.quadratic import QuadraticRule
from discrim._rule.scoring import AS_LOG_PROBA
from discrim._select.folds import deal, ranks
from discrim._summary.evidence import independent_units
from discrim._summary.summary import ClassSummary, Needs, summarise
from discrim._types import Floats, Indices
from discrim.errors import ComputationError

P = TypeVar("P", bound=Parameters)
R = TypeVar("R", bound=GaussianRule)


class Family(NamedTuple, Generic[P, R]):
    """What `leave_one_out` must know of a model."""

    fit: Callable[[ClassSummary, P], Fit[R]]
    choice: Callable[[R, Indices], dict[str, Any]]  # The parameters that repeat it on some classes.
    refit: Callable[[ClassSummary, P], GaussianRule]
    closed_form: Callable[[LabelledRows, Indices, ClassSummary, P, R], Scores | None]


def _refit_linear(summary: ClassSummary, parameters: LinearParameters) -> LinearRule:
    rule, rank = fit_linear(summary, parameters).rule, parameters.reduced_rank
    return rule if rank is None else rule.reduced(min(rank, len(rule.axes.directions)))


def _refit_quadratic(summary: ClassSummary, parameters: QuadraticParameters) -> QuadraticRule:
    # Without the row, a class that the default left unshrunk may have become singular.
    return fit_quadratic(
        summary, parameters, may_rescue=np.full(len(summary.by_class), summary.needs.for_search)
    ).rule


LINEAR: Family[LinearParameters, LinearRule] = Family(
    fit_linear, lambda rule, _: {"shrinkage": rule.shrinkage}, _refit_linear, closed_forms.linear
)
QUADRATIC: Family[QuadraticParameters, QuadraticRule] = Family(
    fit_quadratic,
    lambda rule, present: {
        "shrinkage": tuple(rule.shrinkages[k] for k in present),
        "pooling": rule.pooling,
    },
    _refit_quadratic,
    closed_forms.quadratic,
)


def leave_one_out(
    rows: LabelledRows, parameters: P, needs: Needs, family: Family[P, R]
) -> Fit[Scores]:
    """Return the scores, and the rows that the closed form gave."""
    summary = summarise(rows, needs)
    fit = family.fit(summary, parameters)
    parameters = parameters._with(n_components=None, min_class_size=1)
    units, unit_of_row = _units(rows, summary, fit.is_chosen and needs.for_search)
    count, every_class = len(units.codes), np.arange(len(rows.classes))
    groups = np.arange(count) if units.groups is None else units.groups
    alone = np.bincount(groups)[groups] == 1
    # The last row stands for those of no weight.
    scores = Scores(np.zeros((count + 1, len(rows.classes))), np.zeros(count + 1, bool))
    refits = []
    for picks, chosen in _choices(units, summary, parameters, family, fit):
        rule, fixed = chosen, parameters._with(**family.choice(chosen, every_class))
        if chosen is not fit.rule:
            with _progress.reporting(None):
                rule = family.fit(summary, fixed).rule
        singles = picks[alone[picks]]
        if len(singles) and (found := family.closed_form(units, singles, summary, fixed, rule)):
            scores.values[singles], scores.sound[singles] = found
        refits += [(group, rule) for group in np.unique(groups[picks[~scores.sound[picks]]])]

    for done, (group, rule) in enumerate(refits):
        _progress.report("refits", done, len(refits))
        left_out, rest = (
            np.flatnonzero(groups == group),
            units.take(np.flatnonzero(groups != group)),
        )
        present = np.searchsorted(rows.classes, rest.classes)
        scores.values[left_out], scores.sound[left_out] = -np.inf, False  # A class may be gone.
        scores.values[np.ix_(left_out, present)] = 0.0
        if len(present) > 1:
            fixed = parameters._with(
                **family.choice(rule, present), priors=tuple(rule.priors[present].tolist())
            )
            with _progress.reporting(None):
                other = family.refit(summarise(rest, needs), fixed)
            scores.values[np.ix_(left_out, present)] = _log_posteriors(
                other, units.X.take(left_out)
            )
    if refits:
        _progress.report("refits", len(refits), len(refits))

    result = Scores(scores.values[unit_of_row], scores.sound[unit_of_row])
    if len(unseen := np.flatnonzero(unit_of_row < 0)):
        rule_of_all = family.refit(
            summary, parameters._with(**family.choice(fit.rule, every_class))
        )
        result.values[unseen], result.sound[unseen] = (
            _log_posteriors(rule_of_all, rows.X.take(unseen)),
            True,
        )
    return Fit(result, fit.notices)


def _units(
    rows: LabelledRows, summary: ClassSummary, find_repeats: bool
) -> tuple[LabelledRows, Indices]:
    """The rows to leave out, with copies merged where the search merged them."""
    if rows.groups is not None or find_repeats:
        units, unit_of_row, _ = independent_units(summary.moments, rows)
        if unit_of_row is not None:
            return units, unit_of_row
    return rows.positive()


def _choices(
    units: LabelledRows, summary: ClassSummary, parameters: P, family: Family[P, R], fit: Fit[R]
) -> Iterator[tuple[Indices, R]]:
    """Sets of rows, each with a rule whose shrinkage was chosen without them."""
    folds = np.full(len(units.codes), -1)
    if fit.is_chosen:
        folds = deal(units, ranks(units, summary.moments), _policy.FOLDS)
    for fold in np.flatnonzero(np.bincount(folds + 1)) - 1:
        rule, rest = fit.rule, np.flatnonzero(folds != fold)
        if fold >= 0 and len(rest) > len(units.classes):
            _progress.report("folds", int(fold), _policy.FOLDS)
            with _progress.reporting(None):
                rule = family.fit(summarise(units.take(rest), summary.needs), parameters).rule
        yield np.flatnonzero(folds == fold), rule


def _log_posteriors(rule: GaussianRule, X: DataMatrix) -> Floats:
    values = rule.classify(X, AS_LOG_PROBA, rule.log_priors)
    if values is None:
        raise ComputationError("the scores of a row overflow once it is left out")
    return values
