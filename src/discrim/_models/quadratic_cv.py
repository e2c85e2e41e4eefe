"""QDA's rules that judge an amount of shrinkage by its closed-form leave-one-out errors."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from discrim._covariance.amounts import rows_are_gone
from discrim._data.rows import LabelledRows, join_rows
from discrim._models.leave_one_out import quadratic_closed_form
from discrim._models.quadratic import (
    Choice,
    ClassCovariances,
    build,
    fit_quadratic,
    thin_data_warning,
)
from discrim._rule.gaussian import QuadraticModel
from discrim._rule.scoring import by_number
from discrim._select.search import GRID, best_on_grid
from discrim._summary.summary import THIN_RATIO
from discrim._types import Floats, Mask
from discrim.options import CV, Adaptive, LedoitWolf, Shrinkage

TRAINING_ERROR = 0.05  # Thin classes fit their own rows better than this, unless overshrunk.
CLEAR_GAIN = 0.5  # The share of Ledoit and Wolf's errors that another amount must come under.
TRIAL_ROWS = 1000  # Of a large class, for a second opinion.


def fit_by_rule(
    classes: ClassCovariances, rule: Shrinkage | None
) -> tuple[QuadraticModel, list[Choice]]:
    """Fit QDA with any rule."""
    if isinstance(rule, CV):
        if classes.summary.rows is None:
            raise rows_are_gone()
        _, choices = fit_quadratic(classes, LedoitWolf(rule.target))
        trial = _Trial.of(classes.summary.rows, classes.pool.n_varying, np.ones(len(choices), bool))
        choices, _ = _cross_validate(classes, trial, choices, range(len(choices)))
        return build(classes, choices), choices

    model, choices = fit_quadratic(classes, rule)
    if isinstance(rule, Adaptive) and any(choice.alpha for choice in choices):
        better = second_opinion(classes, choices, model)
        if better is not None:
            model, choices = build(classes, better), better
        model.notices.append(thin_data_warning(classes, choices))
    return model, choices


def second_opinion(
    classes: ClassCovariances, choices: list[Choice], model: QuadraticModel
) -> list[Choice] | None:
    """Return one amount for the shrunk classes, if their own amounts classify far worse.

    On spectra, Ledoit and Wolf's amounts swamp the small variances that tell the classes apart,
    and their differences then decide the prediction through the determinants alone.
    """
    summary, enough = classes.summary, THIN_RATIO * classes.pool.n_varying
    dofs = np.array([part.moments.dof for part in summary.parts])
    shrunk = np.array([choice.alpha > 0 for choice in choices])
    thin = shrunk & (dofs > 0) & (dofs < enough)
    rows = summary.rows
    if rows is None and all(part.chunks for part in summary.parts):
        rows = join_rows([chunk for part in summary.parts for chunk in part.chunks])
    # An amount that suits the thin classes may rob the others, so all must be there to count.
    if rows is None or not thin.any():
        return None
    trial = _Trial.of(rows, classes.pool.n_varying, whole=thin)
    winners = model.classify(trial.rows.X, by_number(len(choices)), model.log_priors)
    own = thin[trial.rows.codes]
    wrong = np.asarray(winners != trial.rows.codes)[own]
    if np.average(wrong, weights=trial.emphasis[own]) <= TRAINING_ERROR:
        return None
    better, errors = _cross_validate(classes, trial, choices, np.flatnonzero(shrunk).tolist())
    return better if errors < CLEAR_GAIN * trial.errors(classes, choices) else None


class _Trial(NamedTuple):
    """Rows to leave out in turn, and the weight for which each one stands."""

    rows: LabelledRows
    emphasis: Floats

    @staticmethod
    def of(rows: LabelledRows, columns: int, whole: Mask) -> _Trial:
        """Take every row of the `whole` classes, and evenly spaced rows of the others."""
        # As for LDA, a row's copies are left out with it on thin data.
        rows = rows.distinct((THIN_RATIO * columns + 1) * len(rows.classes)) or rows
        strides = np.where(whole, 1, -(-rows.counts // TRIAL_ROWS))
        picks = np.concatenate(
            [np.flatnonzero(rows.codes == k)[::stride] for k, stride in enumerate(strides.tolist())]
        )
        weights = np.ones(len(picks)) if rows.weights is None else rows.weights[picks]
        codes = rows.codes[picks]
        # The class totals stay, since a row is left out of its whole class.
        taken = replace(rows, X=rows.X.take(picks), codes=codes, weights=weights)
        return _Trial(taken, weights * strides[codes])

    def errors(self, classes: ClassCovariances, choices: list[Choice]) -> float:
        scores = quadratic_closed_form(self.rows, classes, choices, build(classes, choices))
        return float(self.emphasis[scores.values.argmax(axis=1) != self.rows.codes].sum())


def _cross_validate(
    classes: ClassCovariances, trial: _Trial, choices: list[Choice], members: Sequence[int]
) -> tuple[list[Choice], float]:
    """Give the member classes the one amount with the fewest errors, and return those too."""

    def with_amount(alpha: float) -> list[Choice]:
        return [
            classes.feasible(k, choice._replace(alpha=alpha)) if k in members else choice
            for k, choice in enumerate(choices)
        ]

    errors: Floats = np.array([trial.errors(classes, with_amount(a)) for a in GRID.tolist()])
    preferred = float(np.mean([choices[k].alpha for k in members]))
    return with_amount(best_on_grid(errors, preferred)), float(errors.min())
