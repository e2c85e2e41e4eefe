"""The rules that judge an amount of shrinkage by its closed-form leave-one-out errors."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from discrim._covariance.amounts import InTargetUnits, ledoit_wolf, oas, rows_are_gone
from discrim._covariance.by_class import ClassCovariances
from discrim._covariance.within import WithinCovariance
from discrim._data.rows import LabelledRows, join_rows
from discrim._names import listed
from discrim._policy import CLEAR_GAIN, CV_SIZE, THIN_RATIO, TRAINING_ERROR, TRIAL_ROWS
from discrim._rule.priors import log_of
from discrim._rule.scoring import by_number
from discrim._select.rules import Choice, ClassChoices, Formula, Given, Rule, shrink_class
from discrim._select.search import GRID, best_on_grid, cross_validate
from discrim._solve.route import factor
from discrim._types import Floats, Mask
from discrim.errors import ThinDataWarning
from discrim.options import CV, NO_SHRINKAGE, Manual, Shrinkage

UNSHRUNK = Manual(0.0, "diagonal", pooled="target")


class Search(Rule):
    priors: Any = None

    def __init__(self, value: Shrinkage) -> None:
        self._always, self._target = isinstance(value, CV), value.target

    def for_pool(
        self, pool: WithinCovariance, ridge: float, tolerance: float, means: Any
    ) -> Choice:
        def by_errors(scaled: InTargetUnits) -> float:
            return cross_validate(scaled, means[0], log_of(means[1]))

        if self._always:
            return Formula(by_errors, self._target).for_pool(pool, ridge, tolerance, means)
        columns = pool.n_varying
        evidence = pool.summary.evidence(columns)
        if evidence >= THIN_RATIO * columns:
            return Given(NO_SHRINKAGE).for_pool(pool, ridge, tolerance, means)
        amount = by_errors if min(evidence + len(means[1]), columns) <= CV_SIZE else ledoit_wolf
        return _warned(amount if pool.summary.chunks else oas, pool, ridge, tolerance, evidence)

    def when_oversampled(
        self, pool: WithinCovariance, ridge: float, tolerance: float, rank: int
    ) -> Choice:
        # Leave-one-out would be fooled too, by the rows that were made from the one left out.
        return _warned(ledoit_wolf if pool.summary.source else oas, pool, ridge, tolerance, rank)

    def for_classes(self, classes: ClassCovariances) -> ClassChoices:
        plain = (
            ClassCovariances(classes.summary, classes.pooling, classes.unbiased)
            if classes.toward_unit
            else classes
        )
        if self._always:
            if plain.summary.rows is None:
                raise rows_are_gone()
            amounts = Formula(ledoit_wolf, self._target).for_classes(plain).applied
            trial = _Trial.of(
                plain.summary.rows, plain.pool.n_varying, np.ones(len(amounts), bool), self.priors
            )
            return Given(
                *_cross_validate(plain, trial, amounts, range(len(amounts)))[0]
            ).for_classes(classes)
        choices = Given(UNSHRUNK).for_classes(plain)
        regular_again(choices, thin_too=True)
        shrunk = [k for k, each in enumerate(choices.applied) if each.alpha]
        better = second_opinion(choices, self.priors) if shrunk else None
        if better or plain is not classes:
            choices = Given(*(better or choices.applied)).for_classes(classes)
        return _with_warning(choices, shrunk) if shrunk else choices


def _warned(
    amount: Any, pool: WithinCovariance, ridge: float, tolerance: float, evidence: int
) -> Choice:
    choice = Formula(amount, "diagonal").for_pool(pool, ridge, tolerance, None)
    name = {ledoit_wolf: "LedoitWolf", oas: "OAS"}.get(amount, "CV")
    warning = ThinDataWarning(
        f"{evidence} degrees of freedom are few for {pool.n_varying} varying columns, so the "
        f"covariance was shrunk by {choice.applied.alpha:.3g} toward its diagonal, as chosen by "
        f"Shrinkage.{name}(). To choose otherwise, or to silence this, "
        'pass shrinkage="cv", "auto", a number, or None'
    )
    return choice._replace(notices=(warning,))


def _with_warning(choices: ClassChoices, shrunk: list[int]) -> ClassChoices:
    labels = choices.space.classes.summary.moments.classes.tolist()
    amounts = listed([f"{labels[k]!r} by {choices.applied[k].alpha:.3g}" for k in shrunk])
    warning = ThinDataWarning(
        "classes that are not full rank, or have few rows for the columns, were shrunk toward the "
        f"pooled diagonal: {amounts}. To choose otherwise, or to silence this, pass shrinkage="
    )
    return choices._replace(notices=(*choices.notices, warning))


def regular_again(choices: ClassChoices, thin_too: bool = False) -> None:
    """Shrink the unshrunk classes that are singular, by Ledoit and Wolf's amount."""
    classes = choices.space.classes
    columns, pooling = classes.pool.n_varying, classes.pooling
    for k, within in enumerate(classes.withins):
        evidence = classes.summary.by_class[k].evidence(columns)
        if pooling:
            evidence = (1 - pooling) * evidence + pooling * classes.summary.evidence(columns)
        thin = thin_too and evidence < THIN_RATIO * columns
        if choices.applied[k].alpha or (
            not thin and choices.space.is_spanned_by(choices.factored[k])
        ):
            continue
        alpha = 1.0
        if within.n_varying:  # From two rows, Ledoit and Wolf's estimate is zero.
            amount = ledoit_wolf if within.summary.source else oas
            alpha = max(amount(InTargetUnits(within, classes.pool.spread)), 1 / (evidence + 1))
        choices.applied[k], covariance, _ = shrink_class(classes, k, UNSHRUNK._with(alpha=alpha))
        choices.factored[k] = factor(covariance)


