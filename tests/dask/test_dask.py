"""`discrim.dask` on the local schedulers."""

import gc
import pickle
import warnings
import weakref

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from hard_cases import CASES

import discrim
import discrim.dask as dk
from discrim import LDA, QDA, Shrinkage
from discrim._kernels.runtime.pool import thread_count
from discrim.dask import _chunks

NAMES = np.array(["setosa", "virginica", "x"], dtype=object)


def lazy(*arrays, rows=100):
    return [da.from_array(array, chunks=(rows, -1)[: array.ndim]) for array in arrays]


def frame_of(X, y):
    index = np.arange(len(y)) * 3
    return pd.DataFrame(X, index, list("abcdef")).assign(label=NAMES[y])


def counted(X, reads):
    def read(block):
        reads.append(thread_count())
        return block

    return X.map_blocks(read, meta=X._meta)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    "model",
    [
        LDA(),
        LDA(solver="eigen", shrinkage="oas"),
        LDA(solver="lsqr", shrinkage=0.1),
        LDA(shrinkage="auto"),
        LDA(shrinkage=Shrinkage.LedoitWolf("identity"), unbiased=False),
        LDA(pca_components=3),
        QDA(),
        QDA(shrinkage="auto"),
        QDA(shrinkage="auto", pooling=0.3),
    ],
    ids=repr,
)
def test_matches_the_fit_in_memory(model, weighted, blobs, assert_same):
    X, y = blobs()
    X, y = X[np.argsort(y)], np.sort(y)  # Most chunks then lack most classes.
    weights = np.random.default_rng(1).integers(4, size=len(y)) if weighted else None
    if weighted:
        weights[100:150] = 0
    fitted = type(model)(**model.get_params())
    arrays = lazy(X, y, weights, rows=50) if weighted else lazy(X, y, rows=50)
    assert dk.fit(fitted, *arrays) is fitted
    assert_same(fitted, model.fit(X, y, weights), X)


