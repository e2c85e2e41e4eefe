"""Input as users hold it gives the result of a clean array, or an error that names the cause."""

import tracemalloc
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from oracle import assert_close, blobs

import discrim
from discrim import LDA, QDA, InvalidInputError, NonFiniteError

pytestmark = pytest.mark.filterwarnings("ignore::discrim.ThinDataWarning")

NAMES = ["a", "b", "c", "d"]


def whole_numbers(n):
    X, y = blobs([n // 3] * 3, 4, separation=0.7)
    return np.round(3 * X).clip(-3, 20) + 3, y


X, y = whole_numbers(90)


@pytest.fixture(params=[LDA, QDA])
def kind(request):
    return request.param


def sparse():
    return pytest.importorskip("scipy.sparse")


def unaligned(X):
    return np.frombuffer(b" " + X.tobytes(), offset=1).reshape(X.shape)


def mixed_pandas(X):
    return pd.DataFrame(X, columns=NAMES).astype(
        {"a": "Int64", "b": "float32", "c": "uint8", "d": "Float64"}
    )


def with_repeated_entries(X):
    rows, columns = np.tile(np.nonzero(X), 2)
    return sparse().coo_array((X[rows, columns] / 2, (rows, columns)), X.shape)


FORMS = {
    "list": np.ndarray.tolist,
    "objects": lambda X: np.vectorize(Decimal, [object])(X),
    "F order": np.asfortranarray,
    "strided": lambda X: np.repeat(X, 3, axis=1)[:, ::3],
    "reversed": lambda X: X[::-1, ::-1].copy()[::-1, ::-1],
    "unaligned and read-only": unaligned,
    "masked with no mask": np.ma.array,
    "pandas": pd.DataFrame,
    "pandas view": lambda X: pd.DataFrame(X, copy=False),
    "pandas mixed": mixed_pandas,
    "polars": lambda X: pl.DataFrame(X, NAMES, orient="row").cast({"a": pl.Int16, "b": pl.Float32}),
    "csr": lambda X: sparse().csr_matrix(X),
    "csc of integers": lambda X: sparse().csc_array(X.astype(int)),
    "coo": with_repeated_entries,
}
FORMS |= {
    code: lambda X, code=code: X.astype(code)
    for code in ["i1", "u1", "i2", ">u2", "i4", "u4", ">i8", "u8", "f2", ">f4", ">f8", "g"]
}


@pytest.mark.parametrize("n", [90, 6000])
@pytest.mark.parametrize("form", FORMS)
def test_forms_of_x(kind, form, n):
    X, y = whole_numbers(n)
    held, expected = FORMS[form](X), kind().fit(X, y)
    model = kind().fit(held, y)
    for method in ("predict", "predict_log_proba", "decision_function", "mahalanobis"):
        assert_close(getattr(model, method)(held), getattr(expected, method)(X), 1e-12)
    assert_close(kind().leave_one_out(held, y).proba, kind().leave_one_out(X, y).proba, 1e-12)


@pytest.mark.parametrize(
    "model",
    [
        LDA(shrinkage="cv"),
        LDA(shrinkage=None),
        LDA(solver="lsqr", shrinkage="auto"),
        LDA(pca_components=5),
        QDA(shrinkage="auto"),
    ],
    ids=repr,
)
@pytest.mark.parametrize("p", [25, 1100])
def test_thin_sparse_data(model, p):
    matrix = sparse().random(45, p, density=0.3, random_state=0, format="csr")
    labels, weights, dense = np.arange(45) % 3, np.arange(45) % 4, matrix.toarray()
    expected = model.fit(dense, labels, weights).predict_log_proba(dense)
    assert_close(model.fit(matrix, labels, weights).predict_log_proba(matrix), expected, 1e-9)


def test_a_large_sparse_matrix_is_never_made_dense(tmp_path):
    rng = np.random.default_rng(0)
    n, p = 20_000, 100_000
    labels = np.arange(n) % 2
    columns = rng.integers(0, p, (n, 10))
    columns[:, 0] = rng.integers(0, 20, n) + 20 * labels
    matrix = sparse().csr_array((np.ones(10 * n), columns.ravel(), np.arange(n + 1) * 10), (n, p))
    tracemalloc.start()
    model = LDA(solver="lsqr", shrinkage=0.5).fit(matrix, labels)
    model.save_to_path(tmp_path / "model")
    loaded = LDA.load_from_path(tmp_path / "model")
    assert loaded.score(matrix, labels) == 1
    assert loaded.transform(matrix).shape == (n, 1)
    assert tracemalloc.get_traced_memory()[1] < 100e6  # Dense, it is 16 GB.
    tracemalloc.stop()
    with pytest.raises(discrim.ComputationError, match="too large to store"):
        loaded.mahalanobis(matrix[:1])


WORDS = np.array(["ash", "béech", "cedar"])


@pytest.mark.parametrize(
    ("labels", "dtype_kind"),
    [
        (y.tolist(), "i"),
        (y[:, None], "i"),
        (y * 10**15 - 5, "i"),
        ((y * 100 + 50).astype(np.uint8), "u"),
        ((y - 1).astype(">i2"), "i"),
        (y * -1.0, "f"),
        (y > 0, "b"),
        (y.astype(object), "i"),
        (WORDS[y], "U"),
        (WORDS[y].tolist(), "U"),
        (np.char.encode(WORDS)[y], "S"),
        (pd.Series(WORDS[y]), "O"),
        (pd.Series(y, dtype="Int32"), "i"),
        (pd.Series(y > 0, dtype="boolean"), "b"),
        (pd.Categorical(WORDS[y], ["unused", *WORDS[::-1]]), "O"),
        (pd.DataFrame({"label": WORDS[y]}), "O"),
        (pl.Series(WORDS[y]), "O"),
        (pl.Series(WORDS[y], dtype=pl.Categorical), "O"),
    ],
)
def test_forms_of_y(kind, labels, dtype_kind):
    classes, codes = np.unique(np.ravel(np.asarray(labels)), return_inverse=True)
    model, expected = kind().fit(X, labels), kind().fit(X, codes)
    assert model.predict(X).dtype.kind == dtype_kind
    assert model.predict(X).tolist() == classes[expected.predict(X)].tolist()
    assert model.score(X, labels) == expected.score(X, codes)


def spoiled(values, place, value):
    values = np.array(values, dtype=object)
    values[place] = value
    return values


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (y + 0.5, "continuous"),
        (spoiled(y, 7, np.inf).astype(float), "continuous"),
        (spoiled(y, 7, np.nan).astype(float), "missing .* row 7"),
        (spoiled(WORDS[y], 7, np.nan).tolist(), "missing .* row 7"),
        (pd.Series(spoiled(WORDS[y], 7, None), dtype="category"), "missing .* row 7"),
        (pl.Series(spoiled(WORDS[y], 7, None).tolist()), "missing .* row 7"),
        (np.ma.array(y, mask=np.arange(90) == 7), "missing .* row 7"),
        (spoiled(WORDS[y], 7, 1).tolist(), "int and str"),
        (np.eye(3)[y], "one column"),
        (y * 1j, "complex"),
        (None, "None"),
    ],
)
def test_bad_labels(kind, labels, message):
    with pytest.raises(InvalidInputError, match=message):
        kind().fit(X, labels)


