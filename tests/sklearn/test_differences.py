"""What the adapters add to scikit-learn's classes, and the faults that they leave behind."""

import numpy as np
import pytest
from hard_cases import CASES
from numpy.testing import assert_allclose, assert_array_equal
from oracle import SOLVERS, blobs, correlated
from scipy import sparse
from sklearn.covariance import OAS

import discrim
from discrim import SeparatorWarning, Shrinkage, ThinDataWarning
from discrim.sklearn import LinearDiscriminantAnalysis as Linear
from discrim.sklearn import QuadraticDiscriminantAnalysis as Quadratic

VARIANTS = [
    (Linear, {}),
    (Linear, {"solver": "lsqr", "priors": [0.2, 0.3, 0.5]}),
    (Linear, {"solver": "eigen", "shrinkage": "auto"}),
    (Linear, {"shrinkage": "oas"}),
    (Linear, {"covariance_estimator": OAS()}),
    (Quadratic, {}),
    (Quadratic, {"shrinkage": "auto", "reg_param": 0.1}),
]
variants = pytest.mark.parametrize(("kind", "parameters"), VARIANTS)


def assert_same_posteriors(first, second, X, other_X=None, tolerance=1e-9):
    expected = second.predict_proba(X if other_X is None else other_X)
    assert_allclose(first.predict_proba(X), expected, rtol=0, atol=tolerance)


@pytest.mark.parametrize("kind", [Linear, Quadratic])
@pytest.mark.parametrize(
    "rule", [{"shrinkage": 0.3}, {"shrinkage": "auto"}, {"covariance_estimator": OAS()}]
)
def test_svd_takes_what_eigen_takes(kind, rule):
    X, y = correlated([40, 30, 50], 5)
    assert_same_posteriors(kind(**rule).fit(X, y), kind(solver="eigen", **rule).fit(X, y), X)


def test_lsqr_transforms_as_svd_does():
    X, y = correlated([40, 30, 50], 5)
    expected = Linear().fit_transform(X, y)
    assert_allclose(Linear(solver="lsqr").fit_transform(X, y), expected, atol=1e-9)


@pytest.mark.parametrize(("kind", "core"), [(Linear, discrim.LDA), (Quadratic, discrim.QDA)])
@pytest.mark.parametrize(
    "shrinkage", [Shrinkage.Auto, Shrinkage.Manual(0.4, "diagonal"), "oas", "cv", "adaptive"]
)
@pytest.mark.filterwarnings("ignore::discrim.ThinDataWarning")
def test_our_shrinkages_mean_what_they_do_in_the_core(kind, core, shrinkage):
    X, y = correlated([40, 30, 50], 5)
    shared = {"shrinkage": shrinkage, "priors": [0.2, 0.3, 0.5]}
    adapter = kind(solver="eigen", **shared).fit(X, y)
    assert_same_posteriors(adapter, core(unbiased=False, **shared).fit(X, y), X)


@variants
def test_weights_are_copies(kind, parameters):
    X, y = correlated([40, 30, 50], 5)
    weights = np.random.default_rng(0).integers(0, 4, len(y))
    repeated = kind(**parameters).fit(X.repeat(weights, axis=0), y.repeat(weights))
    assert_same_posteriors(kind(**parameters).fit(X, y, weights), repeated, X)


@variants
def test_small_weights_are_not_less_evidence(kind, parameters):
    X, y = correlated([40, 30, 50], 5)
    weighted = kind(**parameters).fit(X, y, np.full(len(y), 1 / len(y)))
    assert_same_posteriors(weighted, kind(**parameters).fit(X, y), X)


@pytest.mark.parametrize("kind", [Linear, Quadratic])
@pytest.mark.parametrize("scale", [1e-12, 1e12])
def test_the_scale_of_weights_does_not_matter_without_shrinkage(kind, scale):
    X, y = correlated([40, 30, 50], 5)
    weights = np.random.default_rng(0).random(len(y))
    assert_same_posteriors(kind().fit(X, y, weights * scale), kind().fit(X, y, weights), X)


