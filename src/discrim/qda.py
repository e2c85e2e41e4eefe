"""Quadratic and regularised discriminant analysis."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, ClassVar

from discrim._data.rows import LabelledRows
from discrim._estimator.classifier import Classifier
from discrim._estimator.life_cycle import Parameter, warn_of
from discrim._rule.gaussian import QuadraticModel
from discrim._summary.summary import ClassSummary
from discrim._types import Floats, Mask, read_only
from discrim.options import Manual, Shrinkage

if TYPE_CHECKING:
    from discrim._files.fields import Fields
    from discrim._models.quadratic import Choice, ClassCovariances

__all__ = ["QDA"]


class QDA(Classifier[QuadraticModel]):
    """Gaussian classes, each with its own covariance.

    Parameters
    ----------
    pooling : float from 0 to 1
        Friedman's λ: how far each class's scatter is blended with the pooled one. 1 gives LDA.
    shrinkage : Shrinkage, its name, a number from 0 to 1, or None
        Applied to each class after pooling. The default shrinks only the classes that are
        singular or have few rows for the columns, and then warns.
    priors : "uniform", a sequence in class order, or a mapping from label to prior, optional
        By default the class frequencies.
    unbiased : bool
        Divide each class's scatter by its count less one. If False, divide by its count.
    """

    _KIND = "QDA"
    _PER_CLASS = True
    _DEFAULTS: ClassVar[dict[str, Any]] = {
        "pooling": 0.0,
        "shrinkage": Shrinkage.Adaptive,
        "priors": None,
        "unbiased": True,
    }

    pooling: Parameter[float] = Parameter()

    def __init__(
        self,
        *,
        pooling: float = 0.0,
        shrinkage: Shrinkage | str | float | None = Shrinkage.Adaptive,
        priors: Any = None,
        unbiased: bool = True,
    ) -> None:
        self._configure(pooling=pooling, shrinkage=shrinkage, priors=priors, unbiased=unbiased)

    def _steps(
        self, summary: ClassSummary
    ) -> tuple[ClassCovariances, list[Choice], QuadraticModel]:
        # Loaded on first use, so that those who need only LDA do not wait for it.
        from discrim._models.quadratic import ClassCovariances
        from discrim._models.quadratic_cv import fit_by_rule

        classes = ClassCovariances(summary, self._settings)
        model, choices = fit_by_rule(classes, self._settings.shrinkage)
        return classes, choices, model

    def _solve(self, summary: ClassSummary) -> QuadraticModel:
        return self._steps(summary)[2]

    def _left_out_scores(self, rows: LabelledRows) -> tuple[Floats, Mask]:
        from discrim._models import leave_one_out

        classes, choices, model = self._steps(self._observe(rows))
        return leave_one_out.quadratic(rows, classes, choices, warn_of(model))

    @staticmethod
    def _read_model(fields: Fields) -> QuadraticModel:
        from discrim._files.rules import read_quadratic

        return read_quadratic(fields)

    @property
    def covariance_(self) -> Floats:
        """The (K, p, p) covariances that the model applies, built when first asked for."""
        return read_only(self._fitted().covariances)

    @property
    def log_det_(self) -> Floats:
        """The log determinant of each covariance, over the columns that the model uses."""
        return read_only(self._fitted().log_dets)

    @property
    def rank_(self) -> int:
        """The rank that the covariances share, plus any directions that separate perfectly."""
        model = self._fitted()
        return model.whiteners[0].rank + len(model.separators.directions)

    @property
    def shrinkage_(self) -> tuple[Manual, ...]:
        """The shrinkage that was applied to each class."""
        return self._fitted().shrinkages