def rescue(choices: ClassChoices, allowed: Mask, priors: Any) -> ClassChoices:
    """Shrink the singular classes among those allowed."""
    classes = choices.space.classes
    p = classes.summary.moments.n_features
    singular = [
        k
        for k, own in enumerate(choices.factored)
        if allowed[k] and own.rank < p and own.rank < choices.space.factored.rank
    ]
    if not singular:
        return choices
    unshrunk = not any(each.alpha for each in choices.applied)
    for k in singular:
        # OAS needs no rows, so that weights, repeated rows and streams all get the same amount.
        within = classes.withins[k]
        alpha = oas(InTargetUnits(within, classes.pool.spread)) if within.n_varying else 1.0
        choices.applied[k], covariance, _ = shrink_class(classes, k, UNSHRUNK._with(alpha=alpha))
        choices.factored[k] = factor(covariance)
    if unshrunk and (better := second_opinion(choices, priors)) is not None:
        choices = Given(*better).for_classes(classes)._replace(notices=choices.notices)
    return _with_warning(choices, singular)


def second_opinion(chosen: ClassChoices, priors: Any) -> list[Manual] | None:
    """Return one amount for the shrunk classes, if their own amounts classify far worse.

    On spectra, Ledoit and Wolf's amounts swamp the small variances that tell the classes apart,
    and their differences then decide the prediction through the determinants alone.
    """
    from discrim._models.quadratic import assemble

    classes, choices = chosen.space.classes, chosen.applied
    summary, enough = classes.summary, THIN_RATIO * classes.pool.n_varying
    dofs = np.array([part.moments.dof for part in summary.by_class])
    shrunk = np.array([choice.alpha > 0 for choice in choices])
    thin = shrunk & (dofs > 0) & (dofs < enough)
    rows = summary.rows
    if rows is None and all(part.chunks for part in summary.by_class):
        rows = join_rows([chunk for part in summary.by_class for chunk in part.chunks])
    # An amount that suits the thin classes may rob the others, so all must be there to count.
    if rows is None or not thin.any():
        return None
    trial = _Trial.of(rows, classes.pool.n_varying, thin, priors)
    model = assemble(chosen, priors).rule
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
    priors: Any

    @staticmethod
    def of(rows: LabelledRows, columns: int, whole: Mask, priors: Any) -> _Trial:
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
        return _Trial(taken, weights * strides[codes], priors)

    def errors(self, classes: ClassCovariances, choices: list[Manual]) -> float:
        from discrim._models.leave_one_out import quadratic_closed_form
        from discrim._models.quadratic import assemble

        model = assemble(Given(*choices).for_classes(classes), self.priors).rule
        scores = quadratic_closed_form(self.rows, classes, model.shrinkages, model)
        return float(self.emphasis[scores.values.argmax(axis=1) != self.rows.codes].sum())


def _cross_validate(
    classes: ClassCovariances, trial: _Trial, choices: list[Manual], members: Sequence[int]
) -> tuple[list[Manual], float]:
    """Give the member classes the one amount with the fewest errors, and return those too."""

    def with_amount(alpha: float) -> list[Manual]:
        return [
            choice._with(alpha=alpha) if k in members else choice
            for k, choice in enumerate(choices)
        ]

    errors: Floats = np.array([trial.errors(classes, with_amount(a)) for a in GRID.tolist()])
    preferred = float(np.mean([choices[k].alpha for k in members]))
    return with_amount(best_on_grid(errors, preferred)), float(errors.min())
