"""From nothing, through chunks or one fit, to a solved model.

All that an estimator has learnt is one value, assigned once a step has succeeded. So a failed fit
changes nothing, and a thread that is predicting sees the old model or the new one.
"""

from __future__ import annotations

import sys
import warnings
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, ClassVar, Generic, Self, TypeVar

import numpy as np

from discrim._data.features import Columns
from discrim._data.rows import LabelledRows
from discrim._locked import Locked
from discrim._models.fit import Fit
from discrim._summary.stream import Stream
from discrim._summary.summary import ClassSummary, Needs, summarise
from discrim._types import Array, read_only
from discrim.errors import DiscrimWarning, InvalidInputError, NotFittedError

P = TypeVar("P")  # The plan: the parameters as they were at the last fit or chunk.
S = TypeVar("S")  # What solving gives.


@dataclass(eq=False, repr=False)
class State(Generic[P, S]):
    """A solved model, the statistics to continue from, or both. Only `solved` is ever set later."""

    plan: P
    classes: Array
    columns: Columns
    statistics: Stream | None
    solved: S | None
    streaming: bool  # More rows are expected.
    pickles_statistics: bool = True

    def __reduce__(self) -> tuple[Any, ...]:
        # A pickle holds training rows only if it is of a stream, which cannot go on without them.
        statistics = self.statistics if self.pickles_statistics else None
        if statistics is not None and not self.streaming:
            summary = statistics.summary.without_rows()
            statistics = Stream(summary) if summary else None
        return State, (
            self.plan,
            self.classes,
            self.columns,
            statistics,
            self.solved,
            self.streaming,
        )

    def __deepcopy__(self, memo: object) -> Self:
        return replace(self)  # What the twins share never changes.


class Learner(Locked, Generic[P, S]):
    """A subclass says what its plan needs of the rows, and how to solve it."""

    _CANNOT_CONTINUE: ClassVar[str]
    _PICKLES_STATISTICS: ClassVar[bool] = True  # Those of a `fit`. A stream's always go with it.

    _state: State[P, S] | None = None

    def _needs(self, plan: P) -> Needs:
        raise NotImplementedError

    def _solve(self, summary: ClassSummary, plan: P, streaming: bool) -> Fit[S]:
        raise NotImplementedError

    def _fit_rows(self, rows: LabelledRows, plan: P) -> Self:
        return self._fit_summary(summarise(rows, self._needs(plan)), plan)

    def _fit_summary(self, summary: ClassSummary, plan: P) -> Self:
        solved, notices, _, needs_rows = self._solve(summary, plan, streaming=False)
        warn_of(notices)
        statistics = Stream(summary.retained(accurate=needs_rows))
        classes, columns = statistics.classes, statistics.columns
        state = State(plan, classes, columns, statistics, solved, False, self._PICKLES_STATISTICS)
        with self._lock:
            self._state = state
        return self

    def _columns_so_far(self) -> Columns | None:
        """The columns that the next chunk must have."""
        if self._state is not None and self._state.statistics is None:
            raise InvalidInputError(
                f"this model holds no statistics to continue from: {self._CANNOT_CONTINUE}"
            )
        return self._state.columns if self._state else None

    def _add_chunk(self, rows: LabelledRows | None, plan: P, allowed: Any) -> Self:
        """Add rows, if any. The caller holds the lock, since it read `_columns_so_far`."""
        stream = self._state.statistics if self._state else None
        if rows is not None:
            stream = Stream.of(rows, self._needs(plan)) if stream is None else stream.extended(rows)
        if stream is None:
            return self
        if allowed is not None:
            known = _as_set(allowed)
            if unknown := [label for label in stream.classes.tolist() if label not in known]:
                raise InvalidInputError(f"the labels {unknown[:5]} are not among classes")
        self._state = State(plan, stream.classes, stream.columns, stream, None, True)
        return self

    def _learnt(self) -> State[P, S]:
        state = self._state
        if state is None:
            error = _not_fitted_error(sys.modules.get("sklearn.exceptions"))
            raise error(f"this {type(self).__name__} is not fitted yet; call fit first")
        return state

    def _solved(self, state: State[P, S] | None = None) -> S:
        state = state or self._state or self._learnt()
        if state.solved is None:
            assert state.statistics is not None
            solved, notices, *_ = self._solve(state.statistics.summary, state.plan, streaming=True)
            warn_of(notices)
            state.solved = solved
        return state.solved

    @property
    def classes_(self) -> Array:
        """The sorted class labels."""
        return read_only(self._learnt().classes)

    @property
    def n_features_in_(self) -> int:
        """The number of columns in the training data."""
        return self._learnt().columns.count

    def __sklearn_is_fitted__(self) -> bool:
        return self._state is not None


def _as_set(classes: Any) -> set[Any]:
    # NumPy would take a set, a mapping's keys or an iterator for one object.
    if isinstance(classes, Iterable) and not hasattr(classes, "__array__"):
        classes = [classes] if isinstance(classes, str | bytes) else list(classes)
    try:
        return set(np.asarray(classes, object).ravel().tolist())
    except (TypeError, ValueError):
        raise InvalidInputError(f"classes must hold labels, not {classes!r:.40}") from None


@cache
def _not_fitted_error(sklearn_exceptions: Any) -> type[NotFittedError]:
    """If the program has loaded scikit-learn, the error is caught under that library's name too."""
    if sklearn_exceptions is None:
        return NotFittedError
    members = {
        "__module__": NotFittedError.__module__,
        "__reduce__": lambda self: (NotFittedError, self.args),
    }
    return type("NotFittedError", (NotFittedError, sklearn_exceptions.NotFittedError), members)


def warn_of(notices: Iterable[DiscrimWarning]) -> None:
    """Issue a fit's warnings, from the first caller outside discrim."""
    for notice in notices:
        level, frame = 1, sys._getframe()
        while frame.f_back and frame.f_globals.get("__name__", "").startswith("discrim."):
            level, frame = level + 1, frame.f_back
        warnings.warn(notice, stacklevel=level)
