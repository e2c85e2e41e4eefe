"""What LDA and QDA answer once they are fitted."""

from __future__ import annotations

from typing import Any, Self

import numpy as np

from discrim._data.arguments import as_costs, as_priors
from discrim._data.features import Columns, read_features
from discrim._data.labels import read_labels
from discrim._data.matrices import require_finite
from discrim._data.rows import LabelledRows, is_text
from discrim._data.training import no_weight, read_rows, read_weights
from discrim._estimator.life_cycle import Estimator, M, Parameter
from discrim._kernels.data.matrix import DataMatrix
from discrim._kernels.lda.scores import LOG_PROBA, PROBA
from discrim._models.settings import Priors
from discrim._names import real_names
from discrim._progress import Progress, reporting
from discrim._rule.gaussian import Model
from discrim._rule.priors import class_gains, class_priors, log_of
from discrim._rule.scoring import Request
from discrim._types import Array, Floats, Mask, read_only
from discrim.errors import ComputationError, InvalidInputError, InvalidParameterError
from discrim.options import Shrinkage
from discrim.results import LeaveOneOut, summarise
from discrim.statistics import columns_of

AS_PROBA, AS_LOG_PROBA = Request(PROBA), Request(LOG_PROBA)


class Classifier(Estimator[M]):
    """Prediction methods take X as `fit` does, and match named columns by name.

    They share two options, which need no refit: `priors` replaces the fitted priors, and for LDA,
    `n_components` measures distance along that many leading axes alone.
    """

    shrinkage: Parameter[Shrinkage | None] = Parameter()
    priors: Parameter[Priors] = Parameter()
    unbiased: Parameter[bool] = Parameter()

    _is_clone = False

    def with_shrinkage(self, shrinkage: Shrinkage | str | float | None) -> Self:
        """Return a new, unfitted model with this shrinkage."""
        return self._unfitted(shrinkage=shrinkage)

    def get_shrinkage(self) -> Shrinkage | None:
        return self._settings.shrinkage

    # Prediction.

    def _reduced(self, model: M, n_components: int) -> Model:
        raise InvalidParameterError("n_components", f"{self._KIND} has no discriminant axes")

    def _prepare(
        self, X: Any, priors: Any, n_components: int | None
    ) -> tuple[Model, DataMatrix, Floats]:
        fitted = self._fitted()
        model = fitted if n_components is None else self._reduced(fitted, n_components)
        log_priors = model.log_priors
        if priors is not None:
            log_priors = log_of(
                class_priors(as_priors("priors", priors), model.classes, model.priors)
            )
        return model, table_for(model, X), log_priors

    def predict(
        self, X: Any, *, priors: Any = None, costs: Any = None, n_components: int | None = None
    ) -> Array:
        """Return the most probable class of each row. Ties go to the first class.

        With `costs`, (K, K) with the true class by row, return the class of least expected cost.
        """
        model, table, log_priors = self._prepare(X, priors, n_components)
        gains = None if costs is None else class_gains(as_costs("costs", costs), model.classes)
        return predicted_labels(model, table, log_priors, gains)

    def predict_proba(
        self, X: Any, *, priors: Any = None, n_components: int | None = None
    ) -> Floats:
        """Return the (n, K) posterior probabilities, in the order of `classes_`."""
        model, table, log_priors = self._prepare(X, priors, n_components)
        return finite(model.classify(table, AS_PROBA, log_priors), model, table)

    def predict_log_proba(
        self, X: Any, *, priors: Any = None, n_components: int | None = None
    ) -> Floats:
        """Return the (n, K) log posteriors. They stay accurate where probabilities underflow."""
        model, table, log_priors = self._prepare(X, priors, n_components)
        return finite(model.classify(table, AS_LOG_PROBA, log_priors), model, table)

    def decision_function(
        self, X: Any, *, priors: Any = None, n_components: int | None = None
    ) -> Floats:
        """Return the (n, K) discriminant scores, for two classes too.

        For LDA they are x·Σ⁻¹μ − ½ μ·Σ⁻¹μ + ln π; for QDA, −½ (distance² + ln det Σ) + ln π.
        In a copy made by scikit-learn's `clone`, LDA's are centred on `xbar_`, and two classes
        give one column, the log odds.
        """
        model, table, log_priors = self._prepare(X, priors, n_components)
        if self._is_clone and len(log_priors) == 2:
            logs = finite(model.classify(table, AS_LOG_PROBA, log_priors), model, table)
            return logs[:, 1] - logs[:, 0]
        return finite(model.decisions(table, log_priors, centred=self._is_clone), model, table)

    def mahalanobis(self, X: Any, *, n_components: int | None = None) -> Floats:
        """Return the (n, K) squared Mahalanobis distances to the class means."""
        model, table, _ = self._prepare(X, None, n_components)
        return finite(model.mahalanobis(table), model, table)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the share of rows, or of their weight, that `predict` gets right."""
        return accuracy(self.predict(X), y, sample_weight)

    def _left_out_scores(self, rows: LabelledRows) -> tuple[Floats, Mask]:
        raise NotImplementedError

    def leave_one_out(
        self, X: Any, y: Any, sample_weight: Any = None, *, progress: Progress = None
    ) -> LeaveOneOut:
        """Classify each row by a model with these parameters, fitted to the other rows.

        The priors and the amount of shrinkage stay at their full-data values. This model need
        not be fitted, and does not change.
        """
        rows = read_rows(X, y, sample_weight)
        with reporting(progress):
            return summarise(rows, *self._left_out_scores(rows))

    # Fitted values. The getters, as in RustyML, return None before a fit.

    @property
    def classes_(self) -> Array:
        """The sorted class labels."""
        state = self._state
        if state is not None and state.model is None and state.summary is not None:
            return read_only(state.summary.moments.classes)
        return read_only(self._fitted().classes)

    @property
    def priors_(self) -> Floats:
        return read_only(self._fitted().priors)

    @property
    def means_(self) -> Floats:
        """The (K, p) class means."""
        return read_only(self._fitted().means)

    def _columns(self) -> Columns:
        state = self._state
        if state is not None and state.summary is not None:
            return columns_of(state.summary)
        model = self._fitted()
        return Columns(len(model.centre), model.names)

    @property
    def n_features_in_(self) -> int:
        return self._columns().count

    @property
    def feature_names_in_(self) -> Array:
        """The column names. Absent unless the model was fitted to a frame that has names."""
        names = real_names(self._columns().names)
        if names is None:
            raise AttributeError("feature_names_in_ is absent: the fit had no column names")
        return read_only(np.array(names, dtype=object))

    def get_classes(self) -> Array | None:
        return None if self._state is None else self.classes_

    def get_priors(self) -> Floats | None:
        return None if self._state is None else self.priors_

    def get_means(self) -> Floats | None:
        return None if self._state is None else self.means_

    # scikit-learn's protocol.

    def __sklearn_is_fitted__(self) -> bool:
        return self._state is not None

    def __sklearn_clone__(self) -> Self:
        clone = self._unfitted()
        # Its two-class scorers turn (n, 2) scores into NaN, and its tools that read one class's
        # score or weights are misled by the large term that LDA's classes have in common.
        clone._is_clone = True
        return clone

    def get_metadata_routing(self) -> Any:
        """Under metadata routing, take any `sample_weight` that is passed."""
        from sklearn.utils.metadata_routing import MetadataRequest

        request = MetadataRequest(owner=self._KIND)
        for method in (request.fit, request.partial_fit, request.score):
            method.add_request(param="sample_weight", alias=True)
        return request

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, InputTags, Tags, TargetTags, TransformerTags

        return Tags(
            estimator_type="classifier",
            target_tags=TargetTags(required=True),
            classifier_tags=ClassifierTags(),
            transformer_tags=TransformerTags() if hasattr(self, "transform") else None,
            input_tags=InputTags(sparse=True),
        )


def accuracy(predicted: Array, y: Any, sample_weight: Any) -> float:
    classes, codes, _ = read_labels(y, len(predicted))
    if is_text(classes) != is_text(predicted):
        raise InvalidInputError("y and the model's classes differ in kind: text and numbers")
    right = predicted == classes[codes]
    if sample_weight is None:
        return int(np.count_nonzero(right)) / len(right)
    weights = read_weights(sample_weight, len(right))
    if not weights.any():
        raise no_weight()
    return float(weights[right].sum() / weights.sum())


def table_for(model: Model, X: Any) -> DataMatrix:
    """Read the rows to predict."""
    # The usual case takes no detour, since it would double the time for one row.
    if (
        type(X) is np.ndarray
        and X.shape[1:] == model.centre.shape
        and X.dtype.kind == "f"
        and len(X)
    ):
        return DataMatrix.of_array(X)
    return read_features(X, Columns(len(model.centre), model.names)).X


def predicted_labels(
    model: Model, table: DataMatrix, log_priors: Floats, gains: Floats | None = None
) -> Array:
    request = model.label_request if gains is None else model.label_request._replace(gains=gains)
    labels = model.classify(table, request, log_priors)
    if labels is None or request.labels is not model.classes:
        return model.classes.take(finite(labels, model, table))
    return labels


def finite(result: Array | None, model: Model, table: DataMatrix) -> Array:
    """Return a kernel's result, or explain why it has none."""
    if result is None:
        require_finite(table, model.names)
        raise ComputationError("a row of X lies so far from the data that its scores overflow")
    return result
