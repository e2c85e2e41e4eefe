"""The life of an estimator: its parameters, its fit, and its files.

An estimator's fitted state is one immutable value, assigned once a fit has succeeded. So a failed
fit changes nothing, and a thread that is predicting sees the old model or the new one.
"""

from __future__ import annotations

import sys
import warnings
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Self, TypeVar

from discrim._data.rows import LabelledRows
from discrim._data.training import read_rows
from discrim._models.settings import CHECKS, Settings
from discrim._progress import Progress, reporting
from discrim._rule.gaussian import Model
from discrim._summary.summary import ClassSummary, observe
from discrim.errors import (
    InvalidInputError,
    InvalidParameterError,
    ModelFileError,
    NotFittedError,
)
from discrim.options import DiscriminantSolver
from discrim.statistics import ClassStatistics, extend

if TYPE_CHECKING:
    from discrim._files.fields import Fields
    from discrim._files.replace import Path

M = TypeVar("M", bound=Model)
T = TypeVar("T")


class Parameter(Generic[T]):
    """An attribute that is checked when it is set."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, instance: Estimator[Any] | None, owner: type | None = None) -> T:
        if instance is None:
            return self  # type: ignore[return-value]
        return instance.get_params()[self._name]  # type: ignore[no-any-return]

    def __set__(self, instance: Estimator[Any], value: Any) -> None:
        instance.set_params(**{self._name: value})


class State(Generic[M]):
    """A model, the summary to continue from, or both. A model is added once to a bare summary."""

    __slots__ = ("model", "summary", "streaming")

    def __init__(
        self, model: M | None, summary: ClassSummary | None, streaming: bool = False
    ) -> None:
        self.model, self.summary, self.streaming = model, summary, streaming


class Estimator(Generic[M]):
    _KIND: ClassVar[str]
    _DEFAULTS: ClassVar[dict[str, Any]]
    _PER_CLASS: ClassVar[bool]

    _settings: Settings
    _state: State[M] | None = None

    def _configure(self, **parameters: Any) -> None:
        defaults = self._DEFAULTS
        for name, value in parameters.items():
            if value is not defaults[name]:
                parameters[name] = CHECKS[name](name, value)
        self._settings = Settings(**parameters)

    def _solve(self, summary: ClassSummary) -> M:
        raise NotImplementedError

    @staticmethod
    def _read_model(fields: Fields) -> M:
        raise NotImplementedError

    # Parameters.

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters by name. No parameter has parameters, so `deep` does nothing."""
        parameters = {name: getattr(self._settings, name) for name in self._DEFAULTS}
        if isinstance(parameters["priors"], dict):
            parameters["priors"] = dict(parameters["priors"])
        return parameters

    def set_params(self, **parameters: Any) -> Self:
        """Check the parameters, then set them all. They take effect at the next fit."""
        for name in parameters.keys() - self._DEFAULTS.keys():
            raise InvalidParameterError(name, f"{self._KIND} takes only {list(self._DEFAULTS)}")
        self._configure(**self.get_params() | parameters)
        return self

    def _unfitted(self, **changes: Any) -> Self:
        return type(self)(**self.get_params() | changes)

    def __repr__(self) -> str:
        shown = [
            f"{name}={_clipped(repr(value))}"
            for name, value in self.get_params().items()
            if value != self._DEFAULTS[name]
        ]
        return f"{type(self).__name__}({', '.join(shown)})"

    # Fitting.

    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, progress: Progress = None) -> Self:
        """Fit the model, and return it.

        Parameters
        ----------
        X : (n, p) array, list of rows, data frame or sparse matrix
        y : n labels: integers, whole floats, booleans or text
        sample_weight : n counts, optional
            A weight of 3 equals three copies of the row, and 0 removes it.
        progress : callable or True, optional
            Called as ``progress(stage, done, total)``. True shows a tqdm bar.
        """
        if progress:
            with reporting(progress):
                return self.fit(X, y, sample_weight)
        return self._adopt(self._observe(read_rows(X, y, sample_weight)))

    def _observe(self, rows: LabelledRows) -> ClassSummary:
        return observe(rows, self._PER_CLASS, self._settings.solver is DiscriminantSolver.LSQR)

    def _adopt(self, summary: ClassSummary) -> Self:
        model = warn_of(self._solve(summary))
        self._state = State(model, summary.retained)
        return self

    def fit_statistics(self, statistics: ClassStatistics, *, progress: Progress = None) -> Self:
        """Fit the model to statistics, which are not changed and can serve other models."""
        if not isinstance(statistics, ClassStatistics):
            raise InvalidInputError(f"expected ClassStatistics, not {type(statistics).__name__}")
        with reporting(progress):
            return self._adopt(statistics._seen())

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Add a chunk to the rows seen so far. The model is solved when a result is asked for.

        Classes may first appear in any chunk. A bad chunk changes nothing.
        """
        state = self._state
        if state is not None and state.summary is None:
            raise InvalidInputError(
                "this model holds no statistics to continue from: save it with "
                "save_to_path(path, resumable=True), or fit it again"
            )
        before = None if state is None else state.summary
        after = extend(before, X, y, sample_weight, self._PER_CLASS)
        if after is not before:
            self._state = State(None, after, streaming=True)
        return self

    def _fitted(self) -> M:
        state = self._state
        if state is None:
            raise NotFittedError(f"this {self._KIND} is not fitted yet; call fit first")
        if state.model is None:
            assert state.summary is not None
            state.model = warn_of(self._solve(state.summary))
        return state.model

    # Files and pickles. Their modules load only when they are used, which keeps the import quick.

    def _as_tree(self, model: M | None, summary: ClassSummary | None) -> dict[str, Any]:
        from discrim._files.rules import write_model, write_parameters
        from discrim._files.summaries import write_summary

        return {
            "kind": self._KIND,
            "parameters": write_parameters(self.get_params()),
            "model": None if model is None else write_model(model),
            "statistics": None if summary is None else write_summary(summary),
        }

    def _restore(self, tree: Any, streaming: bool) -> None:
        from discrim._files.fields import Fields, damaged
        from discrim._files.rules import read_parameters
        from discrim._files.summaries import read_summary

        fields = Fields(tree)
        if (kind := fields.value("kind", str)) != self._KIND:
            raise ModelFileError(f"the file holds {kind!r:.40}, not {self._KIND}")
        self._configure(**read_parameters(fields.child("parameters"), list(self._DEFAULTS)))
        model = self._read_model(fields.child("model")) if fields.has("model") else None
        summary = read_summary(fields.child("statistics")) if fields.has("statistics") else None
        if model and summary and summary.moments.means.shape != model.means.shape:
            raise damaged("statistics")
        self._state = State(model, summary, streaming) if model or summary else None

    def save_to_path(self, path: Path, *, resumable: bool = False) -> None:
        """Save the fitted model. A failure leaves any old file whole.

        With `resumable`, the file also holds what `partial_fit` needs to continue. On thin data,
        that is the training rows themselves.
        """
        from discrim._files import archive

        self._fitted()
        state = self._state
        assert state is not None
        if resumable and state.summary is None:
            raise InvalidInputError("this model holds no statistics to continue from; fit it again")
        model = state.model or self._fitted()
        archive.write(path, self._as_tree(model, state.summary if resumable else None))

    @classmethod
    def load_from_path(cls, path: Path) -> Self:
        """Load a saved model. A damaged, foreign or newer file raises `ModelFileError`."""
        from discrim._files import archive
        from discrim._files.fields import damaged

        estimator = cls.__new__(cls)
        estimator._restore(archive.read(path), streaming=True)
        if estimator._state is None or estimator._state.model is None:
            raise damaged("model")
        return estimator

    def __getstate__(self) -> dict[str, Any]:
        state: State[M] = self._state or State(None, None)
        summary = state.summary and state.summary.to_pickle(state.streaming)
        others = {k: v for k, v in vars(self).items() if k not in ("_settings", "_state")}
        return {"tree": self._as_tree(state.model, summary), "streaming": state.streaming, **others}

    def __setstate__(self, state: dict[str, Any]) -> None:
        others = dict(state)
        self._restore(others.pop("tree"), others.pop("streaming"))
        vars(self).update(others)

    def __copy__(self) -> Self:
        twin = type(self).__new__(type(self))
        vars(twin).update(vars(self))
        if self._state is not None:
            twin._state = State(self._state.model, self._state.summary, self._state.streaming)
        return twin

    def __deepcopy__(self, memo: object) -> Self:
        return self.__copy__()  # What the twins share never changes.


def warn_of(model: M) -> M:
    """Issue the fit's warnings, from the first caller outside discrim."""
    for notice in model.notices:
        level, frame = 1, sys._getframe()
        while frame.f_back and frame.f_globals.get("__name__", "").startswith("discrim."):
            level, frame = level + 1, frame.f_back
        warnings.warn(notice, stacklevel=level)
    return model


def _clipped(text: str) -> str:
    return text if len(text) <= 60 else f"{text[:56]} ..."