HOLE = np.arange(X.size).reshape(X.shape) == 4 * 7 + 2


@pytest.mark.parametrize(
    ("bad", "error", "message"),
    [
        (np.ma.array(X.astype(int), mask=HOLE), NonFiniteError, "row 7, column 2"),
        (spoiled(X, (7, 2), None).tolist(), NonFiniteError, "row 7, column 2"),
        (lambda: sparse().csc_array(np.where(HOLE, np.inf, X)), NonFiniteError, "row 7, column 2"),
        (mixed_pandas(X).astype("Int64").mask(HOLE), NonFiniteError, r"row 7, column 2 \('c'\)"),
        (pl.DataFrame(np.where(HOLE, np.nan, X), NAMES).fill_nan(None), NonFiniteError, "'c'"),
        (mixed_pandas(X).assign(b="1"), InvalidInputError, "column 'b'"),
        (mixed_pandas(X).assign(b=pd.Timestamp(0)), InvalidInputError, "column 'b'"),
        (spoiled(X, (7, 2), "3").tolist(), InvalidInputError, "row 7, column 2"),
        (X + 0j, InvalidInputError, "Complex"),
        (X[0], InvalidInputError, "reshape"),
        ([[1, 2], [3]], InvalidInputError, "differ in length"),
        ("data.csv", InvalidInputError, "not a real number"),
    ],
)
def test_bad_features_change_nothing(kind, bad, error, message):
    bad = bad() if callable(bad) else bad
    model = kind().fit(pd.DataFrame(X, columns=NAMES), y)
    expected = model.predict_proba(X)
    for call in (
        lambda: model.fit(bad, y),
        lambda: model.predict(bad),
        lambda: model.mahalanobis(bad),
    ):
        with pytest.raises(error, match=message):
            call()
    assert np.array_equal(model.predict_proba(X), expected)


