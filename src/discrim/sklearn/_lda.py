"""scikit-learn's LinearDiscriminantAnalysis."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from discrim._data.arguments import as_optional_count
from discrim._estimator.classifier import finite
from discrim._kernels.linalg.matmul import inner
from discrim._models.linear import check_axis_count, fit_linear
from discrim._models.settings import Settings, check_sizes
from discrim._rule.gaussian import LinearModel
from discrim._rule.priors import class_priors
from discrim._rule.scoring import AS_VALUES, Affine
from discrim._summary.summary import ClassSummary
from discrim._types import Array, Floats
from discrim.options import DiscriminantSolver, Shrinkage
from discrim.sklearn._adapter import Adapter, Solved, as_float32
from discrim.sklearn._covariances import shared_covariance
from discrim.sklearn._input import Options, read_options

SVD = DiscriminantSolver.SVD
DEFAULT_TOL = 1e-4
CHANCE_SPREADS = 5  # A gain this many standard deviations above chance is real.


class LinearDiscriminantAnalysis(
    ClassNamePrefixFeaturesOutMixin,  # type: ignore[misc]
    TransformerMixin,  # type: ignore[misc]
    Adapter[LinearModel],
):
    """Gaussian classes with one covariance, by scikit-learn's conventions.

    Parameters
    ----------
    solver : "svd", "lsqr" or "eigen"
        "svd" pools the class covariances by their counts, and the others by the priors.
    shrinkage : None, a number from 0 to 1, "auto", or a Shrinkage or its name
        A number shrinks toward the mean variance. "auto" applies Ledoit–Wolf to each
        standardised class. The others mean what they do in `discrim.LDA`.
    priors : one number for each class, optional
        By default the class frequencies.
    n_components : int, optional
        The most axes that `transform` returns. By default min(K − 1, p).
    store_covariance : bool
        Offer `covariance_` with "svd". The other solvers always do.
    tol : float
        With "svd" and no shrinkage, directions of the standardised data are dropped if their
        standard deviation within classes is under this. At the default value, they are kept if
        they help to tell the classes apart.
    covariance_estimator : object with `fit` and `covariance_`, optional
        A copy of it is fitted to each class, in place of shrinkage.

    Examples
    --------
    >>> X = [[1.0, 1.0], [1.5, 0.8], [0.8, 1.2], [5.0, 5.0], [5.2, 4.7], [4.8, 5.2]]
    >>> LinearDiscriminantAnalysis().fit(X, [0, 0, 0, 1, 1, 1]).predict([[4.0, 4.5]]).tolist()
    [1]
    """

    def __init__(
        self,
        solver: DiscriminantSolver | str = "svd",
        shrinkage: Shrinkage | str | float | None = None,
        priors: Any = None,
        n_components: int | None = None,
        store_covariance: bool = False,
        tol: float = DEFAULT_TOL,
        covariance_estimator: Any = None,
    ) -> None:
        self.solver = solver
        self.shrinkage = shrinkage
        self.priors = priors
        self.n_components = n_components
        self.store_covariance = store_covariance
        self.tol = tol
        self.covariance_estimator = covariance_estimator

    def _options(self) -> Options:
        as_optional_count("n_components", self.n_components)
        options = read_options(self)
        if options.settings.solver is SVD:
            return options
        return options._replace(settings=options.settings._replace(tolerance=0.0))

    def _needs_class_scatters(self, options: Options) -> bool:
        return options.auto or options.estimator is not None or _weighs_by_priors(options)

    def _solve(self, summary: ClassSummary, options: Options) -> Solved[LinearModel]:
        settings, moments = options.settings, summary.moments
        check_sizes(moments, settings)
        count = as_optional_count("n_components", self.n_components)
        if count is not None:
            check_axis_count(count, len(moments.classes), moments.n_features)

        applied = shown = None
        if _weighs_by_priors(options):
            priors = class_priors(settings.priors, moments.classes, moments.totals)
            by_priors = shared_covariance(summary, priors, options)
            if settings.solver is SVD:  # It reports this covariance, but applies the pooled one.
                shown = by_priors.in_input_units()
            else:
                applied = by_priors
        if applied is None and options.auto:
            applied = shared_covariance(summary, moments.totals / moments.total, options)
        model = fit_linear(summary, settings, applied)
        if applied is None and settings.tolerance == DEFAULT_TOL:
            model = _with_telling_directions(model, summary, settings)
        has_covariance = options.store_covariance or settings.solver is not SVD
        return Solved(model, has_covariance, settings.solver, count, shown)

    def _typed(self, values: Floats, float32: bool) -> Array:
        return as_float32(values) if float32 else values

    def decision_function(self, X: Any) -> Array:
        """Return X · `coef_`' + `intercept_`: (n, K), or for two classes the (n,) log odds."""
        solved, table, float32 = self._prepare(X)
        centre, weights, biases = _scores(solved)
        affine = solved.once("affine", lambda: Affine(centre, weights))
        scores = finite(affine.run(table, AS_VALUES, np.zeros(len(biases)))[0], solved.model, table)
        scores += biases  # Infinite where a prior is zero.
        return self._typed(scores[:, 0] if len(biases) == 1 else scores, float32)

    # scikit-learn applies `set_output` only to a `transform` in a class with its mixin.
    def transform(self, X: Any) -> Array:
        """Return (X − `xbar_`) · `scalings_`, up to `n_components`. "eigen" does not centre."""
        solved, table, float32 = self._prepare(X)
        model = solved.model
        centred = solved.solver is not DiscriminantSolver.Eigen
        affine = solved.once(
            "projection", lambda: Affine(model.centre * centred, _directions(solved))
        )
        return self._typed(finite(affine.values(table), model, table), float32)

    @property
    def _n_features_out(self) -> int:
        return len(_directions(self._solved()))

    @property
    def priors_(self) -> Array:
        return self._shown(self._solved().model.priors)

    @property
    def xbar_(self) -> Array:
        """The prior-weighted mean of the class means."""
        return self._shown(self._solved().model.centre)

    @property
    def coef_(self) -> Array:
        """The weights of `decision_function`: (K, p), or (1, p) for two classes."""
        return self._shown(_scores(self._solved())[1])

    @property
    def intercept_(self) -> Array:
        centre, weights, biases = _scores(self._solved())
        return self._shown(biases - inner(centre[None], weights)[0])

    @property
    def scalings_(self) -> Array:
        """All the discriminant axes, (p, d), whatever `n_components` is."""
        return self._shown(self._solved().model.directions(None).T)

    @property
    def explained_variance_ratio_(self) -> Array:
        """The share of the between-class variance along each axis of `transform`."""
        solved = self._solved()
        return self._shown(solved.model.axes.shares[: solved.n_components])

    @property
    def covariance_(self) -> Array:
        """The (p, p) sum of the class covariances, weighted by the priors."""
        solved = self._with_covariance()
        shown = solved.covariance
        return self._shown(solved.model.covariance if shown is None else shown)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _weighs_by_priors(options: Options) -> bool:
    """Whether the covariance that is applied, or the one that is reported, follows given priors."""
    settings = options.settings
    if settings.priors is None or options.native:
        return False
    return settings.solver is not SVD or options.store_covariance