def test_a_covariance_estimator_is_left_unfitted_and_refuses_fractions():
    X, y = correlated([40, 30, 50], 5)
    model = Linear(covariance_estimator=OAS()).fit(X, y)
    assert not hasattr(model.covariance_estimator, "covariance_")
    with pytest.raises(discrim.InvalidInputError, match="whole numbers"):
        model.fit(X, y, np.linspace(1, 2, len(y)))


@variants
def test_sparse_input(kind, parameters):
    X, y = correlated([40, 30, 50], 5)
    X[X < 0.5] = 0
    X = X[:, X.any(axis=0)]
    rows = sparse.csr_array(X)
    assert_same_posteriors(kind(**parameters).fit(rows, y), kind(**parameters).fit(X, y), rows, X)


@pytest.mark.filterwarnings("ignore::discrim.SeparatorWarning")
@pytest.mark.parametrize("name", [name for name in CASES if name != "classes_500"])
def test_hard_cases(name):
    case = CASES[name](0)
    expected = case.expected_proba(unbiased=False)
    for solver in SOLVERS:
        proba = Linear(solver=solver).fit(case.X, case.y).predict_proba(case.X_test)
        tolerance = max(case.tolerance, 1e-6 * (solver == "lsqr"), np.finfo(proba.dtype).eps)
        assert_allclose(proba, expected, rtol=0, atol=tolerance, err_msg=solver)


@pytest.mark.parametrize(
    "model", [*(Linear(solver=s) for s in SOLVERS), Quadratic(), Quadratic(solver="eigen")], ids=str
)
class TestFaults:
    @pytest.mark.parametrize(
        "change",
        [
            lambda X: np.column_stack([X, np.full(len(X), 0.1)]),
            lambda X: np.column_stack([X, X[:, 0] + X[:, 1]]),
            lambda X: X * [1e-9, 1, 1],
            lambda X: X * 1e-6,
        ],
        ids=["constant column", "redundant column", "units of one column", "units of all"],
    )
    def test_same_posteriors(self, model, change):
        X, y = blobs([20, 30, 25], 3)
        expected = model.fit(X, y).predict_proba(X)
        assert_allclose(model.fit(change(X), y).predict_proba(change(X)), expected, atol=1e-9)

    def test_a_column_equal_to_the_label(self, model):
        X, y = blobs([30, 30], 3, separation=0)
        X = np.column_stack([X, y])
        with pytest.warns(SeparatorWarning, match="column 3"):
            assert model.fit(X, y).score(X, y) == 1

    def test_no_spread_within_classes(self, model):
        with pytest.warns(SeparatorWarning):
            model.fit([[2], [2], [5], [5]], [0, 0, 1, 1])
        assert_array_equal(model.predict([[2], [5]]), [0, 1])

    def test_tails(self, model):
        model.fit([[-2], [0], [0], [2]], [0, 0, 1, 1])
        assert model.predict_log_proba([[20]])[0, 0] == pytest.approx(-40)
        assert model.predict_log_proba([[2000]])[0, 0] == pytest.approx(-4000)


@pytest.mark.parametrize("kind", [Linear, Quadratic])
@pytest.mark.parametrize("priors", [[1.0], [0.5, 0.25, 0.25], [-1, 2], [np.nan, 1], [0, 0], "ab"])
def test_bad_priors(kind, priors):
    with pytest.raises(discrim.InvalidParameterError, match="priors"):
        kind(priors=priors).fit(*blobs([10, 10], 2))


@pytest.mark.parametrize("kind", [Linear, Quadratic])
def test_priors_are_rescaled_with_a_warning(kind):
    with pytest.warns(UserWarning, match="do not sum to 1") as caught:
        model = kind(priors=[1, 3]).fit(*blobs([10, 10], 2))
    assert caught[0].filename == __file__
    assert_allclose(model.priors_, [0.25, 0.75])


@pytest.mark.parametrize("priors", [[0, 1], [1, 0], [0, 0.5, 0.5], [0.5, 0, 0.5]])
@pytest.mark.parametrize(("kind", "solver"), [*((Linear, s) for s in SOLVERS), (Quadratic, "svd")])
def test_a_prior_of_zero_rules_a_class_out(kind, solver, priors):
    X, y = blobs([20] * len(priors), 3)
    model = kind(solver=solver, priors=priors).fit(X, y)
    proba = model.predict_proba(X)
    assert not proba[:, priors.index(0)].any()
    assert_allclose(proba.sum(axis=1), 1)
    scores = model.decision_function(X)
    assert_array_equal(model.predict(X), scores > 0 if scores.ndim == 1 else scores.argmax(axis=1))


