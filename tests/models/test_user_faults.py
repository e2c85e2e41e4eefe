"""Faults that users report in other libraries, each with the right answer."""

import tracemalloc

import numpy as np
import pytest
from oracle import SOLVERS, assert_close, blobs, pooled_covariance, posteriors

from discrim import LDA, QDA, InvalidParameterError, SeparatorWarning, ThinDataWarning

pytestmark = pytest.mark.filterwarnings("ignore::discrim.ThinDataWarning")


@pytest.fixture(params=SOLVERS)
def solver(request):
    return request.param


def proba(model, X, y):
    return model.fit(X, y).predict_proba(X)


@pytest.mark.parametrize("shrinkage", ["adaptive", "auto", "oas", "cv"])
def test_constant_column(solver, shrinkage):
    X, y = blobs([30, 50], 2)
    model = LDA(solver=solver, shrinkage=shrinkage)
    expected = proba(model, X, y)
    assert_close(proba(model, np.column_stack([X, np.full(80, 0.1)]), y), expected, 1e-13)
    assert not model.coef_[:, 2].any()
    assert not model.scalings_[2].any()


@pytest.mark.parametrize("model", [*(LDA(solver=s) for s in SOLVERS), QDA()], ids=repr)
def test_no_spread_within_classes(model):
    with pytest.warns(SeparatorWarning):
        model.fit([[2], [2], [5], [5]], [0, 0, 1, 1])
    assert model.predict([[2], [2], [5], [5], [3.4], [3.6]]).tolist() == [0, 0, 1, 1, 0, 1]
    assert model.rank_ == 1


@pytest.mark.parametrize("p", [3, 100])
def test_column_equal_to_the_label(solver, p):
    pandas = pytest.importorskip("pandas")
    X, y = blobs([20, 20], p, separation=0)
    frame = pandas.DataFrame(X).assign(outcome=y)
    with pytest.warns(SeparatorWarning, match="column 'outcome'"):
        model = LDA(solver=solver, shrinkage=None).fit(frame, y)
    assert model.score(frame, y) == 1


@pytest.mark.parametrize("seed", range(20))
def test_redundant_column(solver, seed):
    X, y = blobs([10] * 3, 3, seed)
    model = LDA(solver=solver, shrinkage=None)
    wider = np.column_stack([X, X[:, 0] + X[:, 1]])
    assert_close(proba(model, wider, y), posteriors(X, y, X, pooled_covariance(X, y)), 1e-12)
    assert model.rank_ == 3


def test_iterative_solver_on_wide_data():
    X, y = blobs([10] * 3, 40, separation=0.2)
    direct, iterative = (proba(LDA(solver=s, shrinkage=None), X, y) for s in ("svd", "lsqr"))
    assert_close(iterative, direct, 1e-6)


def test_priors_stay_out_of_the_covariance(solver):
    X, y = blobs([40, 6, 6], 3)
    expected = posteriors(X, y, X, pooled_covariance(X, y)) / [40, 6, 6]
    expected /= expected.sum(axis=1, keepdims=True)
    assert_close(proba(LDA(solver=solver, priors="uniform"), X, y), expected, 1e-12)


@pytest.mark.parametrize(
    "priors",
    [[0.5, 0.5], [1, -1, 1], [1, np.nan, 1], [1, 0, 1], "flat", {0: 1, 1: 1}, [[1, 1, 1]], 0.5],
)
@pytest.mark.parametrize("kind", [LDA, QDA])
def test_bad_priors(kind, priors):
    X, y = blobs([10] * 3, 2)
    with pytest.raises(InvalidParameterError, match="priors"):
        kind(priors=priors).fit(X, y)
    with pytest.raises(InvalidParameterError, match="priors"):
        kind().fit(X, y).predict(X, priors=priors)


def test_tails(solver):
    model = LDA(solver=solver, unbiased=False, shrinkage=None).fit(
        [[-2], [0], [0], [2]], [0, 0, 1, 1]
    )
    np.testing.assert_allclose(model.predict_log_proba([[20]]), [[-40, -np.exp(-40)]], rtol=1e-13)


@pytest.mark.parametrize(("dtype", "offset"), [(np.float32, 1e4), (np.float64, 1e8)])
@pytest.mark.parametrize("model", [*(LDA(solver=s) for s in SOLVERS), QDA()], ids=repr)
def test_offset(model, dtype, offset):
    X, y = blobs([50] * 3, 4)
    moved = (X + offset).astype(dtype)
    rounded = moved.astype(float) - offset
    assert_close(proba(model, moved, y), proba(model, rounded, y), 1e-10)


