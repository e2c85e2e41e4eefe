"""Distinct labels stay distinct, and a declared order of levels is noticed."""

import enum

import numpy as np
import pytest
from oracle import blobs

from discrim import LDA, InvalidInputError, InvalidParameterError
from discrim._data.arguments import as_costs, as_priors
from discrim._data.labels import read_labels
from discrim._data.training import read_chunk, read_rows

pd = pytest.importorskip("pandas")
pl = pytest.importorskip("polars")
pa = pytest.importorskip("pyarrow")

X, CODES = blobs([10, 10, 10], 2, separation=30)
HUGE = [5, 2**63 + 1, 2**63 + 2]
NULS = ["a", "a\0", "a\0b"]
LEVELS = ["low", "mid", "unused", "high"]
Colour = enum.Enum("Colour", {"RED": "r", "GREEN": "g", "BLUE": "b"}, type=str)


def spread(three):
    return [three[k] for k in CODES]


def objects(labels):
    return np.array(labels, dtype=object)


@pytest.mark.parametrize(
    ("three", "hold"),
    [
        *((HUGE, hold) for hold in (list, tuple, objects, pd.Series, pd.Categorical)),
        (HUGE, lambda labels: [[label] for label in labels]),
        (HUGE, lambda labels: pl.Series(labels, dtype=getattr(pl, "Int128", pl.UInt64))),
        (HUGE, lambda labels: pa.array(labels, pa.uint64()).dictionary_encode()),
        ([np.int64(5), np.uint64(2**63 + 1), np.uint64(2**63 + 2)], list),
        ([np.int64(-5), np.uint64(2**62 + 1), np.uint64(2**62 + 2)], list),
        ([1, 2.0, 2**60], list),
        *((NULS, hold) for hold in (list, objects, pd.Series, pd.array, pl.Series, pa.array)),
        (["", " ", "\ud800"], list),
        (["", " ", "\ud800"], objects),
        ([b"a", b"a\0b", b"\xff"], list),
        (list(Colour), list),
    ],
)
def test_distinct_labels_stay_distinct_and_can_be_saved(three, hold, tmp_path):
    LDA(shrinkage=None).fit(X, hold(spread(three))).save_to_path(tmp_path / "model")
    loaded = LDA.load_from_path(tmp_path / "model")
    assert len(loaded.classes_) == 3
    assert loaded.predict(X).tolist() == spread(three)


@pytest.mark.parametrize("hold", [list, objects])
@pytest.mark.parametrize(
    ("three", "message"),
    [
        ([-5, 2**63 + 1, 2**63 + 2], "no one 64-bit type"),
        ([1.0, 2**53, 2**53 + 1], "no one 64-bit type"),
        ([1, 2**70, 2**70 + 1], "no one 64-bit type"),
        ([b"a", b"a\0", b"b"], "end in NUL"),
        (["a", b"a", "b"], "bytes and str"),
        (["(0, 1]", pd.Interval(0, 1), "b"], "written alike"),
    ],
)
def test_labels_that_would_collide_are_refused(three, message, hold):
    with pytest.raises(InvalidInputError, match=message):
        LDA(shrinkage=None).fit(X, hold(spread(three)))


def arrow(labels, levels, ordered=True):
    return pa.DictionaryArray.from_arrays(
        [levels.index(v) for v in labels], levels, ordered=ordered
    )


DECLARING = {
    "ordered categorical": lambda y, levels: pd.Categorical(y, levels, ordered=True),
    "categorical series": lambda y, levels: pd.Series(pd.Categorical(y, levels)),
    "pandas frame": lambda y, levels: pd.DataFrame({"y": pd.Categorical(y, levels)}),
    "pandas arrow": lambda y, levels: pd.Series(pd.arrays.ArrowExtensionArray(arrow(y, levels))),
    "enum": lambda y, levels: pl.Series(y, dtype=pl.Enum(levels)),
    "polars frame": lambda y, levels: pl.Series(y, dtype=pl.Enum(levels)).to_frame(),
    "dictionary": arrow,
    "chunks": lambda y, levels: pa.chunked_array([arrow(y[:9], levels), arrow(y[9:], levels)]),
    "table": lambda y, levels: pa.table({"y": arrow(y, levels)}),
}
GRADES = spread(["mid", "low", "high"])


