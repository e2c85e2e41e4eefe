"""Linear discriminant analysis."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from discrim._data.arguments import as_count
from discrim._data.rows import LabelledRows
from discrim._estimator.classifier import Classifier, finite, table_for
from discrim._estimator.life_cycle import Parameter, warn_of
from discrim._models.linear import check_axis_count, fit_linear
from discrim._progress import Progress
from discrim._rule.gaussian import LinearModel
from discrim._summary.summary import ClassSummary
from discrim._types import Array, Floats, Mask, read_only
from discrim.options import DiscriminantSolver, Manual, Shrinkage

if TYPE_CHECKING:
    from discrim._files.fields import Fields

__all__ = ["LDA"]


class LDA(Classifier[LinearModel]):
    """Gaussian classes with one covariance: a classifier, and a supervised projection.

    Parameters
    ----------
    n_components : int, optional
        The number of axes that `transform` returns. By default min(K − 1, p, `rank_`).
    solver : DiscriminantSolver or its name
    shrinkage : Shrinkage, its name, a number from 0 to 1, or None
        The default shrinks only when there are few rows for the columns, and then warns.
    ridge : float
        Adds `ridge` times the mean variance to the diagonal, after shrinkage.
    priors : "uniform", a sequence in class order, or a mapping from label to prior, optional
        By default the class frequencies. They do not affect the covariance.
    unbiased : bool
        Divide the pooled scatter by n − K. If False, divide by n.
    min_class_size : int
        Refuse a class with fewer rows.
    pca_components : int, optional
        Fit to this many principal components. Results are given in the original features.

    Examples
    --------
    >>> X = [[1.0, 1.0], [1.5, 0.8], [0.8, 1.2], [5.0, 5.0], [5.2, 4.7], [4.8, 5.2]]
    >>> LDA().fit(X, ["a", "a", "a", "b", "b", "b"]).predict([[4.0, 4.5]]).tolist()
    ['b']
    """

    _KIND = "LDA"
    _PER_CLASS = False
    _DEFAULTS: ClassVar[dict[str, Any]] = {
        "n_components": None,
        "solver": DiscriminantSolver.SVD,
        "shrinkage": Shrinkage.Adaptive,
        "ridge": 0.0,
        "priors": None,
        "unbiased": True,
        "min_class_size": 2,
        "pca_components": None,
    }

    n_components: Parameter[int | None] = Parameter()
    solver: Parameter[DiscriminantSolver] = Parameter()
    ridge: Parameter[float] = Parameter()
    min_class_size: Parameter[int] = Parameter()
    pca_components: Parameter[int | None] = Parameter()

    def __init__(
        self,
        n_components: int | None = None,
        *,
        solver: DiscriminantSolver | str = DiscriminantSolver.SVD,
        shrinkage: Shrinkage | str | float | None = Shrinkage.Adaptive,
        ridge: float = 0.0,
        priors: Any = None,
        unbiased: bool = True,
        min_class_size: int = 2,
        pca_components: int | None = None,
    ) -> None:
        self._configure(
            n_components=n_components,
            solver=solver,
            shrinkage=shrinkage,
            ridge=ridge,
            priors=priors,
            unbiased=unbiased,
            min_class_size=min_class_size,
            pca_components=pca_components,
        )

    @classmethod
    def new(cls, n_components: int) -> Self:
        """``LDA(n_components)``, as RustyML spells it."""
        return cls(n_components)

    @classmethod
    def default(cls) -> Self:
        """``LDA()``, as RustyML spells it."""
        return cls()

    def with_solver(self, solver: DiscriminantSolver | str) -> Self:
        """Return a new, unfitted model with this solver."""
        return self._unfitted(solver=solver)

    def _solve(self, summary: ClassSummary) -> LinearModel:
        return fit_linear(summary, self._settings)

    def _reduced(self, model: LinearModel, n_components: int) -> LinearModel:
        return model.reduced(_axis_count(model, n_components))

    def _left_out_scores(self, rows: LabelledRows) -> tuple[Floats, Mask]:
        from discrim._models import leave_one_out

        summary = self._observe(rows)
        return leave_one_out.linear(rows, summary, self._settings, warn_of(self._solve(summary)))

    @staticmethod
    def _read_model(fields: Fields) -> LinearModel:
        from discrim._files.rules import read_linear

        return read_linear(fields)

    # Projection.

    def transform(self, X: Any, *, n_components: int | None = None) -> Floats:
        """Return (X − `xbar_`) · `scalings_`, or that many axes of it."""
        model = self._fitted()
        count = model.n_components if n_components is None else _axis_count(model, n_components)
        table = table_for(model, X)
        return finite(model.projection(count).values(table), model, table)

    def fit_transform(
        self, X: Any, y: Any, sample_weight: Any = None, *, progress: Progress = None
    ) -> Floats:
        """`fit`, then `transform` the same rows."""
        return self.fit(X, y, sample_weight, progress=progress).transform(X)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Name the columns of `transform`: LD1, LD2 and so on, as in R."""
        return np.array([f"LD{j + 1}" for j in range(self.scalings_.shape[1])], dtype=object)

    # Fitted values.

    @property
    def xbar_(self) -> Floats:
        """The prior-weighted mean of the class means."""
        return read_only(self._fitted().centre)

    @property
    def scalings_(self) -> Floats:
        """The (p, d) axes, strongest first, with unit within-class covariance.

        Each axis has the sign that makes its largest standardised coefficient positive.
        """
        model = self._fitted()
        return read_only(model.directions(model.n_components).T)

    @property
    def explained_variance_ratio_(self) -> Floats:
        """Each axis's share of the between-class variance."""
        model = self._fitted()
        return read_only(model.axes.shares[: model.n_components])

    @property
    def coef_(self) -> Floats:
        """The (K, p) weights of `decision_function`."""
        model = self._fitted()
        return read_only((model.centred if self._is_clone else model.uncentred)[0])

    @property
    def intercept_(self) -> Floats:
        model = self._fitted()
        return read_only(
            (model.centred if self._is_clone else model.uncentred)[1] + model.log_priors
        )

    @property
    def covariance_(self) -> Floats:
        """The (p, p) covariance that the model applies, built when first asked for."""
        return read_only(self._fitted().covariance)

    @property
    def rank_(self) -> int:
        """The rank of `covariance_`, plus any directions that separate classes perfectly."""
        return self._fitted().rank

    @property
    def shrinkage_(self) -> Manual:
        """The shrinkage that was applied. Passing it back gives the same model."""
        return self._fitted().shrinkage

    def get_n_components(self) -> int | None:
        """The parameter as it was set. `scalings_` has the number in use."""
        return self._settings.n_components

    def get_solver(self) -> DiscriminantSolver:
        return self._settings.solver

    def get_overall_mean(self) -> Floats | None:
        return None if self._state is None else self.xbar_

    def get_projection(self) -> Floats | None:
        return None if self._state is None else self.scalings_


def _axis_count(model: LinearModel, n_components: int) -> int:
    count = as_count("n_components", n_components)
    check_axis_count(count, len(model.classes), len(model.centre))
    return count
