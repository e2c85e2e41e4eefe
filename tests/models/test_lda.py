"""LDA against textbook formulas, on tall and wide data."""

import numpy as np
import oracle
import pytest
from oracle import SOLVERS, assert_close, assert_close_up_to_sign, correlated

from discrim import LDA, ComputationError, InvalidInputError, NotConvergedError, Shrinkage

TALL, WIDE = ([40, 25, 35, 30], 7), ([7, 9, 6, 8], 60)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("shape", [TALL, WIDE], ids=["tall", "wide"])
@pytest.mark.parametrize(
    ("alpha", "target", "ridge"),
    [
        (0.3, "identity", 0),
        (0.01, "diagonal", 0),
        (1, "diagonal", 0),
        (0.2, "diagonal", 0.1),
        (0, "identity", 0.05),
    ],
)
def test_every_result_follows_from_the_covariance(solver, shape, alpha, target, ridge):
    X, y = correlated(*shape)
    queries = X[:9] + np.random.default_rng(3).standard_normal((9, X.shape[1]))
    model = LDA(solver=solver, shrinkage=Shrinkage.Manual(alpha, target), ridge=ridge).fit(X, y)
    S, means = (
        oracle.shrunk(oracle.pooled_covariance(X, y), alpha, target, ridge=ridge),
        model.means_,
    )
    coef = np.linalg.solve(S, means.T).T
    intercept = np.log(np.bincount(y) / len(y)) - (coef * means).sum(axis=1) / 2
    assert model.rank_ == X.shape[1]
    assert_close(model.covariance_, S, 1e-11)
    assert_close(model.coef_, coef - model.priors_ @ coef, 1e-9)
    assert_close(model.discriminant_scores(queries), queries @ coef.T + intercept, 1e-9)
    assert_close(model.predict_proba(queries), oracle.posteriors(X, y, queries, S), 1e-9)
    assert_close(model.mahalanobis(queries), oracle.squared_distances(queries, means, S), 1e-9)

    axes, centroids = model.scalings_, model.transform(means)
    assert_close(axes.T @ S @ axes, np.eye(3), 1e-10)
    between = centroids.T @ (model.priors_[:, None] * centroids)
    assert_close(between / np.trace(between), np.diag(model.explained_variance_ratio_), 1e-10)
    assert (np.diff(model.explained_variance_ratio_) < 0).all()
    standardised = axes * np.sqrt(np.diag(S))[:, None]
    assert (standardised.max(axis=0) > -standardised.min(axis=0)).all()
    assert_close(model.predict_proba(queries, n_components=3), model.predict_proba(queries), 1e-9)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize(
    "shrinkage", [None, 0.1, Shrinkage.Manual(1e-4, "diagonal"), "auto", "oas"]
)
def test_wide_and_tall_routes_agree(solver, shrinkage):
    """Five copies of each row, at a fifth of the weight, are the same data on the tall route."""
    X, y = correlated(*WIDE)
    queries = X + 0.5 * np.random.default_rng(0).standard_normal(X.shape)
    wide = LDA(solver=solver, shrinkage=shrinkage).fit(X, y)
    tall = LDA(solver=solver, shrinkage=shrinkage).fit(np.tile(X, (5, 1)), np.tile(y, 5), 0.2)
    assert wide.rank_ == tall.rank_
    assert_close(wide.shrinkage_.alpha, tall.shrinkage_.alpha, 1e-12)
    for method in ("predict_log_proba", "transform", "mahalanobis", "decision_function"):
        assert_close(getattr(wide, method)(queries), getattr(tall, method)(queries), 1e-7)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("n", [40, 400])
