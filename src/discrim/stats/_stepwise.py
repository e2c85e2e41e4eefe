"""Select features by Wilks' lambda."""

from __future__ import annotations

import math
import warnings
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

import numpy as np

from discrim._data.arguments import as_number, as_optional_count
from discrim._data.names import feature_labels
from discrim._data.training import read_rows
from discrim._names import listed
from discrim._summary import summarise
from discrim._types import Floats, Mask
from discrim.errors import InvalidInputError, InvalidParameterError, SeparatorWarning
from discrim.stats._printed import Selection
from discrim.stats._results import Step
from discrim.stats._study import Study
from discrim.stats._sweep import Sweep
from discrim.stats._tails import f_tail

METHODS = ("stepwise", "forward", "backward")
TIE = 1e-8  # Partial F values this close are equal, so that rounding does not pick the column.
SEPARATION = 1e4  # Times the least usable sum of squares: the means differ where no row does.
SPARE_DOF = 5  # With fewer degrees of freedom left, a residual can vanish by luck.
SEPARATES = "separates the classes perfectly"


def stepwise(
    X: Any,
    y: Any,
    sample_weight: Any = None,
    *,
    method: Literal["stepwise", "forward", "backward"] = "stepwise",
    p_enter: float = 0.05,
    p_remove: float = 0.10,
    max_features: int | None = None,
    force: Iterable[str | int] = (),
    tolerance: float = 1e-8,
    feature_names: Iterable[object] | None = None,
) -> Selection:
    """Choose features one at a time, by the partial F test of Wilks' lambda.

    The p-values steer the search. They are not valid tests, since each is the best of many.

    Parameters
    ----------
    X, y, sample_weight : as for `LDA.fit`
    method : "stepwise", "forward" or "backward"
        Forward only enters features. Stepwise also tries removals after each entry. Backward
        starts from all the features, and only removes them.
    p_enter, p_remove : float from 0 to 1
        The best feature enters if its p-value is at most `p_enter`, and the worst leaves if its
        p-value is above `p_remove`. ``method="forward", p_enter=1`` ranks every feature.
    max_features : int, optional
        Enter no more than this many; backward, remove until no more remain.
    force : names or positions of columns
        These enter first, whatever their F, and never leave. They count toward `max_features`.
    tolerance : float from 0 to 1
        Skip a feature if the selected ones leave no more than this share of its within-class
        variance unexplained.
    feature_names : one name for each column, optional

    Returns
    -------
    Selection
    """
    if method not in METHODS:
        raise InvalidParameterError("method", f"{method!r} is not one of {list(METHODS)}")
    p_enter, p_remove = as_number("p_enter", p_enter, 1), as_number("p_remove", p_remove, 1)
    if method == "stepwise" and p_enter > p_remove:
        raise InvalidParameterError(
            "p_enter", f"above p_remove={p_remove:g}, a feature could enter and leave for ever"
        )
    limit = as_optional_count("max_features", max_features) or math.inf
    tolerance = as_number("tolerance", tolerance, 1)
    rows = read_rows(X, y, sample_weight)
    features = feature_labels(feature_names, rows.names, rows.X.shape[1])

    forced = _positions(force, features)
    if len(forced) > limit:
        raise InvalidParameterError("force", f"{len(forced)} columns exceed max_features={limit}")

    search = _Search(Study(summarise(rows)), features, tolerance)
    search.force(forced)
    if method == "backward":
        stopped = search.backward(p_remove, limit)
    else:
        stopped = search.forward(p_enter, p_remove if method == "stepwise" else None, limit)
    skipped = search.skipped
    if separators := [repr(features[j]) for j, why in skipped.items() if why.startswith(SEPARATES)]:
        message = (
            f"not selected, since F is infinite: {listed(separators)}. Each {SEPARATES}, alone "
            "or with the selected columns; if it is not a leaked label, use it"
        )
        warnings.warn(SeparatorWarning(message), stacklevel=2)
    columns, wilks = np.array(search.sweep.order, np.intp), search.sweep.wilks_lambda
    return Selection(method, features, columns, wilks, tuple(search.steps), skipped, stopped)


def _positions(force: Any, features: tuple[str, ...]) -> list[int]:
    is_one = isinstance(force, str) or not isinstance(force, Iterable)
    columns = []
    for each in [force] if is_one else force:
        is_position = isinstance(each, int | np.integer) and not isinstance(each, bool)
        if is_position and 0 <= each < len(features):
            columns.append(int(each))
        elif isinstance(each, str) and features.count(each) == 1:
            columns.append(features.index(each))
        else:
            raise InvalidParameterError(
                "force", f"{each!r} is not the name or the position of exactly one column"
            )
    return list(dict.fromkeys(columns))


class _Test(NamedTuple):
    F: float
    df1: float
    df2: float
    p_value: float


