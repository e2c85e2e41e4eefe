"""The examples and error cases of RustyML's guide, and the textbook two-class example."""

import pickle

import numpy as np
import pytest
from oracle import SOLVERS, assert_close, pooled_covariance, posteriors, shrunk

import discrim
from discrim import LDA, DiscriminantSolver, Shrinkage

X = np.array([1, 1, 1.5, 0.8, 0.8, 1.2, 5, 5, 5.2, 4.8, 4.8, 5.2, 9, 1, 9.2, 0.8, 8.8, 1.2])
X, y = X.reshape(9, 2), np.repeat([0, 1, 2], 3)
GETTERS = ["get_classes", "get_priors", "get_means", "get_overall_mean", "get_projection"]


@pytest.mark.parametrize("solver", DiscriminantSolver)
def test_first_classifier(solver):
    lda = LDA.default().with_solver(solver).with_shrinkage(None)
    assert [getattr(lda, name)() for name in GETTERS] == [None] * 5
    assert lda.fit(X, y) is lda
    assert lda.predict(X).tolist() == y.tolist()
    assert lda.discriminant_scores(X).shape == lda.predict_proba(X).shape == (9, 3)
    assert lda.get_classes().tolist() == [0, 1, 2]
    assert_close(lda.get_priors(), [1 / 3] * 3, 1e-15)
    assert_close(lda.get_overall_mean(), X.mean(axis=0), 1e-15)
    assert lda.get_means().shape == (3, 2)


def test_projection():
    base = LDA.new(2)
    lda = base.with_solver(DiscriminantSolver.Eigen).with_shrinkage(Shrinkage.Auto)
    coords = lda.fit_transform(X, y)
    assert lda.get_projection().shape == (2, 2)
    assert_close(coords, (X - lda.get_overall_mean()) @ lda.get_projection(), 1e-13)
    assert lda.get_params() == LDA(2, solver="EIGEN", shrinkage="auto").get_params()
    assert (lda.get_n_components(), lda.get_shrinkage()) == (2, Shrinkage.LedoitWolf())
    assert base.get_solver() is DiscriminantSolver.SVD
    assert lda.with_solver("svd").get_classes() is None


@pytest.mark.parametrize("solver", SOLVERS)
def test_collinear_columns(solver):
    rows = np.array([[1, 2], [1.5, 2.5], [2, 3], [6, 5], [6.5, 4.5], [7, 5.5]])
    rows = np.column_stack([rows, rows.sum(axis=1)])
    with pytest.warns(discrim.ThinDataWarning):
        coords = LDA(solver=solver).fit_transform(rows, y[:6])
    assert coords.shape == (6, 1)
    assert coords[:3].max() < 0 < coords[3:].min()


def test_zero_shrinkage_is_no_shrinkage():
    none, zero = (LDA(shrinkage=s).fit(X, y) for s in (None, Shrinkage.Manual(0.0)))
    assert np.array_equal(none.discriminant_scores(X), zero.discriminant_scores(X))


def test_rustyml_default_is_a_ridge():
    proba = LDA(shrinkage=None, ridge=1e-6).fit(X, y).predict_log_proba(X[:1] + 2)
    expected = posteriors(X, y, X[:1] + 2, shrunk(pooled_covariance(X, y), 0, ridge=1e-6))
    assert_close(np.exp(proba), expected, 1e-10)


def with_nan():
    rows = X.copy()
    rows[4, 1] = np.nan
    return rows


CASES = [
    (lambda: LDA.new(0), "InvalidParameterError", {"name": "n_components"}),
    (lambda: Shrinkage.Manual(1.5), "InvalidParameterError", {"name": "shrinkage"}),
    (lambda: LDA().with_shrinkage(np.nan), "InvalidParameterError", {"name": "shrinkage"}),
    (lambda: LDA(solver="qr"), "InvalidParameterError", {"name": "solver"}),
    (lambda: LDA().fit(X[:0], y[:0]), "EmptyInputError", {}),
    (lambda: LDA().fit(X[:, :0], y), "EmptyInputError", {}),
    (lambda: LDA().fit(X, y * 0), "InvalidInputError", {}),
    (lambda: LDA().fit(X[::3], y[::3]), "InvalidInputError", {}),
    (lambda: LDA().fit(X[:7], y[:7]), "InvalidInputError", {}),
    (lambda: LDA.new(2).fit(X[:6], y[:6]), "InvalidInputError", {}),
    (lambda: LDA().fit(with_nan(), y), "NonFiniteError", {"row": 4, "column": 1}),
    (
        lambda: LDA(shrinkage=None).fit(X, y).predict(with_nan()),
        "NonFiniteError",
        {"row": 4, "column": 1},
    ),
    (lambda: LDA().fit(X, y[:8]), "DimensionMismatchError", {"expected": 9, "found": 8}),
    (lambda: LDA(shrinkage=None).fit(X, y).transform(X[:0]), "EmptyInputError", {}),
    (
        lambda: LDA(shrinkage=None).fit(X, y).predict(X[:, :1]),
        "DimensionMismatchError",
        {"expected": 2, "found": 1},
    ),
    (lambda: LDA().predict(X), "NotFittedError", {}),
    (lambda: LDA().transform(X), "NotFittedError", {}),
    (lambda: LDA(2, shrinkage=None).fit(X[:, [0, 0]], y), "ComputationError", {}),
]


@pytest.mark.parametrize(("call", "kind", "fields"), CASES)
def test_errors(call, kind, fields):
    with pytest.raises(getattr(discrim, kind)) as caught:
        call()
    for error in (caught.value, pickle.loads(pickle.dumps(caught.value))):
        assert isinstance(error, discrim.DiscrimError)
        assert isinstance(error, ValueError)
        assert {name: getattr(error, name) for name in fields} == fields
        assert str(error) == str(caught.value)


@pytest.mark.parametrize("solver", SOLVERS)
def test_two_class_example(solver):
    wines = [[1, 2], [1.5, 1.5], [0.5, 2.5], [3, 0.5], [3.5, 1], [2.5, 0]]
    lda = LDA(solver=solver, shrinkage=None).fit(wines, [1, 1, 1, 2, 2, 2])
    assert_close(lda.coef_, [[8, -6]], 1e-14)
    first, second = lda.discriminant_scores([[2, 1]])[0]
    assert_close(first - second, -1.5, 1e-14)
    assert lda.predict([[2, 1]]).tolist() == [2]