@pytest.mark.parametrize(
    "weights", [-np.ones(90), np.zeros(90), np.ones(89), [np.nan] * 90, np.ones((90, 2)), 1e300]
)
def test_bad_weights(kind, weights):
    with pytest.raises(discrim.DiscrimError, match="weight"):
        kind().fit(X, y, weights)


@pytest.mark.parametrize(
    "frame", [pd.DataFrame(X, columns=NAMES), pd.DataFrame(X), pl.DataFrame(X, NAMES)]
)
def test_columns_in_another_order_are_matched_by_name(kind, frame):
    model, shuffled = kind().fit(frame, y), frame[list(frame.columns)[::-1]]
    assert np.array_equal(model.predict_proba(shuffled), model.predict_proba(frame))
    assert_close(kind().fit(shuffled, y).predict_proba(frame), model.predict_proba(X), 1e-12)


def test_column_names(kind):
    frame = pd.DataFrame(X, columns=NAMES)
    model = kind().fit(frame, y)
    assert model.feature_names_in_.tolist() == NAMES
    with pytest.raises(InvalidInputError, match=r"missing \['b'\], unexpected \['z'\]"):
        model.predict(frame.rename(columns={"b": "z"}))
    assert not hasattr(model.fit(X, y), "feature_names_in_")


def test_priors_by_label(kind):
    expected = kind(priors=[0.2, 0.3, 0.5]).fit(X, y).predict_proba(X)
    for priors in (
        {"cedar": 5, "ash": 2, "béech": 3},
        pd.Series([5, 3, 2], WORDS[::-1]),
        pd.Series([2, 3, 5]),
    ):
        assert_close(kind(priors=priors).fit(X, WORDS[y]).predict_proba(X), expected, 1e-13)


def test_a_row_too_far_to_score_is_refused(kind):
    with pytest.raises(discrim.ComputationError, match="overflow"):
        kind().fit(X * 1e-10, y).predict_proba(np.full((1, 4), 1e305))


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical, pl.Enum(WORDS[::-1])])
def test_many_polars_labels(dtype):
    X, y = whole_numbers(6000)
    labels = pl.Series(WORDS[y].tolist(), dtype=dtype)
    assert LDA().fit(X, labels).predict(X).tolist() == LDA().fit(X, WORDS[y]).predict(X).tolist()
    words = labels.to_list()
    with pytest.raises(InvalidInputError, match="row 7"):
        LDA().fit(X, pl.Series([*words[:7], None, *words[8:]], dtype=dtype))
