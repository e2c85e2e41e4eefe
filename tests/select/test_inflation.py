"""The allowance for the error in the class means, on wide data with a small class."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from oracle import assert_close

from discrim import LDA, QDA, Shrinkage

pytestmark = pytest.mark.filterwarnings("ignore::discrim.ThinDataWarning")


def draw(sizes, p=500, apart=7.0, seed=0):
    """Training rows, and 100 new rows of each class."""
    rng, classes = np.random.default_rng(seed), np.arange(len(sizes))
    means = rng.normal(size=(len(sizes), p)) * apart / np.sqrt(2 * p)
    y, truth = classes.repeat(sizes), classes.repeat(100)
    X, new = (rng.normal(size=(len(each), p)) + means[each] for each in (y, truth))
    return X, y, new, truth


def least_recall(model, new, truth):
    return np.bincount(truth, model.predict(new) == truth).min() / 100


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("shape", [([90, 10], 500, 7), ([50, 20, 8], 1000, 10)])
@pytest.mark.parametrize("scans", [1, 3])
def test_a_small_class_is_not_abandoned(shape, seed, scans):
    X, y, new, truth = draw(*shape, seed)
    groups = np.arange(len(y)).repeat(scans) if scans > 1 else None
    model = LDA().fit(X.repeat(scans, axis=0), y.repeat(scans), groups=groups)
    assert least_recall(model, new, truth) > 0.7


def test_it_is_measured_on_large_sparse_rows():
    sparse, rng = pytest.importorskip("scipy.sparse"), np.random.default_rng(0)
    y, truth = np.repeat([0, 1], [2150, 50]), np.repeat([0, 1], 100)

    def rows(labels):
        rates = 0.02 + 0.1 * np.outer(labels, np.arange(4000) < 200)
        return sparse.csr_matrix((rng.random(rates.shape) < rates).astype(float))

    model = LDA().fit(rows(y), y)
    assert model.shrinkage_.inflation > 0
    assert least_recall(model, rows(truth), truth) > 0.6


def test_a_class_that_is_only_weighted_down_gets_no_allowance():
    X, y, *_ = draw([50, 50])
    assert LDA().fit(X, y).shrinkage_.inflation == 0
    assert LDA().fit(X, y, np.where(y, 0.5, 1)).shrinkage_.inflation < 1e-3


def test_it_moves_the_posteriors_alone():
    X, y, new, _ = draw([30, 12, 6], 80)
    model = LDA().fit(X, y)
    chosen = model.shrinkage_
    plain = LDA(shrinkage=replace(chosen, inflation=0)).fit(X, y)
    shift = chosen.inflation / np.bincount(y) / (2 * chosen.temperature)
    assert chosen.inflation > 0
    assert_close(model.intercept_, plain.intercept_ + shift, 1e-9)
    assert_close(model.decision_function(new), plain.decision_function(new) + shift, 1e-9)
    for name in ("mahalanobis", "transform", "discriminant_scores"):
        assert_close(getattr(model, name)(new), getattr(plain, name)(new), 1e-7)
    for same in (LDA(shrinkage=chosen), LDA(reduced_rank=2), QDA(pooling=1)):
        assert_close(same.fit(X, y).predict_proba(new), model.predict_proba(new), 1e-6)


@pytest.mark.parametrize("model", [LDA(), QDA(pooling=1), QDA()], ids=repr)
def test_files_and_pickles_keep_it(model, tmp_path):
    X, y, new, _ = draw([30, 6], 80)
    model.fit(X, y).save_to_path(tmp_path / "model", covariance=True)
    for copy in (type(model).load_from_path(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert_close(copy.predict_proba(new), model.predict_proba(new), 1e-7)


@pytest.mark.parametrize("make", [LDA, lambda **given: QDA(pooling=1, **given)])
def test_leave_one_out_equals_refits(make):
    X, y, *_ = draw([20, 9, 5], 4, apart=2)
    given = {
        "shrinkage": Shrinkage.Manual(0, temperature=2, inflation=9),
        "priors": [0.5, 0.3, 0.2],
    }
    refits = [
        make(**given).fit(np.delete(X, i, 0), np.delete(y, i)).predict_proba(X[[i]])[0]
        for i in range(len(y))
    ]
    assert_close(make(**given).leave_one_out(X, y).proba, np.array(refits), 1e-9)


@pytest.mark.parametrize("sizes", [[12, 12], [14, 10]])
def test_leave_one_out_does_not_flatter_noise(sizes):
    hits = []
    for seed in range(12):
        X, y, *_ = draw(sizes, 2000, 0, seed)
        hits.append(LDA().leave_one_out(X, y).proba.argmax(axis=1) == y)
    assert np.mean(hits) < max(sizes) / sum(sizes) + 0.06
