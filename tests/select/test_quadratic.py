"""QDA's search where the classes differ only in spread, and where a stream has let its rows go."""

import pickle

import numpy as np
import pytest

from discrim import QDA, ClassStatistics, Shrinkage
from discrim.errors import InvalidParameterError

pytestmark = pytest.mark.filterwarnings("ignore::discrim.DiscrimWarning")


def spreads(rng, n, p):
    y = np.arange(n) % 2
    return rng.normal(size=(n, p)) * (1 + y[:, None]), y


@pytest.mark.parametrize("pooling", [None, 0])
def test_wide_classes_that_differ_only_in_spread(pooling):
    rng = np.random.default_rng(0)
    (X, y), (new, truth) = spreads(rng, 60, 400), spreads(rng, 500, 400)
    model = QDA(pooling=pooling).fit(X, y)
    assert model.score(new, truth) > 0.99
    again = QDA(pooling=model.pooling_, shrinkage=model.shrinkage_).fit(X, y)
    np.testing.assert_allclose(again.predict_log_proba(new), model.predict_log_proba(new))


def test_a_scale_multiplies_the_pooled_target():
    X, y = spreads(np.random.default_rng(0), 40, 3)
    pooled = sum(np.var(X[y == k], axis=0, ddof=1) for k in (0, 1)) / 2
    model = QDA(shrinkage=Shrinkage.Manual(0.25, "diagonal", pooled="target", scale=3)).fit(X, y)
    expected = 0.75 * np.cov(X[y == 1].T) + 0.75 * np.diag(pooled)
    np.testing.assert_allclose(model.covariance_[1], expected, rtol=1e-12)
    with pytest.raises(InvalidParameterError, match="pooled"):
        Shrinkage.Manual(0.25, scale=3)


def test_a_class_that_weighs_under_one_row():
    X, y = spreads(np.random.default_rng(0), 20, 3)
    assert np.isfinite(QDA().fit(X, y, np.where(y, 0.05, 1)).predict_proba(X)).all()


def rare_flags(rng, n):
    """A class that never shows a flag has a sharp covariance, which classifies badly."""
    y = rng.integers(3, size=n)
    flags = rng.random((n, 12)) < 0.02 * (np.arange(12) % 3 > y[:, None] - 1)
    return np.column_stack([rng.normal(size=(n, 4)) + 0.7 * y[:, None], flags]), y


def streamed(X, y, chunks=7):
    model = QDA()
    for part in np.array_split(np.arange(len(y)), chunks):
        model.partial_fit(X[part], y[part])
    return model


@pytest.mark.parametrize("n", [900, 5000])
@pytest.mark.parametrize("by_class", [False, True])
def test_a_long_stream_classifies_as_well_as_fit(n, by_class):
    rng = np.random.default_rng(0)
    (X, y), test = rare_flags(rng, n), rare_flags(rng, 5000)
    order = np.argsort(y) if by_class else np.arange(n)
    whole = QDA().fit(X, y).score(*test)
    assert abs(streamed(X[order], y[order]).score(*test) - whole) < 0.01


def test_statistics_keep_no_sample_and_pool_by_half():
    X, y = rare_flags(np.random.default_rng(0), 900)
    statistics = ClassStatistics(per_class=True).update(X, y)
    assert len(pickle.dumps(statistics)) < X.nbytes / 4
    assert QDA().fit_statistics(statistics).pooling_ == 0.5


def test_a_saved_stream_continues_with_its_sample(tmp_path):
    X, y = rare_flags(np.random.default_rng(0), 4000)
    model = streamed(X[:3000], y[:3000])
    model.save_to_path(tmp_path / "model", resumable=True)
    twins = [QDA.load_from_path(tmp_path / "model"), pickle.loads(pickle.dumps(model))]
    expected = model.partial_fit(X[3000:], y[3000:]).predict_proba(X)
    for twin in twins:
        twin.partial_fit(X[3000:], y[3000:])
        np.testing.assert_allclose(twin.predict_proba(X), expected, atol=1e-9)


def test_no_row_is_shared_once_every_class_has_ample_evidence(tmp_path):
    X, y = spreads(np.random.default_rng(0), 900, 4)
    model = streamed(X, y)
    model.save_to_path(tmp_path / "model", resumable=True)
    for content in pickle.dumps(model), (tmp_path / "model").read_bytes():
        assert len(content) < X.nbytes / 2
        assert not any(row.tobytes() in content for row in X)
