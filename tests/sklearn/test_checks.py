"""scikit-learn's estimator checks. The adapters pass all; the core has listed exceptions."""

import warnings

import pytest
from sklearn.exceptions import SkipTestWarning
from sklearn.utils import estimator_checks

from discrim import LDA, QDA, Shrinkage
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


# Each is a documented choice of the core. Those who need scikit-learn's way have the adapters.
CORE_EXCEPTIONS = {
    "check_do_not_raise_errors_in_init_or_set_params": "parameters are checked when they are set",
    "check_parameters_default_constructible": "defaults are enums and immutable Shrinkage values",
    "check_n_features_in_after_fitting": "DimensionMismatchError is raised, in other words",
    "check_estimators_empty_data_messages": "EmptyInputError is raised, in other words",
    "check_dtype_object": "a dict in X is an InvalidInputError naming the cell, not a TypeError",
    "check_supervised_y_2d": "one column of labels is accepted with no warning",
}


@pytest.mark.filterwarnings("ignore:Estimator .* does not inherit")
@pytest.mark.parametrize("model", [*ADAPTERS, LDA(), QDA()], ids=repr)
def test_check_estimator(model):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", SkipTestWarning)
        results = estimator_checks.check_estimator(model, on_fail=None)
    others = {r["check_name"]: r["exception"] for r in results if r["status"] != "passed"}
    # scikit-learn skips this one unless SciPy's array API mode was set before the import.
    others = {
        name: error
        for name, error in others.items()
        if name != "check_array_api_input" or "SCIPY_ARRAY_API" not in str(error)
    }
    assert others.keys() == (set() if model in ADAPTERS else CORE_EXCEPTIONS.keys())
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