@pytest.mark.parametrize("shrinkage", ["adaptive", "auto"])
@pytest.mark.parametrize("units", [[1e-9, 1, 1], [1e-6] * 3])
def test_units(solver, shrinkage, units):
    X, y = blobs([30, 30], 3)
    model = LDA(solver=solver, shrinkage=shrinkage)
    assert_close(proba(model, X * units, y), proba(model, X, y), 1e-12)


def test_shrinkage_stays_out_of_the_between_class_matrix(solver):
    X, y = blobs([5] * 3, 8)
    model = LDA(solver=solver, shrinkage="auto").fit(X, y)
    assert model.explained_variance_ratio_.sum() == pytest.approx(1, abs=1e-14)
    offsets = model.means_ - model.xbar_
    pulled = np.linalg.solve(model.covariance_, offsets.T @ offsets @ model.scalings_)
    cosines = (pulled * model.scalings_).sum(axis=0) / np.linalg.norm(pulled, axis=0)
    assert_close(cosines, np.linalg.norm(model.scalings_, axis=0), 1e-12)


def test_equal_class_means(solver):
    X, y = blobs([10, 20, 30], 4)
    X = X - np.array([X[y == k].mean(axis=0) for k in range(3)])[y] + 0.3
    model = LDA(solver=solver).fit(X, y)
    assert model.explained_variance_ratio_.tolist() == [0, 0]
    assert_close(pooled_covariance(model.transform(X), y), np.eye(2), 1e-12)
    assert_close(model.predict_proba(X), np.tile(model.priors_, (60, 1)), 1e-13)
    assert_close(model.scalings_, LDA().fit(X, y).scalings_, 1e-12)


def test_leave_one_out_when_the_rank_changes():
    X, y = pytest.importorskip("sklearn.datasets").load_digits(return_X_y=True)
    result = LDA(shrinkage=None).leave_one_out(X, y)
    alone = np.flatnonzero((X[:, np.count_nonzero(X, axis=0) == 1] > 0).any(axis=1))
    assert len(alone)
    assert result.refitted[alone].all()
    for i in [*alone, 0, 1000]:
        refit = LDA(shrinkage=None, priors=np.bincount(y)).fit(np.delete(X, i, 0), np.delete(y, i))
        assert_close(result.proba[i], refit.predict_proba(X[[i]])[0], 1e-9)


@pytest.mark.parametrize("shrinkage", [None, "auto"])
def test_many_classes(solver, shrinkage):
    X, y = blobs([3] * 1500, 10)
    tracemalloc.start()
    model = LDA(solver=solver, shrinkage=shrinkage).fit(X, y)
    shapes = model.transform(X).shape, model.predict(X).shape
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert shapes == ((4500, 10), (4500,))
    assert peak < 8 * X.nbytes  # A K × K matrix is 50 times X.


def test_qda_rank_test_ignores_units():
    X, y = blobs([20, 20], 3)
    assert_close(proba(QDA(shrinkage=None), X * 0.01, y), proba(QDA(shrinkage=None), X, y), 1e-12)


def test_qda_with_a_small_class():
    X, y = blobs([40, 3], 6, separation=3)
    assert QDA(shrinkage=0.3).fit(X, y).score(X, y) == 1
    with pytest.warns(ThinDataWarning):
        assert QDA().fit(X, y).score(X, y) == 1


@pytest.mark.parametrize("option", [{"pooling": 0.5}, {"shrinkage": 0.5}, {"unbiased": False}])
def test_no_option_is_ignored(option):
    X, y = blobs([20, 20], 3)
    textbook = QDA(shrinkage=None)
    assert np.abs(proba(textbook, X, y) - proba(textbook.set_params(**option), X, y)).max() > 1e-3
    with pytest.raises(InvalidParameterError, match="n_components"):
        QDA().fit(X, y).predict(X, n_components=1)


@pytest.mark.parametrize("model", [*(LDA(solver=s) for s in SOLVERS), QDA()], ids=repr)
def test_near_ties(model):
    X, y = blobs([30, 30], 5)
    copies = np.tile(model.fit(X, y).means_.mean(axis=0), (200, 1))
    assert len(set(model.predict(copies))) == 1
    assert (model.predict_proba(copies) == model.predict_proba(copies[:1])).all()
