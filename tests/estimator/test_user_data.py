"""Nothing is lost or misread on the way from the user's data into a model."""

import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from oracle import assert_close, blobs

import discrim
from discrim import (
    LDA,
    QDA,
    ClassStatistics,
    ComputationError,
    InvalidInputError,
    InvalidParameterError,
)

pd = pytest.importorskip("pandas")

X, y = blobs([60, 60, 60], 3, separation=0.5)
LEVELS = pd.Series(pd.Categorical.from_codes(y, ["low", "mid", "high"], ordered=True))
BY_LABEL = {"low": 0.1, "mid": 0.6, "high": 0.3}


def adapter(name):
    return getattr(pytest.importorskip("discrim.sklearn"), f"{name}DiscriminantAnalysis")()


@pytest.mark.parametrize("kind", [LDA, QDA])
def test_listed_priors_and_costs_are_ambiguous_for_unsorted_levels(kind, tmp_path):
    kind().fit(X, LEVELS).save_to_path(tmp_path / "model", resumable=True)
    loaded, costs = kind.load_from_path(tmp_path / "model"), [[0, 1, 2], [1, 0, 1], [9, 1, 0]]
    for call in (
        lambda: kind(priors=[0.1, 0.6, 0.3]).fit(X, LEVELS),
        lambda: kind(costs=costs).fit(X, LEVELS),
        lambda: kind(costs=costs).leave_one_out(X, LEVELS),
        lambda: (
            kind(priors=[0.1, 0.6, 0.3])
            .partial_fit(X[y < 2], LEVELS[y < 2])
            .partial_fit(X, LEVELS)
            .priors_
        ),
        lambda: loaded.predict_proba(X, priors=[0.1, 0.6, 0.3]),
        lambda: loaded.predict(X, costs=costs),
    ):
        with pytest.raises(InvalidParameterError, match=r"'low', 'mid', 'high'.*mapping"):
            call()
    model = kind(priors=BY_LABEL).fit(X, LEVELS)
    assert model.classes_.tolist() == ["high", "low", "mid"]
    assert_close(model.priors_, [0.3, 0.1, 0.6], 1e-15)
    assert np.array_equal(
        loaded.predict(X, costs=1 - np.eye(3), priors=[1, 1, 1]), loaded.predict(X)
    )


def test_dask_sees_the_order_of_levels():
    frames, ours = pytest.importorskip("dask.dataframe"), pytest.importorskip("discrim.dask")
    lazy = frames.from_pandas(pd.DataFrame(X), npartitions=3)
    for labels in (
        frames.from_pandas(LEVELS, npartitions=3),
        frames.from_pandas(LEVELS, npartitions=4),
        LEVELS,
    ):
        with pytest.raises(InvalidParameterError, match="mapping"):
            ours.fit(LDA(priors=[0.1, 0.6, 0.3]), lazy, labels)


def test_score_refuses_rows_that_do_not_line_up_and_the_adapters_follow_scikit_learn():
    frame, shuffled = pd.DataFrame(X), pd.Series(y).sample(frac=1, random_state=0)
    with pytest.raises(InvalidInputError, match="index"):
        LDA().fit(X, y).score(frame, shuffled)
    model = adapter("Linear")
    assert_close(
        model.fit(frame, shuffled).coef_, adapter("Linear").fit(X, shuffled.to_numpy()).coef_, 1e-12
    )
    assert model.set_params(priors=[0.1, 0.6, 0.3]).fit(X, LEVELS).priors_[0] == pytest.approx(0.1)


@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow"])
def test_an_adapter_refuses_columns_in_another_order(library):
    module = pytest.importorskip(library)
    frame, columns = (
        getattr(module, "DataFrame", None) or module.table,
        dict(zip("abc", X.T.copy(), strict=True)),
    )
    model, backwards = (
        adapter("Linear").fit(frame(columns), y),
        frame(dict(reversed(columns.items()))),
    )
    for call in (lambda: model.predict(backwards), lambda: model.partial_fit(backwards, y)):
        with pytest.raises(ValueError, match="same order"):
            call()


@pytest.mark.parametrize("kind", [LDA, QDA])
def test_large_labels_of_two_types_stay_apart_in_a_stream(kind, tmp_path):
    large = np.array([2**63 + 1, 2**63 + 2], np.uint64)[y[y > 0] - 1]
    model = (
        kind(priors={5: 1, 2**63 + 1: 2, 2**63 + 2: 3})
        .partial_fit(X[y == 0], [5] * 60)
        .partial_fit(X[y > 0], large)
    )
    model.save_to_path(tmp_path / "model", resumable=True)
    loaded = kind.load_from_path(tmp_path / "model")
    assert loaded.classes_.tolist() == list(loaded.priors) == [5, 2**63 + 1, 2**63 + 2]
    assert_close(loaded.predict_proba(X), kind(priors=[1, 2, 3]).fit(X, y).predict_proba(X), 1e-10)
    with pytest.raises(InvalidInputError, match="as text"):
        model.partial_fit(X[:2], [-1, -1])


@pytest.mark.parametrize(
    "make", [ClassStatistics, LDA, QDA, lambda: adapter("Linear"), lambda: adapter("Quadratic")]
)
def test_concurrent_updates_keep_every_row(make):
    shared, (rows, labels) = make(), blobs([8000, 12000], 40)
    add = getattr(shared, "update", None) or shared.partial_fit
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(4) as pool:
            list(
                pool.map(
                    lambda part: add(rows[part], labels[part]),
                    np.array_split(np.arange(20000), 100),
                )
            )
    finally:
        sys.setswitchinterval(interval)
    means = shared.means if isinstance(shared, ClassStatistics) else shared.means_
    assert_close(means, [rows[labels == k].mean(axis=0) for k in range(2)], 1e-13)


@pytest.mark.parametrize("n_components", [None, 1])
def test_constant_columns_have_no_axes_and_say_so(n_components):
    flat = np.ones((180, 3))
    with pytest.raises(ComputationError, match="every column is constant"):
        LDA(n_components).fit(flat, y).transform(flat)
    assert_close(LDA().fit(flat, y).predict_proba(flat), np.full((180, 3), 1 / 3), 1e-15)


def test_incomplete_rows_are_counted():
    holed = np.where(np.arange(180)[:, None] % 4 == 1, np.nan, X)
    for call in (lambda: LDA().fit(holed, y), lambda: QDA().fit(X, y).predict(holed)):
        with pytest.raises(discrim.NonFiniteError, match="in 45 rows, first at row 1, column 0"):
            call()
