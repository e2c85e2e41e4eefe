"""The product, scatter, Cholesky, scoring and label kernels, over the edges of their tiles."""

import mpmath
import numpy as np
import oracle
import pytest
from kernels.layouts import LAYOUTS
from oracle import assert_close

from discrim._kernels.data import labels
from discrim._kernels.data.matrix import DataMatrix
from discrim._kernels.lda import scores
from discrim._kernels.lda.scatter import row_squares, to_dense
from discrim._kernels.linalg.cholesky import invert_factor
from discrim._kernels.linalg.matmul import inner, matmul, outer
from discrim.linalg import pooled_scatter

# Every remainder of the widest tile, 8 × 24; then each side of every block size.
SMALL = range(1, 26)
LARGE = [31, 47, 49, 111, 113, 127, 129, 215, 217, 255, 257, 481, 503, 505, 1009]

rng = np.random.default_rng(0)


@pytest.mark.parametrize("m", SMALL)
def test_product_at_every_tile_edge(m):
    for n in SMALL:
        for k in (1, 7, 8, 9):
            a, b = rng.normal(size=(m, k)), rng.normal(size=(k, n))
            for result in (matmul(a, b), inner(a, b.T.copy()), outer(a.T.copy(), b)):
                assert_close(result, a @ b, 1e-14)


@pytest.mark.parametrize("size", LARGE)
def test_product_at_every_block_edge(size):
    for m, n, k in [(size, 5, 3), (3, size, 260), (9, 10, 40 * size), (size, size, 30)]:
        a, b = rng.normal(size=(m, k)), rng.normal(size=(k, n))
        assert_close(matmul(a, b), a @ b, 2e-12)
        assert_close(inner(a, a), a @ a.T, 2e-12)
    assert_close(outer(a.T, a.T), a @ a.T, 1e-13)


def test_a_deep_symmetric_product_wider_than_a_block():
    X = rng.integers(-3, 4, (33_000, 507), np.int8)
    assert np.array_equal(outer(X, X), X.T.astype(np.float32) @ X.astype(np.float32))


def test_products_with_an_empty_side():
    assert matmul(np.ones((3, 0)), np.ones((0, 2))).tolist() == [[0, 0]] * 3
    assert matmul(np.ones((0, 3)), np.ones((3, 2))).shape == (0, 2)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("shape", [(1, 1), (7, 9), (25, 8), (600, 23), (30, 530), (530, 260)])
