"""QDA's rules that judge an amount of shrinkage by its closed-form leave-one-out errors."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from discrim._fit.cross_validation import GRID, best_on_grid
from discrim._fit.leave_one_out import quadratic_closed_form
from discrim._fit.model import QuadraticModel
from discrim._fit.quadratic import Choice, ClassCovariances, build, fit_quadratic, thin_data_warning
from discrim._fit.rows import Rows, join_rows
from discrim._fit.sample import THIN_RATIO
from discrim._fit.scoring import by_number
from discrim._fit.shrinkage import rows_are_gone
from discrim._types import Floats
from discrim.options import CV, Adaptive, LedoitWolf, Shrinkage

TRAINING_ERROR = 0.05  # Thin classes fit their own rows better than this, unless overshrunk.
CLEAR_GAIN = 0.5  # The share of Ledoit and Wolf's errors that another amount must come under.


def fit_by_rule(
    classes: ClassCovariances, rule: Shrinkage | None
) -> tuple[QuadraticModel, list[Choice]]:
    """Fit QDA with any rule."""
    if isinstance(rule, CV):
        if classes.sample.rows is None:
            raise rows_are_gone()
        _, choices = fit_quadratic(classes, LedoitWolf(rule.target))
        everyone = range(len(choices))
        choices, _ = _cross_validate(classes, _distinct(classes.sample.rows), choices, everyone)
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
    """Return one amount for the thin classes, if their own amounts classify far worse.

    On spectra, Ledoit and Wolf's amounts swamp the small variances that tell the classes apart,
    and their differences then decide the prediction through the determinants alone.
    """
    parts, enough = classes.sample.parts, THIN_RATIO * classes.pool.n_varying
    thin = [
        k for k, choice in enumerate(choices) if choice.alpha and 0 < parts[k].moments.dof < enough
    ]
    chunks = [rows for k in thin if (rows := parts[k].rows) is not None]
    if not thin or len(chunks) < len(thin):
        return None
    rows = _distinct(join_rows(chunks))
    rows = replace(
        rows,
        classes=model.classes,
        codes=np.array(thin, np.int32)[rows.codes],
        totals=classes.sample.moments.totals,
    )
    wrong = model.classify(rows.table, by_number(len(choices)), model.log_priors) != rows.codes
    if np.average(wrong, weights=rows.weights) <= TRAINING_ERROR:
        return None
    better, errors = _cross_validate(classes, rows, choices, thin)
    return better if errors < CLEAR_GAIN * _errors(classes, rows, choices) else None


def _distinct(rows: Rows) -> Rows:
    """As for LDA, a row's copies are left out with it on thin data."""
    return rows.distinct((THIN_RATIO * rows.table.shape[1] + 1) * len(rows.classes)) or rows


def _cross_validate(
    classes: ClassCovariances, rows: Rows, choices: list[Choice], members: Sequence[int]
) -> tuple[list[Choice], float]:
    """Give the member classes the one amount with the fewest errors, and return those too."""

    def with_amount(alpha: float) -> list[Choice]:
        return [
            classes.feasible(k, choice._replace(alpha=alpha)) if k in members else choice
            for k, choice in enumerate(choices)
        ]

    errors: Floats = np.array([_errors(classes, rows, with_amount(a)) for a in GRID.tolist()])
    preferred = float(np.mean([choices[k].alpha for k in members]))
    return with_amount(best_on_grid(errors, preferred)), float(errors.min())


def _errors(classes: ClassCovariances, rows: Rows, choices: list[Choice]) -> float:
    scores = quadratic_closed_form(rows, classes, choices, build(classes, choices))
    wrong = scores.values.argmax(axis=1) != rows.codes
    return float(wrong.sum() if rows.weights is None else rows.weights[wrong].sum())
