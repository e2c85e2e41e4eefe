"""Leave-one-out against real refits."""

import copy

import numpy as np
import pytest
from oracle import assert_close, blobs, correlated

from discrim import LDA, QDA, InvalidInputError, Shrinkage, ThinDataWarning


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
        QDA(shrinkage=None),
        QDA(shrinkage=None, pooling=0.4),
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


thin = pytest.mark.filterwarnings("ignore::discrim.ThinDataWarning")


@pytest.mark.parametrize("kind", [LDA, QDA])
def test_the_temperature_is_exact(kind):
    X, y = correlated([20, 25, 22], 4)
    model = kind(shrinkage=Shrinkage.Manual(0, temperature=3.0))
    result = model.leave_one_out(X, y)
    assert not result.refitted.any()
    assert_close(result.proba, refits(model, X, y), 1e-10)


@pytest.mark.parametrize("pooled", ["covariance", "target"])
@pytest.mark.parametrize("target", ["identity", "diagonal"])
@pytest.mark.parametrize("pooling", [0.1, 0.6])
def test_pooled_amounts_are_near_refits(pooled, target, pooling):
    X, y = correlated([60, 50, 70], 6)
    amount = Shrinkage.Manual(0.4, target, 1.5, pooled=pooled)
    model = QDA(shrinkage=amount, pooling=pooling)
    result = model.leave_one_out(X, y)
    assert not result.refitted.any()
    assert_close(result.proba, refits(model, X, y), 2e-3)


def test_reduced_rank_and_costs():
    X, y = correlated([20, 25, 22], 4)
    costs = np.array([[0, 1, 5], [2, 0, 1], [1, 3, 0]])
    model = LDA(reduced_rank=1, costs=costs)
    result, expected = model.leave_one_out(X, y), refits(model, X, y)
    assert_close(result.proba, expected, 1e-10)
    assert (result.labels == (expected @ costs).argmin(axis=1)).all()


@pytest.mark.parametrize("model", [LDA(shrinkage=None), QDA(shrinkage=None, pooling=0.3)], ids=repr)
@pytest.mark.parametrize(("size", "count"), [(25, 40), (3000, 7), (3000, 900)])
def test_groups_leave_whole(model, size, count):
    """The small data is measured again, and the large is merged: from kept parts, or by halves."""
    X, y = correlated([size] * 2, 12)
    rng = np.random.default_rng(0)
    groups, weights = rng.integers(count, size=len(y)), rng.choice([0, 1, 1, 2.5], len(y))
    result = model.leave_one_out(X, y, weights, groups=groups)
    other = type(model)(**model.get_params() | {"priors": np.bincount(y, weights)})
    for group in np.unique(groups)[:40]:
        other.fit(X, y, weights * (groups != group))
        assert_close(result.proba[groups == group], other.predict_proba(X[groups == group]), 1e-10)


@thin
@pytest.mark.parametrize("model", [LDA(), QDA(pooling=0.2), LDA(shrinkage="oas")], ids=repr)
def test_few_groups_are_refitted_with_their_own_choice(model):
    X, y = correlated([24, 24], 20)
    groups = np.arange(len(y)) % 6
    result = model.leave_one_out(X, y, groups=groups)
    other = type(model)(**model.get_params() | {"priors": "uniform"})
    for group in range(6):
        rest = groups != group
        other.fit(X[rest], y[rest], groups=groups[rest])
        assert_close(result.proba[~rest], other.predict_proba(X[~rest]), 1e-9)


@thin
@pytest.mark.parametrize("model", [LDA(), QDA(pooling=0.2), LDA(shrinkage="oas")], ids=repr)
def test_no_row_has_a_say_in_the_choice_that_judges_it(model):
    """With ten rows each is a fold, so each must get what a whole fit to the others chooses."""
    X, y = correlated([5, 5], 8)
    result, choices = model.leave_one_out(X, y), set()
    for i in range(10):
        fitted = copy.copy(model).fit(np.delete(X, i, axis=0), np.delete(y, i))
        fixed = fitted.with_shrinkage(fitted.shrinkage_)
        assert_close(result.proba[i], fixed.leave_one_out(X, y).proba[i], 1e-9)
        choices.add(fitted.shrinkage_)
    assert len(choices) > 1


