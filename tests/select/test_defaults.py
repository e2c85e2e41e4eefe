"""Data on which a plausible default would be silently wrong."""

import numpy as np
import pandas as pd
import pytest
from oracle import SOLVERS, assert_close, blobs

from discrim import LDA, QDA, InvalidParameterError, SeparatorWarning, ThinDataWarning

datasets = pytest.importorskip("sklearn.datasets")
DIGITS, NUMBERS = datasets.load_digits(return_X_y=True)
IRIS, SPECIES = datasets.load_iris(return_X_y=True)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("model", [*(LDA(solver=s) for s in SOLVERS), QDA(pooling=0.5)], ids=repr)
def test_rows_made_by_interpolation_are_not_more_evidence(model):
    X, y = DIGITS[:40], NUMBERS[:40]
    i, j = np.nonzero((y[:, None] == y) & ~np.eye(40, dtype=bool))
    with pytest.warns(ThinDataWarning):
        model.fit(np.vstack([X, 0.3 * X[i] + 0.7 * X[j]]), np.concatenate([y, y[i]]))
    assert model.score(DIGITS[200:], NUMBERS[200:]) > 0.7


def test_copies_do_not_hide_that_rows_barely_span_the_columns():
    with pytest.warns(ThinDataWarning):
        model = LDA().fit(np.tile(DIGITS[:65], (3, 1)), np.tile(NUMBERS[:65], 3))
    assert model.score(DIGITS[200:], NUMBERS[200:]) > 0.7


def test_a_table_of_counts_is_not_thin(rng):
    X = np.eye(12)[rng.integers(12, size=1000)]
    assert LDA().fit(X, rng.integers(2, size=1000)).shrinkage_.alpha == 0


def test_a_tiny_class_does_not_separate_by_luck(rng):
    X, y = rng.random((1030, 5000)) < 0.08, np.repeat([0, 1, 2], [14, 14, 2])
    X[:30, 0] = y == 2
    model = LDA(shrinkage="cv").fit(X[:30], y)
    assert model.predict_proba(X[30:][X[30:, 0]])[:, 2].mean() < 0.2


def test_a_binary_column_that_is_pure_so_far_is_not_proof(rng):
    chance = np.full((3, 2000), 0.08)
    for k in range(3):
        chance[k, 200 * k : 200 * k + 200] = 0.5
    y, held_out = np.repeat([0, 1, 2], [11, 11, 3]), np.arange(300) % 3
    with pytest.warns(SeparatorWarning):
        model = LDA(shrinkage="cv").fit(rng.random((25, 2000)) < chance[y], y)
    assert model.score(rng.random((300, 2000)) < chance[held_out], held_out) > 0.9


def test_a_leak_is_still_found_among_many_binary_columns(rng):
    y = np.arange(30) % 2
    with pytest.warns(SeparatorWarning, match="column 2000"):
        LDA(shrinkage="cv").fit(np.column_stack([rng.random((30, 2000)) < 0.5, y]), y)


def test_a_column_that_is_informative_in_its_last_bits(rng):
    y = np.arange(400) % 2
    dates = 20240110 + np.round(rng.normal(12 * y, 3))
    X = np.column_stack([rng.normal(size=400), dates]).astype(np.float32)
    expected = LDA().fit(X.astype(float), y).predict_proba(X)
    assert_close(LDA().fit(X, y).predict_proba(X), expected, 1e-12)


def test_pca_names_the_leaked_column():
    frame = pd.DataFrame(IRIS[:, :3], columns=["a", "b", "c"]).assign(leak=SPECIES)
    with pytest.warns(SeparatorWarning, match="column 'leak'"):
        LDA(pca_components=4).fit(frame, SPECIES)


def test_a_frame_of_costs_is_matched_by_label():
    names = np.array(["a", "b", "c"])
    model = LDA().fit(IRIS, names[SPECIES])
    costs = pd.DataFrame([[0, 1, 1], [99, 0, 99], [1, 1, 0]], names, names)
    expected = model.predict(IRIS, costs=costs.to_numpy())
    assert (model.predict(IRIS, costs=costs.iloc[[1, 0, 2], ::-1]) == expected).all()
    with pytest.raises(InvalidParameterError, match="name the classes"):
        model.predict(IRIS, costs=costs.add_prefix("as "))


def test_binned_labels():
    bins = pd.qcut(pd.Series(IRIS[:, 2]), 3)
    assert LDA().fit(IRIS, bins).score(IRIS, bins) == LDA().fit(IRIS, bins.cat.codes).score(
        IRIS, bins.cat.codes
    )


@pytest.mark.parametrize("seed", range(4))
def test_qda_on_imbalanced_one_hot_data(seed):
    rng, y = np.random.default_rng(seed), np.repeat([0, 1], [1000, 25])
    dummies = [np.eye(3)[rng.integers(3, size=1025)] for _ in range(4)]
    X = np.hstack([rng.normal(size=(1025, 2)) + y[:, None], *dummies])
    with pytest.warns(ThinDataWarning):
        assert QDA().fit(X, y).score(X, y) > 0.95


def test_qda_ignores_a_column_that_is_redundant_in_every_class():
    wider = np.column_stack([IRIS, IRIS[:, 0] + IRIS[:, 1]])
    expected = QDA().fit(IRIS, SPECIES).predict_proba(IRIS)
    assert_close(QDA().fit(wider, SPECIES).predict_proba(wider), expected, 1e-12)


def test_qda_keeps_a_mixed_separator_while_it_shrinks():
    X, y = blobs([7, 7, 7], 3, separation=0)
    X = np.column_stack([X, X[:, 0] + X[:, 1] + 0.01 * y])
    with pytest.warns(ThinDataWarning):
        assert QDA().fit(X, y).score(X, y) == 1


def test_qda_leave_one_out_when_a_class_becomes_singular():
    X = np.column_stack([IRIS, np.isin(np.arange(150), [0, 50, 51, 100, 101])])
    with pytest.warns(ThinDataWarning):
        assert QDA().leave_one_out(X, SPECIES).error_rate < 0.05
