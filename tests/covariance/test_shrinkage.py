"""The rules that choose α."""

import numpy as np
import oracle
import pytest
from oracle import assert_close, blobs, correlated

from discrim import LDA, Shrinkage, ThinDataWarning
from discrim._models import quadratic_cv
from discrim._select.search import GRID

SHAPES = [([40, 25, 35], 7), ([7, 9, 6], 60), ([12, 14], 20), ([9, 9], 1)]


@pytest.mark.parametrize("target", ["identity", "diagonal"])
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    ("rule", "peer"), [(Shrinkage.LedoitWolf, "ledoit_wolf"), (Shrinkage.OAS, "oas")]
)
def test_closed_forms_match_scikit_learn(rule, peer, shape, target):
    estimate = getattr(pytest.importorskip("sklearn.covariance"), peer)
    X, y = correlated(*shape)
    Z = oracle.residuals(X, y)
    spread = Z.std(axis=0) if target == "diagonal" else np.ones(X.shape[1])
    covariance, alpha = estimate(Z / spread, assume_centered=True)
    model = LDA(shrinkage=rule(target), unbiased=False).fit(X, y)
    assert_close(model.shrinkage_.alpha, alpha, 1e-12)
    assert_close(model.covariance_, covariance * np.outer(spread, spread), 1e-11)


@pytest.mark.parametrize("target", ["identity", "diagonal"])
@pytest.mark.parametrize("shape", SHAPES[:3])
@pytest.mark.parametrize("seed", range(3))
def test_cv_takes_the_fewest_errors_with_the_target_fixed(seed, shape, target):
    X, y = correlated(*shape, seed)
    n, log_priors = len(X), np.log(np.bincount(y))
    fixed = oracle.shrunk(oracle.pooled_covariance(X, y), 1, target) * (n - len(log_priors))
    errors = np.zeros(len(GRID))
    for i in range(n):
        rest, labels = np.delete(X, i, 0), np.delete(y, i)
        Z, means = oracle.residuals(rest, labels), oracle.class_means(rest, labels)
        for index, alpha in enumerate(GRID):
            S = ((1 - alpha) * Z.T @ Z + alpha * fixed) / (n - 1 - len(means))
            scores = log_priors - oracle.squared_distances(X[[i]], means, S) / 2
            errors[index] += scores.argmax() != y[i]
    preferred = LDA(shrinkage=Shrinkage.LedoitWolf(target)).fit(X, y).shrinkage_.alpha
    expected = min(GRID[errors == errors.min()], key=lambda alpha: abs(np.log(alpha / preferred)))
    assert LDA(shrinkage=Shrinkage.CV(target)).fit(X, y).shrinkage_ == Shrinkage.Manual(
        expected, target
    )


def test_the_default_shrinks_only_thin_data(monkeypatch):
    X, y = correlated([11, 11], 10)
    constants = np.ones((22, 50))
    assert LDA().fit(np.hstack([X, constants]), y).shrinkage_.alpha == 0
    with pytest.warns(ThinDataWarning, match="shrunk by .* shrinkage=") as caught:
        model = LDA().fit(X[1:], y[1:])
    assert caught[0].filename == __file__
    assert model.shrinkage_ == LDA(shrinkage="cv").fit(X[1:], y[1:]).shrinkage_
    monkeypatch.setattr(quadratic_cv, "CV_SIZE", 9)
    with pytest.warns(ThinDataWarning, match="LedoitWolf"):
        model = LDA().fit(X[1:], y[1:])
    assert model.shrinkage_ == LDA(shrinkage="auto").fit(X[1:], y[1:]).shrinkage_


@pytest.mark.parametrize("copies", [1, 2, 5])
def test_repeated_rows_are_not_more_evidence(copies):
    X, y = pytest.importorskip("sklearn.datasets").load_digits(return_X_y=True)
    with pytest.warns(ThinDataWarning):
        model = LDA().fit(np.tile(X[:50], (copies, 1)), np.tile(y[:50], copies))
    assert model.score(X[50:], y[50:]) > 0.7


@pytest.mark.parametrize("rule", ["auto", "oas", "cv"])
@pytest.mark.parametrize("p", [5, 80])
def test_the_applied_shrinkage_gives_the_same_model(rule, p):
    X, y = blobs([15, 15], p, separation=0.2)
    model = LDA(shrinkage=rule).fit(X, y)
    again = LDA(shrinkage=model.shrinkage_).fit(X, y)
    assert_close(again.predict_log_proba(X), model.predict_log_proba(X), 1e-9)