def test_adjusted_tables(layout, shape):
    n, p = shape
    X = rng.normal(size=shape) * (rng.random(shape) < 0.7)
    centres, codes = rng.normal(size=(3, p)), rng.integers(0, 3, n, np.int32)
    scales, weights, table = rng.random(p), rng.random(n), LAYOUTS[layout](X)
    for adjusted, Z in [
        (
            table.adjusted(centres, codes, scales, weights),
            (X - centres[codes]) * scales * weights[:, None],
        ),
        (
            table.adjusted(centres[0], None, scales, weights),
            (X - centres[0]) * scales * weights[:, None],
        ),
        (table.adjusted(centres, codes, scales), (X - centres[codes]) * scales),
    ]:
        assert_close(to_dense(adjusted), Z, 1e-15)
        assert_close(to_dense(adjusted.between(n // 2, n)), Z[n // 2 :], 1e-15)
        assert_close(row_squares(adjusted), np.square(Z).sum(axis=1), 1e-13)
        assert_close(inner(adjusted, adjusted), Z @ Z.T, 1e-12)
        assert_close(outer(adjusted, adjusted), Z.T @ Z, 1e-12)


def test_what_lies_beside_a_view_is_not_read_into_it():
    padded = np.full((50, 16), np.nan)
    padded[:, :5] = rng.normal(size=(50, 5))
    for X in (padded[:, :5], padded.T[:5]):
        assert_close(outer(X, X), X.T @ X, 1e-13)
        assert_close(row_squares(DataMatrix.of_array(X)), np.square(X).sum(axis=1), 1e-13)


def test_every_half_precision_value_converts():
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16).reshape(-1, 16)
    with np.errstate(invalid="ignore"):
        np.testing.assert_array_equal(to_dense(DataMatrix.of_array(halves)), halves.astype(float))


@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", ">i2", "?"])
def test_integers_convert_at_every_length(dtype):
    for p in [*SMALL, 40, 41, 129]:
        X = rng.integers(0, 256, (30, p * np.dtype(dtype).itemsize), np.uint8)
        X = (X * (rng.random(X.shape) < 0.8)).view(dtype)  # Any byte but zero is True.
        expected = (X.view(np.uint8) != 0 if dtype == "?" else X).astype(float)
        for part in (np.s_[:], np.s_[:, : p // 2 + 1], np.s_[::-1, ::-1], np.s_[3:, ::2]):
            assert np.array_equal(to_dense(DataMatrix.of_array(X[part])), expected[part])
            assert np.array_equal(to_dense(DataMatrix.of_array(X[part].T)), expected[part].T)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("p", [*SMALL, 127, 129, 505])
def test_scatter(p, order):
    for n in (3, 24, 129, 257, 30_000 if p < 26 else 1500):
        X, y = rng.normal(5, 1, (n, p)), np.arange(n) % 2
        counts = rng.integers(1, 4, n)
        for weights, rows in [(None, np.arange(n)), (counts, np.arange(n).repeat(counts))]:
            result = pooled_scatter(np.asarray(X, order=order), y, weights)
            Z = oracle.residuals(X[rows], y[rows])
            assert_close(result.scatter / n, Z.T @ Z / n, 1e-13)
            assert_close(result.means, oracle.class_means(X[rows], y[rows]), 1e-13)
            assert result.counts.tolist() == np.bincount(y[rows]).tolist()


def test_scatter_when_the_first_rows_are_outliers_of_little_weight():
    X, weights = rng.normal(size=(100, 2)), np.ones(100)
    X[:3], weights[:3] = 1e9, 1e-20
    expected = np.cov(X.T, aweights=weights, bias=True) * weights.sum()
    assert_close(pooled_scatter(X, np.zeros(100), weights).scatter, expected, 1e-13)


@pytest.mark.parametrize("n", [*SMALL, 31, 32, 33, 64, 65, 97, 257, 520, 601])
def test_cholesky(n):
    Z = rng.normal(size=(2 * n + 5, n))
    C = Z.T @ Z / len(Z)
    inverse, trusted, log_det, norm = invert_factor(C.copy(), np.zeros(n), False, 1e8, 1e8)
    expected = np.linalg.inv(np.linalg.cholesky(C))
    assert trusted == n
    assert_close(inverse, expected, 1e-12)
    assert_close([log_det, norm], [np.linalg.slogdet(C)[1], np.linalg.norm(C, np.inf)], 1e-12)

    rank = n // 2
    C = Z[:rank].T @ Z[:rank] / n
    basis, trusted, _, _ = invert_factor(C.copy(), np.zeros(n), True, 1e8, 1e10)
    assert trusted == rank
    assert_close(basis @ C @ basis.T, np.diag(np.arange(n) < rank), 1e-10)
    assert np.linalg.matrix_rank(basis) == n


def test_cholesky_distrusts_a_factor_whose_pivots_look_fine():
    R = np.eye(40) - np.triu(np.ones((40, 40)), 1)
    assert invert_factor(R.T @ R, np.zeros(40), False, 1e8, 1e8)[1] < 20


def run(scorer, table, output, offsets):
    return scorer.run(table, output, 1.0, offsets, 0.0, np.arange(len(offsets)), None)[0]


@pytest.mark.parametrize("layout", ["rows", "columns"])
@pytest.mark.parametrize("classes", [*range(1, 19), 70])
def test_scores(classes, layout):
    for n, p in [(1, 1), (7, 8), (9, 3), (25, 17), (200, 113), (1000, 9), (5, 300)]:
        X, centre, weights = (
            rng.normal(size=(n, p)),
            rng.normal(size=p),
            rng.normal(size=(classes, p)),
        )
        table, offsets = LAYOUTS[layout](X), rng.normal(size=classes)
        scorer, expected = (
            scores.Scorer.linear(centre, weights, False),
            (X - centre) @ weights.T + offsets,
        )
        assert_close(run(scorer, table, scores.VALUES, offsets), expected, 1e-13)
        logs = expected - expected.max(axis=1, keepdims=True)
        logs -= np.log(np.exp(logs).sum(axis=1, keepdims=True))
        assert_close(run(scorer, table, scores.PROBA, offsets), np.exp(logs), 1e-13)
        assert_close(run(scorer, table, scores.LOG_PROBA, offsets), logs, 2e-13)
        assert (run(scorer, table, scores.LABELS, offsets) == expected.argmax(axis=1)).all()

        alone = run(scorer, table.between(n - 1, n), scores.PROBA, offsets)
        assert np.array_equal(alone, run(scorer, table, scores.PROBA, offsets)[-1:])

        maps = np.tril(rng.normal(size=(classes, p, p))) / p
        white = (X - centre) @ maps.transpose(0, 2, 1)
        expected = np.square(white - weights[:, None]).sum(axis=2).T + offsets
        scorer = scores.Scorer.distances(centre, maps, weights)
        assert_close(run(scorer, table, scores.VALUES, offsets), expected, 1e-13)


@pytest.mark.parametrize("classes", [1, 2, 9, 40])
@pytest.mark.parametrize("p", [111, 112, 113, 224, 448, 449, 784, 9000])
def test_one_long_row_gets_the_bits_of_a_block(p, classes):
    table, offsets = DataMatrix.of_array(rng.normal(size=(3, p))), np.zeros(classes + 1)
    scorer = scores.Scorer.linear(rng.normal(size=p), rng.normal(size=(classes, p)), True)
    alone = run(scorer, table.between(2, 3), scores.VALUES, offsets)
    assert np.array_equal(alone, run(scorer, table, scores.VALUES, offsets)[2:])


@pytest.mark.parametrize("dtype", ["f8", "f4", "i2"])
@pytest.mark.parametrize("p", range(1, 10))
def test_labels_of_short_rows(p, dtype):
    """Whole numbers make exact ties, which the first class wins. Any 8 bytes serve as a label."""
    X, centre = rng.integers(-2, 3, (1003, p)).astype(dtype), rng.integers(-2, 3, p) / 1
    weights, offsets = rng.integers(-2, 3, (3, p)) / 1, np.array([0.0, 1.0, -1.0])
    winners = ((X - centre) @ weights.T + offsets).argmax(axis=1)
    scorer = scores.Scorer.linear(centre, weights, False)
    for names in ([-1, 2**63 - 1, 5], [-0.0, 0.5, np.inf], ["ab", "c", ""], ["abc", "d", "e"]):
        names = np.array(names)
        for layout in ("rows", "columns", "picked rows"):
            found, _ = scorer.run(LAYOUTS[layout](X), scores.LABELS, 1.0, offsets, 0.0, names, None)
            assert found.tobytes() == names[winners].tobytes()


def test_exponential_is_accurate_down_to_underflow():
    gaps = -np.concatenate([np.linspace(40, 750, 1500), [1e300]])
    table = DataMatrix.of_array(np.column_stack([np.zeros(len(gaps)), gaps]))
    proba = run(scores.Scorer.given(2), table, scores.PROBA, np.zeros(2))[:, 1]
    with mpmath.workdps(30):
        expected = [float(mpmath.exp(gap)) for gap in gaps]
    np.testing.assert_allclose(proba, expected, rtol=2.0**-52, atol=5e-324)


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
def test_a_bad_entry_shows_even_under_a_weight_of_zero(bad):
    scorer = scores.Scorer.linear(np.zeros(11), np.zeros((10, 11)), True)
    for row, column in [(0, 0), (29, 10), (13, 8)]:
        X = np.ones((30, 11))
        X[row, column] = bad
        assert run(scorer, DataMatrix.of_array(X), scores.LABELS, np.zeros(11)) is None


@pytest.mark.parametrize("dtype", ["i8", "f8", "U3", "S5", "O"])
@pytest.mark.parametrize("distinct", [1, 255, 257, 3000])
def test_labels_are_numbered_by_first_appearance(dtype, distinct):
    y = rng.integers(0, distinct, 9000).astype(dtype)
    firsts, codes = labels.encode_distinct(y)
    assert (y[firsts][codes] == y).all()
    assert firsts.tolist() == sorted(np.unique(y, return_index=True)[1])
