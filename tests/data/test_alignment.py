"""pandas inputs that pair one way by index and another by position are refused."""

import numpy as np
import pytest
from oracle import blobs

from discrim import LDA, InvalidInputError
from discrim._data.alignment import require_aligned
from discrim._data.training import read_chunk, read_rows

pd = pytest.importorskip("pandas")

X, y = blobs([10, 10, 10], 2)
ROWS = np.arange(30)
SHUFFLE = np.random.default_rng(0).permutation(30)
INDEXES = {
    "range": pd.RangeIndex(30),
    "text": pd.Index([f"row {i}" for i in ROWS]),
    "repeated": pd.Index(ROWS // 3),
    "mixed": pd.Index([None, "a", *ROWS[2:]]),
    "dates": pd.date_range("2020", periods=30),
    "categories": pd.CategoricalIndex(ROWS),
    "two levels": pd.MultiIndex.from_arrays([ROWS // 3, ROWS % 3]),
}


def test_both_remedies_work_as_the_message_gives_them():
    frame, labels = pd.DataFrame(X), pd.Series(y).iloc[SHUFFLE]
    for fit in (LDA(shrinkage=None).fit, LDA(shrinkage=None).partial_fit):
        with pytest.raises(InvalidInputError, match=r"y\.loc\[X\.index\].* y\.to_numpy\(\)"):
            fit(frame, labels)
    assert np.array_equal(read_rows(frame, labels.loc[frame.index], None).codes, y)
    assert np.array_equal(read_rows(frame, labels.to_numpy(), None).codes, y[SHUFFLE])


@pytest.mark.parametrize("index", INDEXES)
@pytest.mark.parametrize("hold", [pd.Series, pd.DataFrame])
@pytest.mark.parametrize("name", ["y", "sample_weight", "groups"])
def test_each_input_must_line_up(index, hold, name):
    frame, column = pd.DataFrame(X, INDEXES[index]), hold(y + 1, INDEXES[index])
    given = {"y": y, "sample_weight": None, name: column.iloc[SHUFFLE]}
    with pytest.raises(InvalidInputError, match=f"X and {name} have the same index"):
        read_rows(frame, **given)
    with pytest.raises(InvalidInputError, match=f"X and {name} have the same index"):
        read_chunk(frame, expected=None, **given)
    assert len(read_rows(frame, **given, by_position=True).codes) == 30
    assert len(read_chunk(frame, expected=None, **given, by_position=True).codes) == 30
    assert len(read_rows(frame, **given | {name: column}).codes) == 30


def test_the_other_inputs_must_line_up_when_x_has_no_index():
    with pytest.raises(InvalidInputError, match="y and sample_weight"):
        read_rows(X, pd.Series(y), pd.Series(ROWS)[::-1])


@pytest.mark.parametrize(
    "index",
    [ROWS + 1, SHUFFLE + 1, pd.Index(ROWS, dtype="Int64"), INDEXES["text"], INDEXES["two levels"]],
)
def test_indexes_that_offer_no_other_pairing_pass(index):
    require_aligned(pd.DataFrame(X), y=pd.Series(y, index), groups=list(y), sample_weight=None)
