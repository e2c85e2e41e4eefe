"""Each model as a short list of the steps below it, with the parameters that steer them."""

from discrim._models.fit import Fit, check_sizes
from discrim._models.linear import check_axis_count, fit_linear
from discrim._models.parameters import LinearParameters, Parameters, QuadraticParameters
from discrim._models.quadratic import fit_quadratic
from discrim._models.shrinkages import needs_by_class, rule_for

__all__ = [
    "Fit", "LinearParameters", "Parameters", "QuadraticParameters", "check_axis_count",
    "check_sizes", "fit_linear", "fit_quadratic", "needs_by_class", "rule_for",
]  # fmt: skip
