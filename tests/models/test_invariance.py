"""Seeded property tests: changes to the data that must not change the answer."""

import numpy as np
import pytest
from oracle import assert_close, correlated

from discrim import LDA, QDA, InvalidInputError

pytestmark = pytest.mark.filterwarnings("ignore::discrim.ThinDataWarning")

MODELS = [
    LDA(),
    LDA(solver="eigen", shrinkage="auto"),
    LDA(solver="lsqr", shrinkage="oas"),
    LDA(shrinkage=None),
    QDA(),
    QDA(pooling=0.5, shrinkage="auto"),
]


@pytest.fixture(params=MODELS, ids=repr)
def model(request):
    return request.param


@pytest.fixture(params=range(6))
def data(request):
    rng = np.random.default_rng(request.param)
    p = [1, 4, 9, 20, 45, 130][request.param]
    return *correlated(rng.integers(8, 25, rng.integers(2, 5)), p, request.param), rng


def answers(model, X, y, queries, weights=None):
    model.fit(X, y, weights)
    extra = model.transform(queries) if isinstance(model, LDA) else model.mahalanobis(queries)
    return np.hstack([model.predict_proba(queries), extra])


def test_row_order(model, data):
    X, y, rng = data
    order = rng.permutation(len(X))
    assert_close(answers(model, X[order], y[order], X), answers(model, X, y, X), 1e-8)


def test_label_names(model, data):
    X, y, _ = data
    names = np.array(["zinc", "tin", "lead", "iron"])
    expected = model.fit(X, y).predict_proba(X)
    assert_close(model.fit(X, names[y]).predict_proba(X)[:, ::-1], expected, 1e-8)


@pytest.mark.parametrize("decades", [6, 200])
def test_column_units(model, data, decades):
    X, y, rng = data
    scaled = X * 10 ** rng.uniform(-decades, decades, X.shape[1])
    assert_close(answers(model, scaled, y, scaled), answers(model, X, y, X), 1e-8)


def test_offsets(model, data):
    X, y, rng = data
    offsets = np.round(rng.normal(0, 1e5, X.shape[1]))
    moved = X + offsets
    X = moved - offsets
    assert_close(answers(model, moved, y, moved), answers(model, X, y, X), 1e-7)


@pytest.mark.parametrize(
    "model", [*MODELS[1:4], LDA(shrinkage="cv"), QDA(pooling=0.2, shrinkage=0.1)], ids=repr
)
def test_weights_are_repeated_rows(model, data):
    X, y, rng = data
    counts = rng.integers(0, 4, len(X))
    counts[[np.flatnonzero(y == k)[j] for k in set(y) for j in range(3)]] = 2
    if model.shrinkage == LDA(shrinkage="cv").shrinkage and len(X) > 2 * X.shape[1]:
        counts = np.minimum(counts, 1)  # On tall data, CV leaves copies out one at a time.
    repeated = answers(model, X.repeat(counts, axis=0), y.repeat(counts), X)
    assert_close(answers(model, X, y, X, counts), repeated, 1e-8)


def test_a_class_of_no_weight_is_gone(model):
    X, y = correlated([20, 20, 20], 3)
    expected = answers(model, X[y != 1], y[y != 1], X)
    assert_close(answers(model, X, y, X, y != 1), expected, 1e-10)
    assert model.classes_.tolist() == [0, 2]


@pytest.mark.parametrize("kind", [LDA, QDA])
def test_weights_that_sum_to_one_need_the_biased_divisor(kind):
    X, y = correlated([20, 20], 3)
    with pytest.raises(InvalidInputError, match="unbiased=False"):
        kind().fit(X, y, np.full(40, 1 / 40))
    model = kind(unbiased=False)
    assert_close(answers(model, X, y, X, np.full(40, 1 / 40)), answers(model, X, y, X), 1e-12)
