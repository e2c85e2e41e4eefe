"""scikit-learn's QuadraticDiscriminantAnalysis."""

from __future__ import annotations

from typing import Any

from discrim._data.arguments import as_number
from discrim._estimator.classifier import finite
from discrim._kernels.linalg.svd import svd
from discrim._rule.gaussian import QuadraticModel
from discrim._summary.summary import ClassSummary
from discrim._types import Array, Floats, read_only
from discrim.errors import InvalidInputError, InvalidParameterError
from discrim.options import DiscriminantSolver, Shrinkage
from discrim.sklearn._adapter import Adapter, Solved
from discrim.sklearn._input import Options, read_options
from discrim.sklearn._quadratic import quadratic_model


class QuadraticDiscriminantAnalysis(Adapter[QuadraticModel]):
    """Gaussian classes, each with its own covariance, by scikit-learn's conventions.

    A class whose covariance is singular is shrunk, with a `ThinDataWarning`.

    Parameters
    ----------
    solver : "svd" or "eigen"
        Both give the same model, by the same steps.
    shrinkage : None, a number from 0 to 1, "auto", or a Shrinkage or its name
        A number shrinks toward the class's mean variance. "auto" applies Ledoit–Wolf to each
        standardised class. The others mean what they do in `discrim.QDA`.
    priors : one number for each class, optional
        By default the class frequencies.
    reg_param : float from 0 to 1
        After any shrinkage, each covariance Σ becomes (1 − reg_param) Σ + reg_param I.
    store_covariance : bool
        Offer `covariance_`.
    tol : float
        Warn of a class that is not regularised and, once standardised, has a standard deviation
        under this in some direction. It does not affect predictions.
    covariance_estimator : object with `fit` and `covariance_`, optional
        A copy of it is fitted to each class, in place of shrinkage.
    """

    def __init__(
        self,
        *,
        solver: DiscriminantSolver | str = "svd",
        shrinkage: Shrinkage | str | float | None = None,
        priors: Any = None,
        reg_param: float = 0.0,
        store_covariance: bool = False,
        tol: float = 1e-4,
        covariance_estimator: Any = None,
    ) -> None:
        self.solver = solver
        self.shrinkage = shrinkage
        self.priors = priors
        self.reg_param = reg_param
        self.store_covariance = store_covariance
        self.tol = tol
        self.covariance_estimator = covariance_estimator

    def _options(self) -> Options:
        as_number("reg_param", self.reg_param, 1)
        options = read_options(self)
        if options.settings.solver is DiscriminantSolver.LSQR:
            raise InvalidParameterError("solver", "QDA takes 'svd' or 'eigen', not 'lsqr'")
        return options

    def _needs_class_scatters(self, options: Options) -> bool:
        return True

    def _solve(self, summary: ClassSummary, options: Options) -> Solved[QuadraticModel]:
        moments = summary.moments
        for k, count in enumerate(moments.counts.tolist()):
            if count < 2 and moments.totals[k] < 2:
                raise InvalidInputError(
                    f"y has only 1 sample in class {moments.classes.tolist()[k]!r}, which gives "
                    "it no covariance; drop the class, or use LinearDiscriminantAnalysis"
                )
        model = quadratic_model(summary, options, float(self.reg_param))
        return Solved(model, options.store_covariance)

    def decision_function(self, X: Any) -> Floats:
        """Return −½ (distance² + ln det Σ) + ln π: (n, K), or for two classes the (n,) log odds."""
        solved, table, _ = self._prepare(X)
        model = solved.model
        scores = finite(model.decisions(table, model.log_priors, centred=True), model, table)
        return scores[:, 1] - scores[:, 0] if len(model.classes) == 2 else scores

    def _spectra(self) -> list[tuple[Floats, Floats, Floats]]:
        # Jacobi keeps the small variances of columns in very different units, which QL would lose.
        solved = self._solved()
        return solved.once("spectra", lambda: [svd(each) for each in solved.model.covariances])

    @property
    def priors_(self) -> Floats:
        return read_only(self._solved().model.priors)

    @property
    def covariance_(self) -> list[Array]:
        """The (p, p) covariance that the model applies to each class."""
        return [self._shown(each) for each in self._with_covariance().model.covariances]

    @property
    def rotations_(self) -> list[Array]:
        """For each class, its principal axes as columns, in the order of `scalings_`."""
        return [self._shown(axes.T) for _, _, axes in self._spectra()]

    @property
    def scalings_(self) -> list[Array]:
        """For each class, the variances along its principal axes, largest first."""
        return [self._shown(variances) for _, variances, _ in self._spectra()]