def _with_telling_directions(
    cut: LinearModel, summary: ClassSummary, settings: Settings
) -> LinearModel:
    """Undo the cut at `tol` if it took more than noise, as one far outlier can make it do.

    The judge is Bartlett's χ² for the change in Wilks's lambda.
    """
    moments, rank = summary.moments, cut.solution.rank
    assert rank is not None
    if rank >= min(int(np.count_nonzero(cut.solution.spread)), moments.dof):
        return cut
    whole = fit_linear(summary, settings._replace(tolerance=0.0))
    assert whole.solution.rank is not None
    if whole.solution.rank <= rank:
        return cut
    if len(cut.separators.directions) > len(whole.separators.directions):
        return whole
    classes = len(moments.classes)
    gain = np.log1p(whole.axes.variances).sum() - np.log1p(cut.axes.variances).sum()
    statistic = gain * (moments.n_rows - 1 - (whole.solution.rank + classes) / 2)
    freedom = (whole.solution.rank - rank) * (classes - 1)
    return whole if statistic > freedom + CHANCE_SPREADS * math.sqrt(2 * freedom) else cut


def _directions(solved: Solved[LinearModel]) -> Floats:
    return solved.model.directions(None)[: solved.n_components]


def _scores(solved: Solved[LinearModel]) -> tuple[Floats, Floats, Floats]:
    """`decision_function` as (x − centre) · weights' + biases."""

    def build() -> tuple[Floats, Floats, Floats]:
        model = solved.model
        weights, biases = model.rule.weights, model.rule.intercepts + model.log_priors
        if len(weights) == 2:
            return model.centre, weights[1:] - weights[0], biases[1:] - biases[0]
        if solved.solver is SVD:
            return model.centre, weights, biases
        weights, intercepts = model.uncentred
        return np.zeros(len(model.centre)), weights, intercepts + model.log_priors

    return solved.once("scores", build)