class _Search:
    """`forward` and `backward` return why they stopped."""

    def __init__(self, study: Study, features: tuple[str, ...], tolerance: float) -> None:
        self.study, self.features = study, features
        self.sweep = Sweep(study, tolerance)
        self.steps: list[Step] = []
        self.skipped: dict[int, str] = {}
        self.forced: Mask = np.zeros(len(features), bool)

    @property
    def size(self) -> int:
        return len(self.sweep.order)

    @property
    def spare_dof(self) -> float:
        return min(self.study.evidence, self.study.within_df) - self.size

    @property
    def removable(self) -> Mask:
        return self.sweep.inside & ~self.forced

    def force(self, columns: list[int]) -> None:
        for column in columns:
            test = self._test(self.sweep.odds()[column], self.size)
            if self.spare_dof < 1 or not self.sweep.free[column] or not self.sweep.enter(column):
                raise InvalidParameterError(
                    "force",
                    f"{self.features[column]!r} cannot enter: given the columns forced before it, "
                    "it has no spread left within classes",
                )
            self.forced[column] = True
            self._record("enter", column, test)

    def forward(self, p_enter: float, p_remove: float | None, limit: float) -> str:
        stopped = None
        while stopped is None:
            stopped = self._enter_best(p_enter, limit)
            while stopped is None and p_remove is not None and self.removable.sum() > 1:
                column, test = self._worst()
                # A feature that has just entered meets the same test again, apart from rounding.
                if test.p_value <= p_remove or column == self.steps[-1].column:
                    break
                self._remove(column, test)
        self._note_skipped("the selected columns")
        return stopped

    def backward(self, p_remove: float, limit: float) -> str:
        sweep, columns = self.sweep, self.study.within.n_varying
        for column in range(len(self.features)):
            if self.spare_dof >= 1 and sweep.free[column]:
                sweep.enter(column)
        if self.spare_dof < 1 and self.size < columns:
            raise InvalidInputError(
                f"backward selection starts from all {columns} varying columns, but there are only "
                f'{self.size} degrees of freedom within classes; use method="stepwise"'
            )
        self._note_skipped("earlier columns")
        while self.removable.any():
            column, test = self._worst()
            if test.p_value <= p_remove and self.size <= limit:
                return self._next("worst", column, test, f"not above p_remove={p_remove:g}")
            self._remove(column, test)
        return "no feature is left to remove"

    def _enter_best(self, p_enter: float, limit: float) -> str | None:
        if self.size >= limit:
            return f"max_features={limit} was reached"
        if self.spare_dof < 1:
            return "no degrees of freedom are left, so the later steps fit noise"
        while (free := self.sweep.free).any():
            odds = self.sweep.odds()
            column = _first_near(odds, free, odds[free].max())
            test = self._test(odds[column], self.size)
            if test.p_value > p_enter:
                return self._next("best", column, test, f"above p_enter={p_enter:g}")
            if self.sweep.enter(column):
                self._record("enter", column, test)
                return None
        return "no feature is left to enter"

    def _worst(self) -> tuple[int, _Test]:
        odds, among = self.sweep.odds(), self.removable
        column = _first_near(odds, among, odds[among].min())
        return column, self._test(odds[column], self.size - 1)

    def _remove(self, column: int, test: _Test) -> None:
        self.sweep.remove(column)
        self._record("remove", column, test)

    def _test(self, odds: float, others: int) -> _Test:
        df1, df2 = self.study.between_df, self.study.within_df - others
        F = float(odds * df2 / df1)
        return _Test(F, df1, df2, float(f_tail(F, df1, df2)))

    def _record(self, action: Literal["enter", "remove"], column: int, test: _Test) -> None:
        name = self.features[column]
        self.steps.append(Step(action, column, name, *test, self.sweep.wilks_lambda, self.size))

    def _next(self, kind: str, column: int, test: _Test, verdict: str) -> str:
        name = self.features[column]
        return f"the {kind} remaining feature, {name!r}, has p = {test.p_value:.3g}, {verdict}"

    def _note_skipped(self, others: str) -> None:
        study, sweep = self.study, self.sweep
        apart = sweep.between_over_floor() > SEPARATION
        for j in np.flatnonzero(~(sweep.inside | sweep.free)).tolist():
            if study.within.spread[j] == 0:
                self.skipped[j] = "constant" if study.constant[j] else SEPARATES
            elif apart[j] and self.spare_dof >= SPARE_DOF:
                self.skipped[j] = f"{SEPARATES}, with {others}"
            elif self.spare_dof >= 1:
                self.skipped[j] = f"a linear combination of {others}, within the tolerance"


def _first_near(odds: Floats, among: Mask, value: float) -> int:
    return int((among & (np.abs(odds - value) <= TIE * value)).argmax())
