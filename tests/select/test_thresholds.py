"""Sweep data across each threshold that switches the model. Accuracy must not fall off a cliff."""

import warnings

import numpy as np
import pytest
from default_cases import about

from discrim import LDA, QDA, _policy

pytestmark = pytest.mark.filterwarnings("ignore::discrim.DiscrimWarning")


def assert_no_cliff(accuracy_at, steps, switched, draws=12):
    """`accuracy_at(step, rng)` gives a model and its accuracy. The sweep must switch models."""
    runs = [
        [accuracy_at(step, np.random.default_rng(seed)) for seed in range(draws)] for step in steps
    ]
    means = np.array([100 * np.mean([accuracy for _, accuracy in run]) for run in runs])
    assert np.abs(np.diff(means)).max() <= 3, means
    first, last = (np.mean([switched(model) for model, _ in run]) for run in (runs[0], runs[-1]))
    assert abs(first - last) > 0.5


def is_textbook(model):
    return model.shrinkage_.alpha == 0


def means_for(classes, p):
    return 2 / np.sqrt(p) * np.random.default_rng(p).standard_normal((classes, p))


def test_there_are_at_most_twelve():
    assert (
        sum(name.isupper() and name not in ("ALPHAS", "POOLINGS") for name in vars(_policy)) <= 12
    )


@pytest.mark.parametrize("p", [5, 40])
def test_ample_evidence_for_lda(p):
    def at(n, rng):
        test, (X, y) = about(means_for(3, p), rng, 2000), about(means_for(3, p), rng, 10 * p + 9)
        model = LDA().fit(X[:n], y[:n])
        return model, model.score(*test)

    assert_no_cliff(at, 10 * p + np.array([1, 2, 3, 4]), is_textbook)


@pytest.mark.parametrize("p", [5, 20])
@pytest.mark.parametrize("spread", [1, 1.5])
def test_ample_evidence_for_qda(p, spread):
    edge = max(10 * p, p * p)

    def at(size, rng):
        (new, truth), (X, y) = (
            about(means_for(2, p), rng, 2000),
            about(means_for(2, p), rng, 2 * edge + 9),
        )
        new[truth == 1] *= spread
        X[y == 1] *= spread
        model = QDA().fit(X[: 2 * size], y[: 2 * size])
        return model, model.score(new, truth)

    assert_no_cliff(at, [edge - 1, edge, edge + 1, edge + 2], lambda model: model.pooling_ == 0)


def scanned(subjects, scans, jitter, rng, p=30):
    test, (X, y) = about(means_for(2, p), rng, 2000), about(means_for(2, p), rng, subjects)
    X = X.repeat(scans, axis=0)
    model = LDA().fit(X + jitter * rng.standard_normal(X.shape), y.repeat(scans))
    return model, model.score(*test)


def test_the_gap_of_near_copies():
    assert_no_cliff(
        lambda jitter, rng: scanned(90, 4, jitter, rng), np.geomspace(0.1, 0.3, 9), is_textbook
    )


def test_the_share_of_rows_with_near_copies():
    def at(repeated, rng):
        return scanned(270, np.where(np.arange(270) < repeated, 3, 1), 0.02, rng)

    assert_no_cliff(at, [40, 55, 65, 70, 80, 110], is_textbook)


def test_near_copies_as_a_share_of_their_class():
    """One subject of each class has more and more of its rows."""

    def at(scans, rng):
        return scanned(20, np.where(np.arange(20) < 2, scans, 4), 0.02, rng, p=4)

    assert_no_cliff(at, [16, 18, 19, 21], lambda m: m._learnt().statistics.summary.evidence.dof, 60)


@pytest.mark.parametrize("scans", [3, 60, 2000])
def test_no_number_of_scans_hides_that_they_are_near_copies(scans):
    model, accuracy = scanned(60, scans, 0.02, np.random.default_rng(0))
    assert not is_textbook(model)
    assert accuracy > scanned(60, 1, 0, np.random.default_rng(0))[1] - 0.03


def test_the_levels_of_a_large_factor_are_no_near_copies():
    rng = np.random.default_rng(0)
    X = np.column_stack([np.eye(300)[rng.integers(300, size=9000)], rng.random(9000)])
    assert is_textbook(LDA().fit(X, rng.integers(2, size=9000)))


def with_a_thin_direction(spread, signal, rng):
    (new, truth), (X, y) = about(means_for(2, 5), rng, 2000), about(means_for(2, 5), rng, 400)
    for rows, labels in ((X, y), (new, truth)):
        rows[:, 4] = rows[:, 3] + spread * (rng.standard_normal(len(labels)) + signal * labels)
    model = LDA().fit(X, y)
    return model, model.score(new, truth)


def test_the_spread_under_which_a_direction_is_tested():
    assert_no_cliff(
        lambda spread, rng: with_a_thin_direction(spread, 0.3, rng),
        np.geomspace(5e-6, 4e-5, 6),
        lambda model: model.rank_,
    )


def test_the_chance_that_a_thin_direction_must_beat():
    assert_no_cliff(
        lambda signal, rng: with_a_thin_direction(1e-7, signal, rng),
        np.linspace(0.3, 1.2, 7),
        lambda model: model.rank_,
    )


def test_the_luck_that_a_separator_must_beat():
    def at(p, rng):
        means = np.outer([0, 4.0], np.arange(p) < 2)
        (X, y), (new, truth) = about(means, rng, 10), about(means, rng, 1000)
        with warnings.catch_warnings(record=True, action="always") as caught:
            model = LDA().fit(np.column_stack([X, y]), y)
        flag = (truth == 1) ^ (rng.random(1000) < 0.05)
        return any("leaked" in str(each.message) for each in caught), model.score(
            np.column_stack([new, flag]), truth
        )

    assert_no_cliff(at, [9, 10, 11, 12], bool, 30)
