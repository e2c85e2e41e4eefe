"""Leave-one-out against real refits."""

import numpy as np
import pytest
from oracle import assert_close, blobs, correlated

from discrim import LDA, QDA, Shrinkage, ThinDataWarning


def refits(model, X, y, weights=None):
    weights = np.ones(len(X)) if weights is None else weights
    model = type(model)(**model.get_params() | {"priors": np.bincount(y, weights)})
    rows = []
    for i in range(len(X)):
        model.fit(X, y, np.where(np.arange(len(X)) == i, 0, weights))
        rows.append(model.predict_proba(X[[i]])[0])
    return np.array(rows)


@pytest.mark.parametrize(
    "model",
    [
        LDA(),
        LDA(solver="lsqr", unbiased=False),
        LDA(pca_components=3),
        LDA(shrinkage=Shrinkage.Manual(1, "diagonal")),
        LDA(shrinkage=1.0),
        QDA(),
        QDA(pooling=0.4),
        QDA(pooling=1, unbiased=False),
        QDA(shrinkage=Shrinkage.Manual(1, "diagonal")),
    ],
    ids=repr,
)
@pytest.mark.parametrize("weighted", [False, True])
def test_exact_forms(model, weighted):
    X, y = correlated([20, 25, 22], 4)
    weights = np.random.default_rng(0).integers(0, 4, len(X)) * 1.0 if weighted else None
    result = model.leave_one_out(X, y, weights)
    assert_close(result.proba, refits(model, X, y, weights), 1e-10)
    assert result.confusion.sum() == (len(X) if weights is None else weights.sum())
    assert result.error_rate == pytest.approx(
        1 - np.trace(result.confusion) / result.confusion.sum()
    )
    assert model.get_classes() is None


@pytest.mark.parametrize("kind", [LDA, QDA])
@pytest.mark.parametrize("target", ["identity", "diagonal"])
@pytest.mark.parametrize("alpha", [0.01, 0.4])
def test_shrunk_forms_are_near_refits(kind, alpha, target):
    """The target's own change is taken to first order, so the error is of order 1 / n²."""
    X, y = correlated([60, 50, 70], 6)
    model = kind(shrinkage=Shrinkage.Manual(alpha, target))
    result = model.leave_one_out(X, y)
    assert not result.refitted.any()
    assert_close(result.proba, refits(model, X, y), 2e-3)


@pytest.mark.parametrize(("n", "p"), [(40, 5000), (20, 20000)])
def test_noise_does_not_look_predictable(n, p):
    agree, accuracy = [], []
    for seed, alpha in enumerate([1e-3, 0.1, 0.5, 0.9, 1.0]):
        X, y = blobs([n // 2] * 2, p, seed, separation=0)
        model = LDA(shrinkage=Shrinkage.Manual(alpha, "diagonal"))
        result = model.leave_one_out(X, y)
        assert not result.refitted.any()
        agree.append(result.labels == refits(model, X, y).argmax(axis=1))
        accuracy.append(1 - result.error_rate)
    assert np.mean(agree) >= 0.99
    assert np.mean(accuracy) < 0.65


def test_wide_data_with_no_shrinkage_is_refitted():
    X, y = correlated([6, 7, 8], 30)
    result = LDA(shrinkage=None).leave_one_out(X, y)
    assert result.refitted.all()
    assert_close(result.proba, refits(LDA(shrinkage=None), X, y), 1e-12)


def test_a_class_of_one_row_cannot_be_predicted():
    X, y = correlated([1, 20, 20], 3)
    result = LDA(min_class_size=1).leave_one_out(X, y)
    assert result.proba[y == 0, 0] == 0
    assert result.refitted.tolist() == (y == 0).tolist()


@pytest.mark.parametrize("counts", [[2, 30, 30], [6, 7, 8]])
def test_default_qda_on_thin_classes(counts):
    X, y = blobs(counts, 8, separation=3)
    with pytest.warns(ThinDataWarning):
        result = QDA().leave_one_out(X, y)
    assert result.error_rate == 0
