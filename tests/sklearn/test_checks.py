"""scikit-learn's estimator checks, with no expected failures."""

import warnings

import pytest
from sklearn.exceptions import SkipTestWarning
from sklearn.utils import estimator_checks

from discrim import Shrinkage
from discrim.sklearn import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis

# The checks fit tiny and degenerate data on purpose.
pytestmark = [
    pytest.mark.filterwarnings("ignore::discrim.ThinDataWarning"),
    pytest.mark.filterwarnings("ignore::discrim.SeparatorWarning"),
]

ADAPTERS = [
    LinearDiscriminantAnalysis(),
    LinearDiscriminantAnalysis(solver="lsqr"),
    LinearDiscriminantAnalysis(solver="eigen", shrinkage="auto"),
    LinearDiscriminantAnalysis(shrinkage=Shrinkage.OAS()),
    QuadraticDiscriminantAnalysis(),
    QuadraticDiscriminantAnalysis(solver="eigen", shrinkage="auto", reg_param=0.1),
]


@pytest.mark.parametrize("adapter", ADAPTERS, ids=repr)
def test_check_estimator(adapter):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", SkipTestWarning)
        results = estimator_checks.check_estimator(adapter, on_fail=None)
    others = {r["check_name"]: r["exception"] for r in results if r["status"] != "passed"}
    # scikit-learn skips this one unless SciPy's array API mode was set before the import.
    others = {
        name: error
        for name, error in others.items()
        if name != "check_array_api_input" or "SCIPY_ARRAY_API" not in str(error)
    }
    assert not others
    assert len(results) > 50


@pytest.mark.parametrize("adapter", [ADAPTERS[0], ADAPTERS[4]], ids=repr)
def test_column_names(adapter):
    estimator_checks.check_dataframe_column_names_consistency(type(adapter).__name__, adapter)


@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
@pytest.mark.parametrize(
    "check",
    [
        "check_get_feature_names_out_error",
        "check_transformer_get_feature_names_out",
        "check_transformer_get_feature_names_out_pandas",
        "check_set_output_transform",
        "check_set_output_transform_pandas",
        "check_global_output_transform_pandas",
        "check_set_output_transform_polars",
        "check_global_set_output_transform_polars",
    ],
)
def test_transformer_checks_that_check_estimator_leaves_out(check):
    getattr(estimator_checks, check)("LinearDiscriminantAnalysis", LinearDiscriminantAnalysis())
