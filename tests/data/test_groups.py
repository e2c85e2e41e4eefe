"""Group labels of any kind become plain arrays that tell the same rows apart."""

import datetime as dt
import uuid
from decimal import Decimal

import numpy as np
import pytest

from discrim import DimensionMismatchError, InvalidInputError
from discrim._data.training import read_chunk, read_rows

pd = pytest.importorskip("pandas")
pl = pytest.importorskip("polars")
pa = pytest.importorskip("pyarrow")

X, y = np.arange(12.0).reshape(6, 2), np.arange(6) % 2
PATTERN = np.array([2, 0, 0, 1, 2, 1])
DAYS = [dt.date(2020, 1, day) for day in (1, 2, 3)]
NOONS = [dt.datetime(2020, 1, day, 12, tzinfo=dt.UTC) for day in (1, 2, 3)]


def spread(three):
    return [three[k] for k in PATTERN]


def groups_of(groups):
    return read_rows(X, y, None, groups).groups


@pytest.mark.parametrize(
    "three",
    [
        [0.25, 0.5, 0.1],
        ["a", "a\0", "a\0\0"],
        [b"a", b"a\0", b"\xff"],
        [5, 2**63 + 1, 2**63 + 2],
        [-5, 2**63 + 1, 2**63 + 2],
        [0.5, 2**53, 2**53 + 1],
        [1, 2**70, 2**70 + 1],
        [1, "b", 2.5],
        DAYS,
        NOONS,
        [pd.Timestamp(k, tz="UTC") for k in range(3)],
        [dt.timedelta(microseconds=k) for k in range(3)],
        list(pd.period_range("2020", periods=3, freq="M")),
        [uuid.UUID(int=k) for k in range(3)],
        [Decimal(k) / 10 for k in range(3)],
    ],
    ids=str,
)
@pytest.mark.parametrize("hold", [list, lambda labels: pd.Series(labels, dtype=object)])
def test_any_labels_become_plain_and_stay_distinct(three, hold):
    groups = groups_of(hold(spread(three)))
    assert groups.dtype.kind in "fiubU"
    assert np.array_equal(groups[:, None] == groups, PATTERN[:, None] == PATTERN)


@pytest.mark.parametrize(
    "forms",
    [
        [spread("abc"), pd.Categorical(spread("abc"), list("zcba")), pl.Series(spread("abc"))],
        [PATTERN, PATTERN.astype(">u2"), pd.Categorical(PATTERN, [2, 1, 0]), pa.array(PATTERN)],
        [
            spread(DAYS),
            np.array(spread(DAYS), "M8[ns]"),
            pd.to_datetime(spread(DAYS)),
            pl.Series(spread(DAYS)),
            pa.array(spread(DAYS)),
        ],
        [spread(NOONS), pd.Index(spread(NOONS)).tz_convert("+09:00"), pl.Series(spread(NOONS))],
        [PATTERN.astype("m8[D]"), [dt.timedelta(int(k)) for k in PATTERN]],
    ],
    ids=["text", "integers", "days", "instants", "durations"],
)
def test_a_label_is_the_same_in_every_chunk(forms):
    expected = groups_of(forms[0])
    for groups in forms:
        assert np.array_equal(read_chunk(X[3:], y[3:], None, None, groups[3:]).groups, expected[3:])


def test_the_groups_are_a_copy():
    assert not np.shares_memory(groups_of(PATTERN), PATTERN)


@pytest.mark.parametrize(
    ("groups", "error", "message"),
    [
        (PATTERN[:5], DimensionMismatchError, "labels in groups"),
        (X, InvalidInputError, "groups must be one column"),
        ("subject", InvalidInputError, "groups must be one column"),
        (pd.Series([[1]] * 6), InvalidInputError, "groups must hold one plain label"),
        (spread([1, "1", 2]), InvalidInputError, "groups holds different labels"),
        (spread([1, 2, Decimal("NaN")]), InvalidInputError, "groups .* 2 rows, first at row 0"),
        (np.array(spread([*DAYS[:2], None]), "M8[D]"), InvalidInputError, "groups has a missing"),
        (spread([*NOONS[:2], pd.NaT]), InvalidInputError, "groups has a missing"),
        (list(pa.array(spread([1, 2, None]))), InvalidInputError, "groups has a missing"),
    ],
)
def test_bad_groups(groups, error, message):
    with pytest.raises(error, match=message):
        groups_of(groups)
