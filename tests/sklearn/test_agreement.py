"""On ordinary data, the adapters give scikit-learn's numbers."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracle import correlated
from sklearn import datasets
from sklearn import discriminant_analysis as theirs
from sklearn.covariance import OAS
from sklearn_version import DIVIDES_BY_N, QDA_HAS_SOLVERS

from discrim import LDA, QDA
from discrim import sklearn as ours

DATA = {
    "iris": lambda: datasets.load_iris(return_X_y=True),
    "wine": lambda: datasets.load_wine(return_X_y=True),
    "binary": lambda: correlated([70, 130], 6),
    "unequal": lambda: correlated([200, 40, 30, 90], 12),
    "one column": lambda: correlated([30, 50, 20], 1),
}
RULES = [
    {},
    {"shrinkage": 0},
    {"shrinkage": 0.3},
    {"shrinkage": 1.0},
    {"shrinkage": "auto"},
    {"covariance_estimator": OAS()},
]
LINEAR = [{"solver": "svd"}] + [{"solver": s} | rule for s in ("lsqr", "eigen") for rule in RULES]
QUADRATIC = [{"reg_param": r} for r in (0.0, 0.2, 1.0)] + [{"solver": "eigen"} | r for r in RULES]


def both(kind, X, y, skewed=False, **parameters):
    if skewed:
        priors = np.arange(1.0, len(np.unique(y)) + 1)
        parameters["priors"] = priors / priors.sum()
    name = f"{kind}DiscriminantAnalysis"
    solver = parameters.get("solver", "svd")
    if kind == "Quadratic" and not QDA_HAS_SOLVERS:
        if solver != "svd":
            pytest.skip("scikit-learn's QDA has had a choice of solver since 1.8")
        parameters.pop("solver", None)
    found, expected = (getattr(module, name)(**parameters) for module in (ours, theirs))
    if solver == "svd" and not DIVIDES_BY_N:
        return found.fit(X, y), fit_with_divisor_n(expected, X, y)
    return found.fit(X, y), expected.fit(X, y)


def fit_with_divisor_n(model, X, y):
    """Fit an svd solver that divides by n − K or nₖ − 1 as if it divided by n or nₖ.

    Drawing the rows toward their class means by the right factor does just that, and leaves the
    means and priors as they were, so the comparison is as strict as with a later version.
    """
    _, codes, counts = np.unique(y, return_inverse=True, return_counts=True)
    means = np.array([X[codes == k].mean(axis=0) for k in range(len(counts))])[codes]
    linear = isinstance(model, theirs.LinearDiscriminantAnalysis)
    ratio = 1 - len(counts) / len(y) if linear else 1 - 1 / counts[codes, None]
    model.fit((means + np.sqrt(ratio) * (X - means)).astype(means.dtype), y)
    if linear and model.store_covariance:
        model.covariance_ /= ratio  # This attribute alone always had the divisor n.
    return model


def assert_close(found, expected, tolerance=1e-9):
    assert np.shape(found) == np.shape(expected)
    assert_allclose(found, expected, rtol=0, atol=tolerance * np.abs(expected).max())


def assert_same_answers(found, expected, X, solver):
    tolerance = 1e-6 if solver == "lsqr" else 1e-9
    assert_close(found.predict_proba(X), expected.predict_proba(X), tolerance)
    assert_close(found.decision_function(X), expected.decision_function(X), tolerance)
    assert_array_equal(found.predict(X), expected.predict(X))
    return tolerance


@pytest.mark.parametrize("skewed", [False, True])
@pytest.mark.parametrize("data", DATA)
@pytest.mark.parametrize("parameters", LINEAR, ids=str)
def test_lda(parameters, data, skewed):
    X, y = DATA[data]()
    found, expected = both("Linear", X, y, skewed, store_covariance=True, **parameters)
    tolerance = assert_same_answers(found, expected, X, parameters["solver"])
    for name in ("coef_", "intercept_", "means_", "priors_", "covariance_"):
        assert_close(getattr(found, name), getattr(expected, name), tolerance)


@pytest.mark.parametrize("skewed", [False, True])
@pytest.mark.parametrize("data", DATA)
@pytest.mark.parametrize("parameters", QUADRATIC, ids=str)
def test_qda(parameters, data, skewed):
    X, y = DATA[data]()
    found, expected = both("Quadratic", X, y, skewed, store_covariance=True, **parameters)
    assert_same_answers(found, expected, X, "eigen")
    for name in ("means_", "priors_", "covariance_", "scalings_"):
        assert_close(getattr(found, name), getattr(expected, name))
    for axes, variances, S in zip(
        found.rotations_, found.scalings_, expected.covariance_, strict=True
    ):
        assert_close(axes * variances @ axes.T, S)
        assert_close(axes.T @ axes, np.eye(len(S)))


@pytest.mark.parametrize("n_components", [None, 1])
@pytest.mark.parametrize("data", DATA)
@pytest.mark.parametrize(("solver", "skewed"), [("svd", False), ("svd", True), ("eigen", False)])
def test_transform_up_to_sign(solver, skewed, data, n_components):
    X, y = DATA[data]()
    found, expected = both("Linear", X, y, skewed, solver=solver, n_components=n_components)
    a, b = found.transform(X), expected.transform(X)
    assert_close(a * np.sign((a * b).sum(axis=0)), b)
    assert_close(found.explained_variance_ratio_, expected.explained_variance_ratio_)
    assert_array_equal(found.get_feature_names_out(), expected.get_feature_names_out())
    if solver == "svd":
        assert_close(found.xbar_, expected.xbar_)
        assert_close(np.abs(found.scalings_), np.abs(expected.scalings_))


@pytest.mark.filterwarnings("ignore:Only one sample")
@pytest.mark.parametrize("skewed", [False, True])
@pytest.mark.parametrize("shrinkage", [0.2, "auto"])
@pytest.mark.parametrize("solver", ["lsqr", "eigen"])
@pytest.mark.parametrize(
    ("counts", "p"), [([10, 14, 9], 80), ([6] * 30, 10), ([1, 40, 2, 30], 5), ([5, 8, 200], 20)]
)
def test_lda_with_small_classes(counts, p, solver, shrinkage, skewed):
    X, y = correlated(counts, p)
    found, expected = both("Linear", X, y, skewed, solver=solver, shrinkage=shrinkage)
    tolerance = assert_same_answers(found, expected, X, solver)
    assert_close(found.covariance_, expected.covariance_, tolerance)


@pytest.mark.parametrize(
    ("kind", "parameters"),
    [
        ("Linear", {"solver": "svd"}),
        ("Linear", {"solver": "lsqr", "shrinkage": "auto"}),
        ("Linear", {"solver": "eigen", "shrinkage": "auto"}),
        ("Linear", {"solver": "eigen", "shrinkage": 0.1}),
        ("Quadratic", {"solver": "svd", "reg_param": 0.1}),
        ("Quadratic", {"solver": "eigen", "shrinkage": "auto"}),
        ("Quadratic", {"solver": "eigen", "shrinkage": 0.1}),
    ],
    ids=str,
)
def test_digits_whose_classes_have_constant_columns(kind, parameters):
    X, y = datasets.load_digits(return_X_y=True)
    assert_same_answers(*both(kind, X, y, **parameters), X, parameters["solver"])


def test_wide_data_without_shrinkage():
    X, y = correlated([10, 14, 9], 80)
    assert_same_answers(*both("Linear", X, y), X + 0.1, "svd")


@pytest.mark.parametrize("shrinkage", [0.2, "auto"])
def test_qda_with_small_classes(shrinkage):
    X, y = correlated([10, 14, 60], 30)
    assert_same_answers(*both("Quadratic", X, y, solver="eigen", shrinkage=shrinkage), X, "eigen")


def test_tol_cuts_the_same_direction():
    X, y = correlated([60, 80, 50], 4)
    near_copy = X[:, 0] + 1e-3 * np.random.default_rng(0).standard_normal(len(X))
    X = np.column_stack([X, near_copy])
    (cut, expected), (kept, _) = both("Linear", X, y, tol=1e-2), both("Linear", X, y)
    assert_close(cut.predict_proba(X), expected.predict_proba(X), 1e-6)
    assert np.abs(cut.predict_proba(X) - kept.predict_proba(X)).max() > 1e-3


@pytest.mark.parametrize("fitted", [np.float32, np.float64, np.int32])
@pytest.mark.parametrize("asked", [np.float32, np.float64])
@pytest.mark.parametrize("kind", ["Linear", "Quadratic"])
def test_types_of_results(kind, fitted, asked):
    X, y = DATA["iris"]()
    X = 10 * X
    found, expected = both(kind, X.astype(fitted), y)
    methods = ["predict_proba", "predict_log_proba", "decision_function"]
    for name in methods + ["transform"] * (kind == "Linear"):
        a, b = (getattr(model, name)(X.astype(asked)) for model in (found, expected))
        assert a.dtype == b.dtype
    for name in ("means_", "priors_", "scalings_"):
        assert getattr(found, name)[0].dtype == getattr(expected, name)[0].dtype


@pytest.mark.parametrize("data", ["iris", "wine", "binary", "unequal"])
def test_the_default_tol_cuts_the_rounding_of_a_total(data):
    X, y = DATA[data]()
    X = np.column_stack([X, (X.sum(axis=1) / 3).round(6)])
    found, expected = both("Linear", X, y)
    assert_close(found.predict_proba(X), expected.predict_proba(X), 1e-6)


@pytest.mark.parametrize(("kind", "core"), [("Linear", LDA), ("Quadratic", QDA)])
def test_scikit_learns_svd_is_the_core_with_the_same_divisor(kind, core):
    X, y = DATA["unequal"]()
    expected = getattr(theirs, f"{kind}DiscriminantAnalysis")().fit(X, y)
    found = core(shrinkage=None, unbiased=not DIVIDES_BY_N).fit(X, y)
    assert_close(found.predict_proba(X), expected.predict_proba(X))