@pytest.mark.parametrize("name", [name for name in CASES if name != "classes_500"])
def test_hard_cases_pass_as_in_memory(name):
    case = CASES[name](0)
    model = LDA(shrinkage=None, min_class_size=1)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", discrim.SeparatorWarning)
        dk.fit(model, *lazy(case.X, case.y, rows=len(case.y) // 3))
    assert np.abs(model.predict_proba(case.X_test) - case.expected_proba()).max() <= case.tolerance


@pytest.mark.parametrize("model", [LDA(solver="eigen"), LDA(solver="lsqr"), QDA()], ids=repr)
def test_thin_directions_are_refined(model, blobs, assert_same):
    X, y = blobs(condition=1e14)
    expected = type(model)(**model.get_params()).fit(X, y)
    assert_same(dk.fit(model, *lazy(X, y)), expected, X, tolerance=1e-7)


def test_a_singular_class_is_pooled_by_its_moments(blobs):
    X, y = blobs(6600)
    X[y == 1, 0] = X[y == 1, 1]
    with pytest.warns(discrim.ThinDataWarning):
        models = dk.fit(QDA(), *lazy(X[:600], y[:600])), QDA().fit(X[:600], y[:600])
    assert models[0].score(X[600:], y[600:]) > models[1].score(X[600:], y[600:]) - 0.01


@pytest.mark.parametrize("kind", [LDA, QDA])
def test_thin_data_gets_the_same_default(kind, blobs, assert_same):
    X, y = blobs(40, 60)
    with pytest.warns(discrim.ThinDataWarning):
        assert_same(dk.fit(kind(), *lazy(X, y, rows=7)), kind().fit(X, y), X)


@pytest.mark.parametrize(
    ("model", "passes"),
    [(LDA(), 1), (LDA(shrinkage="oas"), 1), (LDA(shrinkage="auto"), 2), (QDA(), 1)],
    ids=repr,
)
def test_number_of_passes(model, passes, blobs):
    reads = []
    X, y = lazy(*blobs())
    dk.fit(model, counted(X, reads), y)
    assert len(reads) == passes * X.npartitions


@pytest.mark.parametrize(
    "model",
    [LDA(shrinkage="cv"), QDA(shrinkage="cv"), LDA(shrinkage="auto", pca_components=3)],
    ids=repr,
)
def test_options_that_need_the_rows_here_name_the_alternative(model, blobs):
    with pytest.raises(discrim.InvalidInputError, match='shrinkage="oas"'):
        dk.fit(model, *lazy(*blobs()))
    assert model.get_classes() is None


LAYOUTS = {
    "columns chunked": lambda X, y: (da.from_array(X, (100, 2)), da.from_array(y, 100)),
    "one chunk": lambda X, y: lazy(X, y, rows=-1),
    "y chunked otherwise": lambda X, y: (*lazy(X), da.from_array(y, 77)),
    "y as one column": lambda X, y: lazy(X, y[:, None]),
    "y in memory": lambda X, y: (*lazy(X), y),
    "y a list": lambda X, y: (*lazy(X), y.tolist()),
    "y a pandas series": lambda X, y: (*lazy(X), pd.Series(y, np.arange(len(y))[::-1])),
    "y a Dask series": lambda X, y: (*lazy(X), dd.from_pandas(pd.Series(y), 6)),
    "empty chunks": lambda X, y: (
        da.from_array(X, ((0, 250, 0, 350, 0), -1)),
        da.from_array(y, ((0, 0, 1, 599, 0),)),
    ),
    "unknown sizes": lambda X, y: [unknown(array) for array in lazy(X, y)],
    "unknown sizes, columns chunked": lambda X, y: (unknown(da.from_array(X, (100, 4))), y),
    "unknown sizes that differ": lambda X, y: (unknown(*lazy(X)), unknown(da.from_array(y, 110))),
    "sparse chunks": lambda X, y: (lazy(X)[0].map_blocks(scipy.sparse.csr_matrix), y),
    "frame, y an array": lambda X, y: (dd.from_pandas(pd.DataFrame(X), 4), *lazy(y)),
    "frame, y cut otherwise": lambda X, y: (
        dd.from_pandas(pd.DataFrame(X), chunksize=300),
        dd.from_pandas(pd.Series(y), chunksize=400),
    ),
}


def unknown(array):
    return array[da.ones(len(array), dtype=bool, chunks=array.chunks[:1])]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(layout, blobs, assert_same):
    X, y = blobs()
    lazy_X, lazy_y = LAYOUTS[layout](X, y)
    model = dk.fit(LDA(shrinkage="auto"), lazy_X, lazy_y, 2.0)
    assert_same(model, LDA(shrinkage="auto").fit(X, y, 2.0), X)
    np.testing.assert_array_equal(dk.predict(model, lazy_X).compute(), model.predict(X))
    np.testing.assert_allclose(
        dk.transform(model, lazy_X).compute(), model.transform(X), rtol=0, atol=1e-12
    )


@pytest.mark.parametrize("categorical", [False, True])
def test_frames_with_names_text_labels_and_empty_partitions(categorical, blobs, assert_same):
    table = frame_of(*blobs()).assign(weight=np.arange(600) % 3, row=np.arange(600))
    if categorical:
        table["label"] = table["label"].astype("category")
    frame = dd.from_pandas(table, 6)
    frame, table = (t[(t["row"] >= 100) & (t["row"] // 100 != 3)] for t in (frame, table))
    columns = list("abcdef")
    model = dk.fit(LDA(), frame[columns], frame["label"], frame["weight"])
    assert_same(model, LDA().fit(table[columns], table["label"], table["weight"]), table[columns])
    assert model.feature_names_in_.tolist() == columns

    turned, rows = frame[columns[::-1]], table[columns]
    labels = dk.predict(model, turned).compute()
    assert labels.tolist() == model.predict(rows).tolist()
    pd.testing.assert_index_equal(labels.index, table.index)
    pd.testing.assert_frame_equal(
        dk.predict_proba(model, turned).compute(),
        pd.DataFrame(model.predict_proba(rows), table.index, NAMES.tolist()),
    )
    pd.testing.assert_frame_equal(
        dk.transform(model, turned, n_components=1).compute(),
        pd.DataFrame(model.transform(rows)[:, :1], table.index, ["LD1"]),
    )


def test_labels_stay_with_their_rows_through_a_shuffle(blobs, assert_same):
    table = frame_of(*blobs()).assign(key=np.arange(600) % 11)
    frame, columns = dd.from_pandas(table, 6).shuffle("key"), list("abcdef")
    model = dk.fit(LDA(), frame[columns], frame["label"])
    assert_same(model, LDA().fit(table[columns], table["label"]), table[columns])


def test_shared_steps_run_once_and_annotations_are_kept(blobs, assert_same):
    X, y = blobs()
    reads, seen = [], []

    def scheduler(graph, keys, **options):
        seen.extend(graph.__dask_annotations__().get("retries", {}).values())
        return dask.get(graph, keys)

    with dask.annotate(retries=3):
        table = counted(*lazy(np.column_stack([X, y])), reads)
    with dask.config.set(scheduler=scheduler):
        model = dk.fit(LDA(), table[:, :-1], table[:, -1])
    assert (len(reads), set(seen)) == (6, {3})
    assert_same(model, LDA().fit(X, y), X)


def test_statistics_serve_other_models(blobs, assert_same):
    X, y = blobs()
    statistics = dk.statistics(*lazy(X[:400], y[:400]), per_class=True).update(X[400:], y[400:])
    assert_same(QDA().fit_statistics(statistics), QDA().fit(X, y), X)


@pytest.mark.parametrize("model", [LDA(shrinkage="auto"), LDA(solver="lsqr"), QDA()], ids=repr)
def test_a_model_lets_the_collections_go_and_can_continue(model, blobs, assert_same):
    X, y = blobs(condition=1e10 if model.shrinkage is Shrinkage.Adaptive else 10)
    lazy_X, lazy_y = lazy(X, y)
    references = [weakref.ref(lazy_X), weakref.ref(lazy_y)]
    dk.fit(model, lazy_X, lazy_y)
    del lazy_X, lazy_y
    gc.collect()
    assert [reference() for reference in references] == [None, None]
    assert_same(pickle.loads(pickle.dumps(model)), model, X, tolerance=0)
    model.set_params(shrinkage=0.1).partial_fit(X[:50], y[:50])
    both = type(model)(shrinkage=0.1).fit(np.vstack([X, X[:50]]), np.append(y, y[:50]))
    assert_same(model, both, X)


def test_prediction_is_lazy_and_ignores_a_later_fit(blobs):
    X, y = blobs()
    reads, model = [], QDA().fit(X, y)
    proba = dk.predict_proba(model, counted(*lazy(X), reads), priors="uniform")
    assert (reads, proba.shape, proba.dtype) == ([], (600, 3), np.float64)
    expected = model.predict_proba(X, priors="uniform")
    model.fit(X, y[::-1])
    np.testing.assert_allclose(proba.compute(), expected, rtol=0, atol=1e-14)


def test_nan_is_reported_at_its_row(blobs):
    X, y = blobs()
    model = LDA().fit(X, y)
    before = model.coef_
    X[437, 2] = np.nan
    for call in (lambda: dk.fit(model, *lazy(X, y)), dk.predict(model, *lazy(X)).compute):
        with pytest.raises(discrim.NonFiniteError) as caught:
            call()
        assert (caught.value.row, caught.value.column) == (437, 2)
    np.testing.assert_array_equal(model.coef_, before)

    frame = dd.from_pandas(frame_of(X, y), 6)
    rows = frame[list("abcdef")]
    for call in (lambda: dk.fit(model, rows, frame["label"]), dk.predict(model, rows).compute):
        with pytest.raises(discrim.NonFiniteError, match=r"(?s)\[4\] .* row 37, .* label is 1311"):
            call()


def test_a_missing_label_is_reported_with_its_chunk(blobs):
    X, y = blobs()
    y = np.where(np.arange(600) == 437, np.nan, y)
    with pytest.raises(discrim.InvalidInputError, match=r"(?s)row 37.*\[4\].*starts at row 400"):
        dk.fit(LDA(), *lazy(X, y))


def test_bad_arguments(blobs):
    X, y = blobs()
    lazy_X, lazy_y = lazy(X, y)
    model, frame = LDA().fit(frame_of(X, y).iloc[:, :6], y), dd.from_pandas(frame_of(X, y), 2)
    for error, call in [
        (discrim.InvalidInputError, lambda: dk.fit(LDA(), X, y)),
        (discrim.InvalidInputError, lambda: dk.fit(LDA, lazy_X, y)),
        (discrim.InvalidInputError, lambda: dk.fit(LDA(), lazy_X, None)),
        (discrim.InvalidInputError, lambda: dk.fit(LDA(), lazy_y, y)),
        (discrim.InvalidInputError, lambda: dk.fit(LDA(), frame, y)),
        (discrim.InvalidInputError, lambda: dk.transform(QDA().fit(X, y), lazy_X)),
        (discrim.InvalidInputError, lambda: dk.predict(model, frame[[*"abcde", "label"]])),
        (discrim.EmptyInputError, lambda: dk.fit(LDA(), lazy_X[:0], y[:0])),
        (discrim.DimensionMismatchError, lambda: dk.fit(LDA(), lazy_X, lazy_y[1:])),
        (discrim.DimensionMismatchError, lambda: dk.fit(LDA(), lazy_X, y, np.ones(3))),
        (discrim.DimensionMismatchError, lambda: dk.fit(LDA(), *map(unknown, lazy(X, y[1:])))),
        (discrim.DimensionMismatchError, lambda: dk.predict(model, lazy_X[:, 1:])),
        (discrim.InvalidParameterError, lambda: dk.predict(model, lazy_X, priors=[1, 1])),
        (discrim.NotFittedError, lambda: dk.predict(LDA(), lazy_X)),
    ]:
        with pytest.raises(error):
            call()


@pytest.mark.parametrize(
    ("config", "rows", "expected"),
    [
        ({"num_workers": 4}, 100, 1),
        ({"num_workers": 4}, 300, 2),
        ({"num_workers": 4}, 600, 4),
        ({"scheduler": "synchronous"}, 100, 4),
    ],
)
def test_tasks_share_the_threads(config, rows, expected, blobs, monkeypatch):
    counts, read_chunk = set(), _chunks.read_chunk

    def spy(*arguments, **options):
        counts.add(thread_count())
        return read_chunk(*arguments, **options)

    monkeypatch.setattr(_chunks, "read_chunk", spy)
    with dask.config.set(config), discrim.threads(4):
        dk.fit(LDA(), *lazy(*blobs(), rows=rows))
    assert counts == {expected}


@pytest.mark.parametrize("name", ["y", "sample_weight", "groups"])
@pytest.mark.parametrize("partitions", [None, 1, 4])
@pytest.mark.parametrize("order", ["shuffled", "chunks swapped", "two rows swapped"])
def test_the_same_labels_in_another_order_are_refused(name, partitions, order, blobs):
    X, y = blobs()
    rows = {
        "shuffled": np.random.default_rng(0).permutation(600),
        "chunks swapped": np.roll(np.arange(600), 50),
        "two rows swapped": np.r_[:598, 599, 598],
    }[order]
    values = pd.Series(y + 1).iloc[rows]
    given = dd.from_pandas(values, partitions, sort=False) if partitions else values
    with pytest.raises(discrim.InvalidInputError, match=f"X and {name} have the same index"):
        dk.fit(LDA(), dd.from_pandas(pd.DataFrame(X), 12), **{"y": y, name: given})


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [(int, int), (str, str), ("int32", "int64"), (int, float), ("M8[s]", "M8[ns]")],
)
def test_a_frame_that_from_pandas_sorted_is_not_paired_with_unsorted_labels(
    ours, theirs, blobs, assert_same
):
    X, y = blobs()
    index = pd.Index((np.random.default_rng(0).permutation(600) - 9).astype(ours))
    table, labels = pd.DataFrame(X, index), pd.Series(y, index.astype(theirs))
    weights = np.arange(600) >= 200  # A chunk of no weight still has its labels.
    with pytest.raises(discrim.InvalidInputError, match="different orders") as caught:
        dk.statistics(dd.from_pandas(table, 3), labels, weights)
    assert "sort=False" in caught.value.__notes__[0]
    assert_same(dk.fit(LDA(), dd.from_pandas(table, 3, sort=False), labels), LDA().fit(X, y), X)


def test_indexes_that_count_each_partitions_rows_pair_by_position(blobs, assert_same):
    X, y = blobs()

    def restarting(kind, values, cut):
        return dd.from_map(kind, [values[:cut], values[cut:]])

    frame = restarting(pd.DataFrame, X, 200)
    for labels in (pd.Series(y), restarting(pd.Series, y, 200), restarting(pd.Series, y, 400)):
        assert_same(dk.fit(LDA(), frame, labels), LDA().fit(X, y), X)
    shuffled = restarting(pd.Series, y, 200).sample(frac=1, random_state=0)
    with pytest.raises(discrim.InvalidInputError, match="different orders"):
        dk.fit(LDA(), frame, shuffled)


def test_indexes_with_other_labels_pair_by_position(blobs, assert_same):
    X, y = blobs()
    frame, backward = dd.from_pandas(pd.DataFrame(X), 3), pd.Index(np.arange(600)[::-1])
    for index in (backward + 1, backward.astype(str), pd.MultiIndex.from_arrays([backward, y])):
        assert_same(dk.fit(LDA(), frame, pd.Series(y, index)), LDA().fit(X, y), X)
