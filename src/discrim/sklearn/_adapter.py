"""What the two adapters share: fitting, streaming, prediction and pickling.

As in the core, all that was learnt is one value, assigned once a fit has succeeded. The fitted
attributes are read-only views of it, and the costly ones are built on first use.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Generic, Self, TypeVar

import numpy as np
from sklearn import exceptions
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import validate_data

from discrim import errors
from discrim._data.features import read_features
from discrim._data.rows import join_classes
from discrim._data.training import read_chunk, read_rows
from discrim._estimator.classifier import AS_LOG_PROBA, AS_PROBA, accuracy, finite, predicted_labels
from discrim._estimator.life_cycle import warn_of
from discrim._files.fields import Fields
from discrim._files.rules import read_linear, read_quadratic, write_model
from discrim._files.summaries import read_summary, write_summary
from discrim._kernels.data.matrix import DataMatrix
from discrim._names import Names
from discrim._rule.gaussian import LinearModel, Model
from discrim._rule.scoring import Request
from discrim._summary.stream import append
from discrim._summary.summary import ClassSummary, observe
from discrim._types import Array, Floats, read_only
from discrim.options import DiscriminantSolver
from discrim.sklearn._covariances import as_counts, estimated
from discrim.sklearn._input import (
    Options,
    feature_names,
    flat,
    is_float32,
    leniently,
    warn_of_priors,
)
from discrim.statistics import columns_of

M = TypeVar("M", bound=Model)
T = TypeVar("T")


class NotFittedError(errors.NotFittedError, exceptions.NotFittedError):  # type: ignore[misc]
    """Caught under either library's name."""


@dataclass(eq=False, repr=False)
class Solved(Generic[M]):
    """A model, with the conventions that held when it was solved."""

    model: M
    has_covariance: bool
    solver: DiscriminantSolver = DiscriminantSolver.SVD
    n_components: int | None = None
    covariance: Floats | None = None  # Where `covariance_` is not the one that the model applies.
    built: dict[str, Any] = field(default_factory=dict)

    def once(self, name: str, build: Callable[[], T]) -> T:
        if name not in self.built:
            self.built[name] = build()
        return self.built[name]  # type: ignore[no-any-return]

    def __getstate__(self) -> dict[str, Any]:
        linear = isinstance(self.model, LinearModel)
        return vars(self) | {"model": (linear, write_model(self.model)), "built": {}}

    def __setstate__(self, state: dict[str, Any]) -> None:
        linear, tree = state["model"]
        vars(self).update(state, model=(read_linear if linear else read_quadratic)(Fields(tree)))