@thin
@pytest.mark.parametrize("kind", [LDA, QDA])
@pytest.mark.parametrize("data", ["thin", "ample", "table"])
def test_by_default_weights_equal_copies(kind, data):
    X, y = correlated([15, 18], 20) if data == "thin" else correlated([90, 80], 3)
    X = 1.0 * (X.mean(axis=0) < X) if data == "table" else X
    rng = np.random.default_rng(0)
    weights = rng.integers(1, 4, len(y))
    copies = rng.permutation(np.arange(len(y)).repeat(weights))
    result, expected = (
        kind().leave_one_out(X, y, weights),
        kind().leave_one_out(X[copies], y[copies]),
    )
    assert_close(result.proba[copies], expected.proba, 1e-9)
    if data == "table":  # Each copy is evidence, so they leave one at a time.
        textbook = kind(shrinkage=None).leave_one_out(X[copies], y[copies])
        assert_close(expected.proba, textbook.proba, 1e-9)


@thin
@pytest.mark.parametrize("kind", [LDA, QDA])
def test_rows_of_no_weight_change_nothing(kind):
    X, y = correlated([15, 18], 20)
    keep = np.arange(len(y)) % 5 > 0
    result = kind().leave_one_out(X, y, keep * 1.0)
    assert_close(result.proba[keep], kind().leave_one_out(X[keep], y[keep]).proba, 1e-9)
    assert_close(result.proba[~keep], kind().fit(X[keep], y[keep]).predict_proba(X[~keep]), 1e-9)


def test_refits_with_levels_that_are_not_sorted():
    pd = pytest.importorskip("pandas")
    X, y = correlated([20, 25, 22], 4)
    result = LDA(reduced_rank=1).leave_one_out(X, pd.Categorical(y, [2, 0, 1]))
    assert_close(result.proba, refits(LDA(reduced_rank=1), X, y), 1e-10)


@thin
def test_the_default_does_not_flatter_noise():
    data = (blobs([20, 20], 40, seed, separation=0) for seed in range(60))
    assert np.mean([LDA().leave_one_out(X, y).error_rate for X, y in data]) >= 0.48


@thin
@pytest.mark.parametrize("grouped", [False, True])
def test_class_sizes_do_not_give_the_row_away_to_qda(grouped):
    """On wide data the smaller class wins, and refits would make that the left-out row's."""
    errors = []
    for seed in range(10):
        X, y = blobs([12, 12], 1000, seed, separation=0)
        groups = np.argsort(np.argsort(y, kind="stable")) // 2 if grouped else None
        errors.append(QDA().leave_one_out(X, y, groups=groups).error_rate)
    assert np.mean(errors) >= 0.48


@thin
def test_a_chosen_pooling_keeps_the_class_sizes():
    X, y = correlated([24, 24], 20)
    X[y == 1, :10] *= 3
    X[y == 0, 10:] *= 3
    groups = np.arange(len(y)) % 6
    result, poolings = QDA().leave_one_out(X, y, groups=groups), []
    for group in range(6):
        rest = groups != group
        chosen = QDA().fit(X[rest], y[rest], groups=groups[rest])
        fixed = QDA(shrinkage=chosen.shrinkage_, pooling=chosen.pooling_, priors="uniform")
        weights = 24 / np.bincount(y[rest])[y[rest]] if chosen.pooling_ < 1 else None
        fixed.fit(X[rest], y[rest], weights)
        assert_close(result.proba[~rest], fixed.predict_proba(X[~rest]), 1e-9)
        poolings.append(chosen.pooling_)
    assert min(poolings) < 1


def test_one_group_is_refused():
    X, y = correlated([20, 20], 3)
    with pytest.raises(InvalidInputError, match="only one group"):
        LDA().leave_one_out(X, y, groups=0 * y)