@pytest.mark.parametrize("form", DECLARING)
def test_declared_levels(form):
    y = DECLARING[form](GRADES, LEVELS)
    rows = read_rows(X, y, None)
    assert rows.classes.tolist() == ["high", "low", "mid"]
    assert rows.levels.tolist() == read_labels(y, 30).levels.tolist() == ["low", "mid", "high"]
    assert read_chunk(X, y, None, None).levels.tolist() == LEVELS

    assert read_rows(X, y, CODES != 0).levels.tolist() == ["low", "high"]
    assert read_rows(X, y, CODES != 2).levels is None  # low and mid are in sorted order.
    assert read_chunk(X, y, CODES != 2, None).levels.tolist() == LEVELS
    assert read_chunk(X, DECLARING[form](GRADES, sorted(LEVELS)), None, None).levels is None


@pytest.mark.parametrize(
    "y",
    [
        GRADES,
        pd.Series(GRADES),
        pd.Categorical(GRADES),
        pl.Series(GRADES, dtype=pl.Categorical),
        pa.array(GRADES).dictionary_encode(),
        pd.Series(pd.arrays.ArrowExtensionArray(arrow(GRADES, LEVELS, ordered=False))),
    ],
)
def test_order_of_appearance_is_not_declared(y):
    assert read_rows(X, y, None).levels is None
    assert read_chunk(X, y, None, None).levels is None


def test_levels_that_are_numbers_or_intervals():
    numbers = pd.Categorical(CODES, [2, "unknown", 0, 1])
    assert read_rows(X, numbers, None).levels.tolist() == [2, 0, 1]
    bins = pd.Series(pd.cut(CODES * 9 + 1, [0, 2, 10, 30]))
    assert read_rows(X, bins, None).levels.tolist() == ["(0, 2]", "(2, 10]", "(10, 30]"]
    priors = pd.Series([1, 2, 5], bins.cat.categories)
    assert LDA(shrinkage=None, priors=priors).fit(X, bins).priors_.tolist() == pytest.approx(
        [1 / 8, 5 / 8, 2 / 8]
    )


def test_a_series_of_priors_keeps_its_labels():
    assert as_priors("priors", pd.Series([1, 2, 5])[::-1]) == {0: 1, 1: 2, 2: 5}
    with pytest.raises(InvalidParameterError, match="more than once"):
        as_priors("priors", pd.Series([1, 2, 5], ["a", "b", "a"]))


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_costs_that_name_one_side(frame):
    listed = as_costs("costs", frame({"a": [0, 2], "b": [1, 0]}))
    assert listed in (((0, 1), (2, 0)), {"a": {"a": 0, "b": 1}, "b": {"a": 2, "b": 0}})
    with pytest.raises(InvalidParameterError, match="only one side"):
        as_costs("costs", frame({"b": [0, 2], "a": [1, 0]}))


def test_costs_keep_their_labels_and_their_holes():
    swapped = pd.DataFrame([[0, 1], [2, 0]])[[1, 0]]
    assert as_costs("costs", swapped) == {0: {0: 0, 1: 1}, 1: {0: 2, 1: 0}}
    with pytest.raises(InvalidParameterError, match="more than once"):
        as_costs("costs", pd.DataFrame(np.eye(3), list("aba"), list("aba")))
    hole = pa.chunked_array([pa.array([1, None]).dictionary_encode()])
    for costs in (pa.table({"a": [0, 1], "b": hole}), list(np.ma.masked_equal(np.eye(2), 1))):
        with pytest.raises(InvalidParameterError, match="finite"):
            as_costs("costs", costs)