def test_smooth_spectra_are_whitened_down_to_their_thinnest_directions(solver, n):
    rng = np.random.default_rng(0)
    p, y = 150, np.arange(n) % 3
    turn = np.linalg.qr(rng.standard_normal((p, p)))[0]
    X = rng.standard_normal((n, p)) + 0.3 * rng.standard_normal((3, p))[y]
    X = X * np.geomspace(1, 1e-6 if n > p else 1e-24, p) @ turn
    model = LDA(solver=solver, shrinkage=None).fit(X, y)
    Z = oracle.residuals(X, y) / np.sqrt(n - 3)
    spread = np.linalg.norm(Z, axis=0)
    _, values, vectors = np.linalg.svd(Z / spread, full_matrices=False)
    rank = min(n - 3, p)
    whitening = vectors[:rank] / values[:rank, None] / spread
    distances = np.square((X[:, None] - model.means_) @ whitening.T).sum(axis=2)
    assert model.rank_ == rank
    assert_close(model.mahalanobis(X), distances, 1e-7)
    assert_close(
        model.predict_proba(X), oracle.softmax(np.log(model.priors_) - distances / 2), 1e-7
    )


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("shape", [TALL, WIDE], ids=["tall", "wide"])
@pytest.mark.parametrize("shrinkage", [None, "auto"])
def test_pca_components_equal_a_pca_step(solver, shape, shrinkage):
    X, y = correlated(*shape)
    basis = np.linalg.svd(X - X.mean(axis=0), full_matrices=False)[2][:5]
    model = LDA(solver=solver, shrinkage=shrinkage, pca_components=5).fit(X, y)
    expected = LDA(shrinkage=shrinkage).fit(X @ basis.T, y)
    assert model.rank_ == 5
    assert_close(model.coef_, expected.coef_ @ basis, 1e-9)
    assert_close(model.intercept_, expected.intercept_, 1e-9)
    assert_close(model.covariance_, basis.T @ expected.covariance_ @ basis, 1e-9)
    assert_close(model.mahalanobis(X), expected.mahalanobis(X @ basis.T), 1e-9)
    assert_close_up_to_sign(model.scalings_, basis.T @ expected.scalings_, 1e-9)


def test_too_many_principal_components():
    X, y = correlated(*TALL)
    with pytest.raises(InvalidInputError, match="pca_components"):
        LDA(pca_components=8).fit(X, y)
    with pytest.raises(ComputationError, match="only 7"):
        LDA(pca_components=8).fit(np.hstack([X, X]), y)


@pytest.mark.parametrize("n", [60, 1500])
def test_lsqr_forms_no_large_square_matrix(n):
    import tracemalloc

    X, y = oracle.blobs([n // 3] * 3, 1400, separation=0.05)
    X = X.astype(np.float32)
    tracemalloc.start()
    model = LDA(solver="lsqr", shrinkage=0.5).fit(X, y)
    coords = model.transform(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes + 1400 * 1400 * 8 / 3
    direct = LDA(shrinkage=0.5).fit(X, y)
    assert_close(model.predict_proba(X), direct.predict_proba(X), 1e-8)
    assert_close(coords, direct.transform(X), 1e-8)
    assert_close(model.mahalanobis(X[:3]), direct.mahalanobis(X[:3]), 1e-10)


def test_lsqr_refuses_when_it_may_have_missed_a_separator():
    sparse = pytest.importorskip("scipy.sparse")
    X = sparse.random(4000, 1100, density=0.01, random_state=0, format="csc")
    y = np.arange(4000) % 2
    X = sparse.hstack([X, X[:, [0]] + sparse.csc_matrix(y[:, None])])
    with pytest.raises(NotConvergedError, match="SVD solver"):
        LDA(solver="lsqr", shrinkage=None).fit(X, y)


def test_costs_give_the_least_expected_cost():
    X, y = correlated([30] * 11, 3)
    costs = np.random.default_rng(0).uniform(0, 5, (11, 11)) * (1 - np.eye(11))
    model = LDA().fit(X, y)
    expected = (model.predict_proba(X, priors="uniform") @ costs).argmin(axis=1)
    assert (model.predict(X, costs=costs, priors="uniform") == expected).all()
    assert (expected != model.predict(X)).any()


def test_ties_go_to_the_first_class():
    model = LDA(shrinkage=None).fit([[-2], [0], [0], [2]], ["b", "b", "a", "a"])
    assert model.predict([[0]]).tolist() == ["a"]


def test_data_with_no_information_gives_the_priors():
    model = LDA().fit(np.ones((6, 3)), [0, 0, 0, 0, 1, 1])
    assert model.rank_ == 0
    assert model.mahalanobis([[1, 2, 3]]).tolist() == [[0, 0]]
    assert_close(model.predict_proba([[1, 2, 3]]), [[2 / 3, 1 / 3]], 1e-15)
