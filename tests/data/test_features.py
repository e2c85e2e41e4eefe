"""Which columns of X are read, and what the errors about X tell the user."""

import pickle

import numpy as np
import pytest
from oracle import blobs

from discrim import LDA, DimensionMismatchError, InvalidInputError, NonFiniteError
from discrim._data.features import read_features
from discrim._data.finite import require_finite

pd = pytest.importorskip("pandas")
pl = pytest.importorskip("polars")
pa = pytest.importorskip("pyarrow")

X, y = blobs([10, 10, 10], 3)
COLUMNS = dict(zip("abc", X.T, strict=True))
FRAMES = [pd.DataFrame, pl.DataFrame, pa.table, pa.RecordBatch.from_pydict]


@pytest.mark.parametrize("frame", FRAMES)
@pytest.mark.parametrize("order", ["abc", "cab"])
def test_extra_columns_are_ignored_at_prediction_only(frame, order):
    model = LDA(shrinkage=None).partial_fit(frame(COLUMNS), y)
    wider = {"id": ["text"] * 30} | {name: COLUMNS[name] for name in order} | {"z": [None] * 30}
    assert np.array_equal(model.predict_proba(frame(wider)), model.predict_proba(frame(COLUMNS)))
    assert model.score(frame(wider), y) == model.score(X, y)
    with pytest.raises(DimensionMismatchError, match=r"unexpected \['id', 'z'\]"):
        model.partial_fit(frame(wider), y)
    del wider["b"]
    with pytest.raises(DimensionMismatchError, match=r"missing \['b'\]"):
        model.predict(frame(wider))


def test_a_needed_column_that_is_there_twice_is_refused():
    frame = pd.DataFrame(COLUMNS)
    with pytest.raises(DimensionMismatchError, match="repeated"):
        LDA(shrinkage=None).fit(frame, y).predict(frame[list("abca")])


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_frames_that_were_given_no_names_are_matched_by_position(frame):
    named = LDA(shrinkage=None).fit(frame(COLUMNS), y)
    assert np.array_equal(named.predict(frame(X)), named.predict(X))
    with pytest.raises(DimensionMismatchError):
        LDA(shrinkage=None).fit(frame(X[:, :2]), y).predict(frame(X))


def test_names_that_pandas_offers_as_attributes():
    names = ["column_names", "get_columns", "tocsr"]
    model = LDA(shrinkage=None).fit(pd.DataFrame(X, columns=names), pd.DataFrame({"factorize": y}))
    assert model.feature_names_in_.tolist() == names


@pytest.mark.parametrize("time", [np.timedelta64("NaT", "ns"), np.datetime64(5, "ns")])
def test_a_time_among_objects_is_not_a_number(time):
    with pytest.raises(InvalidInputError, match="row 0, column 1"):
        read_features([[1.5, time, None]])


def test_the_advice_for_three_dimensions_keeps_the_rows():
    with pytest.raises(InvalidInputError, match=r"Reshape your data: X\.reshape\(30, -1\) makes"):
        LDA(shrinkage=None).fit(np.ones((30, 4, 4)), y)


@pytest.mark.parametrize("is_sparse", [False, True])
def test_incomplete_rows_are_counted(is_sparse):
    hold = pytest.importorskip("scipy.sparse").csr_array if is_sparse else np.asarray
    values = np.ones((5000, 200))  # Several slabs, of which the first is complete.
    require_finite(read_features(hold(values)).X, None)
    rows = 1500 + 8 * np.arange(415)
    values[rows, 9], values[rows[1:], 2] = np.nan, np.inf
    with pytest.raises(NonFiniteError) as caught:
        require_finite(read_features(hold(values)).X, tuple(f"x{j}" for j in range(200)))
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.count, error.row, error.column) == (415, 1500, 9)
    assert "in 415 rows, first at row 1500, column 9 ('x9'); drop those rows" in str(error)