@pytest.mark.parametrize("solver", SOLVERS)
def test_shrinkage_leaves_the_between_class_matrix_alone(solver):
    X, y = blobs([5] * 3, 8)
    model = Linear(solver=solver, shrinkage="auto", store_covariance=True).fit(X, y)
    assert model.explained_variance_ratio_.sum() == pytest.approx(1)
    assert_allclose(model.scalings_.T @ model.covariance_ @ model.scalings_, np.eye(2), atol=1e-9)
    means = model.transform(model.means_)
    assert np.cov(means.T)[0, 1] == pytest.approx(0, abs=1e-9)


def test_equal_class_means():
    half = np.random.default_rng(0).integers(-9, 9, (15, 3)).astype(float)
    X, y = np.vstack([half, -half]), np.tile(np.arange(15) % 3, 2)
    model = Linear().fit(X, y)
    assert_array_equal(model.explained_variance_ratio_, [0, 0])
    assert model.transform(X).shape == (30, 2)
    assert_allclose(model.predict_proba(X), 1 / 3)


def test_reg_param_applies_with_eigen_and_after_shrinkage():
    X, y = correlated([3, 40], 6)
    shared = {"solver": "eigen", "shrinkage": 0.2, "store_covariance": True}
    plain = np.array(Quadratic(**shared).fit(X, y).covariance_)
    found = Quadratic(reg_param=0.3, **shared).fit(X, y).covariance_
    assert_allclose(found, 0.7 * plain + 0.3 * np.eye(6), atol=1e-12)


def test_qda_shrinks_only_its_singular_classes_and_warns():
    X, y = correlated([4, 40], 6)
    with pytest.warns(ThinDataWarning) as caught:
        model = Quadratic(store_covariance=True).fit(X, y)
    assert caught[0].filename == __file__
    assert np.linalg.matrix_rank(model.covariance_[0]) == 6
    assert_allclose(model.covariance_[1], np.cov(X[y == 1].T, bias=True))
    with pytest.warns(ThinDataWarning):
        rescaled = Quadratic().fit(X * np.geomspace(1e-6, 1e6, 6), y)
    assert_same_posteriors(model, rescaled, X, X * np.geomspace(1e-6, 1e6, 6))


def test_qda_warns_under_tol_and_fits_all_the_same():
    X, y = correlated([40, 50], 3)
    squeezed = X @ [[1, 0, 1], [0, 1, 0], [0, 0, 1e-6]]
    with pytest.warns(discrim.ConditioningWarning, match=r"classes \[0, 1\]"):
        model = Quadratic().fit(squeezed, y)
    assert_same_posteriors(model, Quadratic().fit(X, y), squeezed, X, tolerance=1e-7)
    assert_same_posteriors(model, Quadratic(tol=1e-8).fit(squeezed, y), squeezed, tolerance=0)


@pytest.mark.parametrize("seed", range(4))
def test_auto_does_not_shrink_by_rounding_on_classes_of_two_rows(seed):
    X, y = correlated([2, 2, 2], 10, seed)
    assert_same_posteriors(Linear(shrinkage="auto").fit(X, y), Linear().fit(X, y), X + 0.1)
    with pytest.warns(ThinDataWarning):
        assert Quadratic(shrinkage="auto").fit(X, y).score(X, y) == 1


def test_adaptive_shrinkage_keeps_its_warning_under_reg_param():
    X, y = correlated([8, 40], 6)
    shared = {"shrinkage": "adaptive", "store_covariance": True}
    with pytest.warns(ThinDataWarning):
        plain = np.array(Quadratic(**shared).fit(X, y).covariance_)
    with pytest.warns(ThinDataWarning):
        found = Quadratic(reg_param=0.3, **shared).fit(X, y).covariance_
    assert_allclose(found, 0.7 * plain + 0.3 * np.eye(6), atol=1e-12)
