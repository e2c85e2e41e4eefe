"""With the default, the same information gives the same model, in whatever form it comes."""

import pickle

import numpy as np
import pytest
from oracle import assert_close, blobs, correlated

from discrim import LDA, QDA, ClassStatistics, InvalidInputError, ThinDataWarning

pytestmark = pytest.mark.filterwarnings("ignore::discrim.ThinDataWarning")

MODELS = [LDA(), QDA(), QDA(pooling=0.1)]


def scans(X, y, rng):
    return X.repeat(4, axis=0) + 0.01 * rng.normal(size=(4 * len(X), X.shape[1])), y.repeat(4), None


KINDS = {
    "thin": lambda rng: (*correlated([25, 14, 19], 9, rng.integers(99)), None),
    "wide": lambda rng: (*correlated([6, 9, 2, 8], 50, rng.integers(99)), None),
    "many rows to score": lambda rng: (*correlated([700, 500], 150, rng.integers(99)), None),
    "near-copies": lambda rng: scans(*correlated([20, 25], 12, rng.integers(99)), rng),
    "groups": lambda rng: (
        *correlated([70, 90, 50], 8, rng.integers(99)),
        rng.integers(14, size=210),
    ),
    "table": lambda rng: (
        rng.integers(3, size=(28, 3)) + np.array([0.0, 0, 0]),
        rng.integers(2, size=28),
        None,
    ),
}


@pytest.fixture(params=[(kind, seed) for kind in KINDS for seed in range(2)], ids=str)
def data(request):
    rng = np.random.default_rng(request.param[1])
    return *KINDS[request.param[0]](rng), rng


def posteriors(model, X, y, groups, queries, weights=None):
    return model.fit(X, y, weights, groups=groups).predict_proba(queries)


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_units_offsets_order_and_names_change_nothing(model, data):
    X, y, groups, rng = data
    expected = posteriors(model, X, y, groups, X[:50] * 0.9)
    units = 10 ** rng.uniform(-30, 30, X.shape[1]) * rng.choice([-1, 1], X.shape[1])
    offsets, order = rng.normal(0, 100, X.shape[1]), rng.permutation(len(y))
    names, moved = np.array(["zinc", "tin", "lead", "iron"]), (X[order] + offsets) * units
    groups = None if groups is None else 99 - groups[order]
    found = posteriors(model, moved, names[y[order]], groups, (X[:50] * 0.9 + offsets) * units)
    assert_close(found[:, ::-1], expected, 1e-7)


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_weights_equal_copies(model, data):
    X, y, groups, rng = data
    counts = rng.integers(0, 4, len(y))
    counts[[np.flatnonzero(y == k)[j] for k in set(y) for j in range(2)]] = 2
    copies = rng.permutation(np.arange(len(y)).repeat(counts))
    expected = posteriors(
        model, X[copies], y[copies], None if groups is None else groups[copies], X[:50] * 0.9
    )
    assert_close(posteriors(model, X, y, groups, X[:50] * 0.9, counts), expected, 1e-7)


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_a_stream_in_any_order_and_dask_equal_one_fit(model, data):
    X, y, groups, rng = data
    expected, kind = posteriors(model, X, y, groups, X[:50] * 0.9), type(model)
    stream = kind(**model.get_params())
    for part in np.array_split(rng.permutation(len(y)), 7):
        stream.partial_fit(X[part], y[part], groups=None if groups is None else groups[part])
        stream = pickle.loads(pickle.dumps(stream))
    assert_close(stream.predict_proba(X[:50] * 0.9), expected, 1e-7)
    array, ours = pytest.importorskip("dask.array"), pytest.importorskip("discrim.dask")
    ours.fit(stream, array.from_array(X, (len(X) // 5, -1)), y, groups=groups)
    assert_close(stream.predict_proba(X[:50] * 0.9), expected, 1e-7)


@pytest.mark.parametrize("p", [15, 30])
@pytest.mark.parametrize("difference", [0, 0.1, 0.4])
def test_qda_from_moments_is_within_a_point_of_one_fit(p, difference):
    gaps = []
    for seed in range(5):
        X, y = blobs([2000 + 12 * p] * 3, p, seed, separation=1.2 / np.sqrt(p))
        turns = np.eye(p) + difference / np.sqrt(p) * np.random.default_rng(seed).normal(
            size=(3, p, p)
        )
        X, n = np.einsum("ij,ijk->ik", X, turns[y]), 36 * p
        models = QDA().partial_fit(X[:n], y[:n]), QDA().fit(X[:n], y[:n])
        gaps.append(models[0].score(X[n:], y[n:]) - models[1].score(X[n:], y[n:]))
    assert np.mean(gaps) > -0.01


def test_with_the_rows_gone_the_default_is_oas():
    X, y = correlated([20, 20], 8)
    model = pickle.loads(pickle.dumps(LDA().fit(X[:30], y[:30]))).partial_fit(X[30:], y[30:])
    with pytest.warns(ThinDataWarning):
        assert_close(model.predict_proba(X), LDA(shrinkage="oas").fit(X, y).predict_proba(X), 1e-10)


def test_heavy_late_weights_make_a_stream_thin_again():
    X, y = correlated([500, 500], 20)
    model = LDA(unbiased=False).partial_fit(X[:960], y[:960]).partial_fit(X[960:], y[960:], 1e6)
    assert model.shrinkage_.alpha > 0.1


def test_groups_come_with_every_chunk_or_with_none():
    X, y = correlated([20, 20], 8)
    grouped = ClassStatistics().update(X, y, groups=np.arange(40) // 2)
    for call in (lambda: grouped.update(X, y), lambda: grouped + ClassStatistics().update(X, y)):
        with pytest.raises(InvalidInputError, match="groups"):
            call()


@pytest.mark.parametrize("real", [6, 25])
@pytest.mark.parametrize("made_up", [3, 30])
@pytest.mark.parametrize("jitter", [0, 0.01])
def test_rows_mixed_from_a_few_are_worth_those_few(real, made_up, jitter):
    results = []
    for seed in range(16):
        rng, n = np.random.default_rng(seed), 2 * real
        X, y = blobs([1000 + real] * 2, 60, seed, separation=0.3)
        order = np.concatenate([np.flatnonzero(y == k)[:real] for k in range(2)])
        a = np.arange(n).repeat(made_up)
        b, shares = (
            a // real * real + (a + rng.integers(1, real, len(a))) % real,
            rng.random((len(a), 1)),
        )
        mixed = np.vstack([X[order], shares * X[order[a]] + (1 - shares) * X[order[b]]])
        mixed += jitter * rng.normal(size=mixed.shape)
        for model in (
            LDA().fit(mixed, np.r_[y[order], y[order[a]]]),
            LDA().fit(X[order], y[order]),
        ):
            logs = model.predict_log_proba(X[200:])
            results.append(
                [
                    np.mean(logs.argmax(axis=1) == y[200:]),
                    logs[np.arange(len(logs)), y[200:]].mean(),
                ]
            )
    (accuracy, fit), (expected_accuracy, expected_fit) = np.reshape(results, (16, 2, 2)).mean(axis=0)
    assert accuracy > expected_accuracy - 0.04
    assert fit > expected_fit - 0.2