@dataclass(eq=False, repr=False)
class Learnt(Generic[M]):
    """A solution, the summary to continue from, or both."""

    classes: Array
    n_features: int
    names: Names | None
    float32: bool
    per_class: bool
    summary: ClassSummary | None
    solved: Solved[M] | None = None
    streaming: bool = False

    def __getstate__(self) -> dict[str, Any]:
        summary = self.summary and self.summary.to_pickle(self.streaming)
        return vars(self) | {"summary": summary and write_summary(summary)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        tree = state["summary"]
        vars(self).update(state, summary=tree and read_summary(Fields(tree)))

    def __deepcopy__(self, memo: object) -> Self:
        return replace(self)  # What the twins share never changes.


class Adapter(ClassifierMixin, BaseEstimator, Generic[M]):  # type: ignore[misc]
    _learnt: Learnt[M] | None = None

    def _options(self) -> Options:
        raise NotImplementedError

    def _needs_class_scatters(self, options: Options) -> bool:
        raise NotImplementedError

    def _solve(self, summary: ClassSummary, options: Options) -> Solved[M]:
        raise NotImplementedError

    # Fitting.

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the model, and return it. A failure leaves it as it was.

        Parameters
        ----------
        X : (n, p) array, list of rows, data frame or sparse matrix
        y : n labels
        sample_weight : n weights, optional
            A weight of 3 equals three copies of the row, and 0 removes it.
        """
        options, names = self._options(), feature_names(X)
        warn_of_priors(options)
        rows = leniently(read_rows, X, flat(y), sample_weight)
        lean = options.settings.solver is DiscriminantSolver.LSQR
        summary = observe(rows, self._needs_class_scatters(options), lean)
        solved = self._solve_and_warn(summary, options)
        self._learnt = Learnt(
            rows.classes, rows.X.shape[1], names, is_float32(rows.eps), bool(summary.parts),
            summary.retained, solved,
        )  # fmt: skip
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Add a chunk to the rows seen so far. The model is solved when a result is asked for.

        A class may first appear in any chunk, so `classes` is never required. If it is given,
        other labels are refused. A bad chunk changes nothing.
        """
        options, learnt = self._options(), self._learnt
        if learnt is None:
            warn_of_priors(options)
            before, names, per_class = None, feature_names(X), self._needs_class_scatters(options)
        elif learnt.summary is None:
            raise errors.InvalidInputError(
                "this model holds no statistics to continue from: they were its training rows, "
                "which a pickle leaves out after fit; begin with partial_fit to keep them"
            )
        else:
            before, names, per_class = learnt.summary, learnt.names, learnt.per_class
            if feature_names(X) != names:
                self._compare_columns(X)
        try:
            rows = leniently(read_chunk, X, flat(y), sample_weight, before and columns_of(before))
        except errors.DimensionMismatchError:
            if learnt is not None:
                self._compare_columns(X)
            raise
        if rows is None:
            return self
        # Reading these from the summary would merge the chunks that wait in it.
        seen = rows.classes if learnt is None else join_classes([learnt.classes, rows.classes])
        float32 = is_float32(rows.eps) and (learnt is None or learnt.float32)
        if classes is not None:
            known = set(np.asarray(classes).tolist())
            if unknown := [label for label in seen.tolist() if label not in known]:
                raise errors.InvalidInputError(f"the labels {unknown[:5]} are not among classes")
        after = append(before, rows, per_class)
        self._learnt = Learnt(
            seen, rows.X.shape[1], names, float32, per_class, after, streaming=True
        )
        return self

    def _solve_and_warn(self, summary: ClassSummary, options: Options) -> Solved[M]:
        if not summary.parts and self._needs_class_scatters(options):
            raise errors.InvalidInputError(
                "these parameters need each class's own scatter, which the earlier ones did not "
                "keep; set them before the first chunk"
            )
        summary = as_counts(summary)
        if options.estimator is not None:
            summary = estimated(summary, options.estimator)
        solved = self._solve(summary, options)
        warn_of(solved.model)
        return solved

    def _seen(self) -> Learnt[M]:
        if self._learnt is None:
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet; call fit first")
        return self._learnt

    def _solved(self, learnt: Learnt[M] | None = None) -> Solved[M]:
        learnt = learnt or self._seen()
        if learnt.solved is None:
            assert learnt.summary is not None
            learnt.solved = self._solve_and_warn(learnt.summary, self._options())
        return learnt.solved

    # Prediction.

    def _compare_columns(self, X: Any) -> None:
        """Let scikit-learn warn or raise, in its own words, about columns that differ."""
        validate_data(self, X, reset=False, skip_check_array=True)

    def _prepare(self, X: Any) -> tuple[Solved[M], DataMatrix, bool]:
        """Return the solution, the rows, and whether X and the training data are both float32."""
        learnt = self._seen()
        if feature_names(X) != learnt.names:
            validate_data(self, X, reset=False, skip_check_array=True, ensure_2d=False)
        features = leniently(read_features, X)
        count = features.X.shape[1]
        if count != learnt.n_features:
            self._compare_columns(X)
            raise errors.DimensionMismatchError(learnt.n_features, count, "columns in X")
        return self._solved(learnt), features.X, learnt.float32 and is_float32(features.eps)

    def _typed(self, values: Floats, float32: bool) -> Array:
        return values

    def _posteriors(self, X: Any, request: Request) -> Array:
        solved, table, float32 = self._prepare(X)
        model = solved.model
        values = finite(model.classify(table, request, model.log_priors), model, table)
        return self._typed(values, float32)

    def predict(self, X: Any) -> Array:
        """Return the most probable class of each row. Ties go to the first class."""
        solved, table, _ = self._prepare(X)
        return predicted_labels(solved.model, table, solved.model.log_priors)

    def predict_proba(self, X: Any) -> Array:
        """Return the (n, K) posterior probabilities, in the order of `classes_`."""
        return self._posteriors(X, AS_PROBA)

    def predict_log_proba(self, X: Any) -> Array:
        """Return the (n, K) log posteriors. They stay accurate where probabilities underflow."""
        return self._posteriors(X, AS_LOG_PROBA)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the share of rows, or of their weight, that `predict` gets right."""
        return accuracy(self.predict(X), y, sample_weight)

    # Fitted values.

    def _shown(self, values: Floats) -> Array:
        """A fitted array, in the precision of the training data."""
        return read_only(as_float32(values) if self._seen().float32 else values)

    def _with_covariance(self) -> Solved[M]:
        solved = self._solved()
        if not solved.has_covariance:
            raise AttributeError("covariance_ is absent; fit with store_covariance=True")
        return solved

    @property
    def classes_(self) -> Array:
        """The sorted class labels."""
        return read_only(self._seen().classes)

    @property
    def means_(self) -> Array:
        """The (K, p) class means."""
        return self._shown(self._solved().model.means)

    @property
    def n_features_in_(self) -> int:
        return self._seen().n_features

    @property
    def feature_names_in_(self) -> Array:
        """The column names. Absent unless the training data had names, all of them text."""
        names = self._seen().names
        if names is None:
            raise AttributeError("feature_names_in_ is absent: the fit had no column names")
        return np.array(names, dtype=object)

    # scikit-learn's protocol.

    def __sklearn_is_fitted__(self) -> bool:
        return self._learnt is not None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def as_float32(values: Floats) -> Array:
    with np.errstate(over="ignore"):
        return values.astype(np.float32)
