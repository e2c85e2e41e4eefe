"""The rules that choose α."""

import numpy as np
import oracle
import pytest
from oracle import assert_close, blobs, correlated

from discrim import LDA, QDA, ClassStatistics, InvalidInputError, Shrinkage, ThinDataWarning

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


@pytest.mark.parametrize("shape", SHAPES)
def test_the_range_target_and_a_temperature(shape):
    X, y = correlated(*shape)
    model = LDA(shrinkage=Shrinkage.Manual(0.3, "range", temperature=4)).fit(X, y)
    S = oracle.shrunk(oracle.pooled_covariance(X, y), 0.3, "range", X)
    assert_close(model.covariance_, S, 1e-11)
    assert_close(model.predict_proba(X), oracle.posteriors(X, y, X, 4 * S), 1e-10)
    plain = LDA(shrinkage=Shrinkage.Manual(0.3, "range")).fit(X, y)
    for method in ("mahalanobis", "transform", "discriminant_scores"):
        assert_close(getattr(model, method)(X), getattr(plain, method)(X), 1e-12)


@pytest.mark.parametrize("kind", [LDA, QDA])
def test_a_stream_keeps_the_ranges_that_its_target_needs(kind):
    X, y = correlated([400, 500], 3)
    stream = kind(shrinkage=Shrinkage.Manual(0.3, "range"))
    for part in np.array_split(np.arange(900), 5):
        stream.partial_fit(X[part], y[part])
    assert_close(stream.covariance_, kind(shrinkage=stream.shrinkage).fit(X, y).covariance_, 1e-12)
    with pytest.raises(InvalidInputError, match="needs the rows again"):
        stream.fit_statistics(ClassStatistics(per_class=True).update(X, y))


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
