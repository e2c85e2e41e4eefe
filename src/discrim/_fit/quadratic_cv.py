"""Choose one α for all of QDA's classes by closed-form leave-one-out errors."""

from __future__ import annotations

import numpy as np

from discrim._fit.cross_validation import GRID, best_on_grid
from discrim._fit.leave_one_out import quadratic_closed_form
from discrim._fit.quadratic import ClassCovariances, assemble, choose_all
from discrim._fit.sample import THIN_RATIO
from discrim._fit.shrinkage import rows_are_gone
from discrim.options import CV, LedoitWolf, Manual, Shrinkage


def resolve_cv(classes: ClassCovariances, rule: Shrinkage | None) -> Shrinkage | None:
    """Replace `CV` by the amount that it chooses. Other rules pass through."""
    if not isinstance(rule, CV):
        return rule
    rows = classes.sample.rows
    if rows is None:
        raise rows_are_gone()
    # As for LDA, a row's copies go out with it on thin data.
    rows = rows.distinct((THIN_RATIO * classes.pool.n_varying + 1) * len(rows.classes)) or rows
    weights = np.ones(len(rows.codes)) if rows.weights is None else rows.weights
    errors = np.zeros(len(GRID))
    for index, alpha in enumerate(GRID.tolist()):
        choices, whitened = choose_all(classes, Manual(alpha, rule.target))
        scores = quadratic_closed_form(rows, classes, choices, assemble(classes, choices, whitened))
        errors[index] = weights[scores.values.argmax(axis=1) != rows.codes].sum()
    choices, _ = choose_all(classes, LedoitWolf(rule.target))
    preferred = float(np.mean([choice.alpha for choice in choices]))
    return Manual(best_on_grid(errors, preferred), rule.target)
