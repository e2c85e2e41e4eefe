"""The Jacobi SVD kernel, against its defining identities and mpmath."""

import signal

import mpmath
import numpy as np
import pytest
from kernels.test_eigen import FAMILIES as SYMMETRIC
from numpy.testing import assert_allclose, assert_array_equal
from oracle import normal, with_values

import discrim
from discrim._kernels.linalg.svd import right_svd, svd
from discrim._types import EPS
from discrim.errors import NotConvergedError


def verify(matrix):
    """Check everything that the kernel promises for any matrix, and return the factors."""
    matrix = np.ascontiguousarray(matrix, dtype=float)
    before = matrix.copy()
    left, values, right = svd(matrix)
    (m, n), k = matrix.shape, min(matrix.shape)
    assert_array_equal(matrix, before)
    assert (left.shape, values.shape, right.shape) == ((k, m), (k,), (k, n))
    assert left.flags.c_contiguous
    assert right.flags.c_contiguous
    assert np.all(np.diff(values, append=0) <= 0)
    assert_array_equal(svd(matrix, vectors=False)[1], values)

    tolerance = (k + np.sqrt(max(m, n)) + 8) * EPS
    unit = values[0] or 1
    assert np.abs(left @ left.T - np.eye(k)).max() <= tolerance
    assert np.abs(right @ right.T - np.eye(k)).max() <= tolerance
    assert np.abs(left.T * (values / unit) @ right - matrix / unit).max() <= tolerance
    return left, values, right


@pytest.mark.parametrize("n", [*range(1, 35), 47, 48, 49, 63, 64, 65, 97, 129, 255, 257, 290])
def test_sizes(n):
    verify(normal(n, n))
    verify(normal(n + 3, n))
    verify(normal(n, 2 * n + 1))


@pytest.mark.parametrize(
    "shape", [(10, 784), (1500, 10), (4, 200_000), (30_001, 7), (1, 999), (999, 1), (1000, 1000)]
)
def test_long_and_large(shape):
    verify(normal(*shape))


def kahan(n):
    upper = np.eye(n) - np.cos(1.2) * np.triu(np.ones((n, n)), 1)
    return (np.sin(1.2) * (1 - 1e-10)) ** np.arange(n)[:, None] * upper


RECTANGULAR = {
    "zero": lambda m, n: np.zeros((m, n)),
    "ones": lambda m, n: np.ones((m, n)),
    "identity": np.eye,
    "rank one": lambda m, n: np.outer(normal(m), normal(n)),
    "half rank": lambda m, n: with_values(m, n, np.linspace(1, 2, n // 2)),
    "orthonormal": lambda m, n: with_values(m, n, np.ones(n)),
    "repeated": lambda m, n: with_values(m, n, 1.0 + np.arange(n) % 3),
    "clustered": lambda m, n: with_values(m, n, 1 + 1e-14 * np.arange(n)),
    "geometric": lambda m, n: with_values(m, n, np.logspace(0, -18, n)),
    "zero columns": lambda m, n: normal(m, n) * (np.arange(n) % 3 == 1),
    "twin columns": lambda m, n: normal(m, n)[:, np.arange(n) // 2],
    "centred": lambda m, n: normal(m, n) - normal(m, n).mean(axis=1, keepdims=True),
    "hilbert": lambda m, n: 1 / (1 + np.add.outer(np.arange(m), np.arange(n))),
    "huge": lambda m, n: 1e300 * normal(m, n),
    "tiny": lambda m, n: 1e-300 * normal(m, n),
    "huge to tiny": lambda m, n: normal(m, n) * np.logspace(300, -300, n),
    "graded both ways": lambda m, n: np.logspace(-150, 0, m)[:, None] * kahan(m)[:, :n],
    "kahan": lambda m, n: kahan(m)[:n],
}


@pytest.mark.parametrize("shape", [(4, 3), (21, 21), (150, 70), (200, 200)])
@pytest.mark.parametrize("family", RECTANGULAR)
def test_hard_rectangular_matrices(family, shape):
    matrix = RECTANGULAR[family](*shape)
    verify(matrix)
    verify(matrix.T)


@pytest.mark.parametrize("n", [21, 130])
@pytest.mark.parametrize("family", SYMMETRIC)
def test_hard_symmetric_matrices(family, n):
    verify(SYMMETRIC[family](n))


def exact_values(matrix):
    with mpmath.workdps(350):
        values = mpmath.svd_r(mpmath.matrix(matrix.tolist()), compute_uv=False)
    return np.sort([float(value) for value in values])[::-1]


@pytest.mark.parametrize("smallest", [-20, -150])
@pytest.mark.parametrize("shape", [(3, 3), (12, 12), (40, 20), (9, 30), (35, 35)])
def test_graded_values_have_small_relative_errors(shape, smallest):
    m, n = shape
    scales = np.random.default_rng(0).permutation(np.logspace(0, smallest, n))
    matrix = with_values(m, n, np.linspace(1, 2, min(shape))) * scales
    expected = exact_values(matrix)
    for unit in (1, 2.0**990, 2.0**-450):
        assert_allclose(verify(unit * matrix)[1] / unit, expected, rtol=max(shape) * 2 * EPS)
    assert_allclose(verify(matrix.T)[1], expected, rtol=max(shape) * 2 * EPS)


def test_each_graded_column_has_a_small_residual():
    scales = np.random.default_rng(0).permutation(np.logspace(0, -150, 100))
    left, values, right = verify(normal(160, 100) * scales)
    assert np.abs(left.T * values @ right / scales - normal(160, 100)).max() <= 100 * EPS


def test_subnormal_entries():
    assert_array_equal(svd(np.diag([1.0, -3.0]) * 5e-324)[1], [15e-324, 5e-324])


@pytest.mark.parametrize(("m", "n"), [(0, 0), (0, 4), (4, 0)])
def test_an_empty_side(m, n):
    assert [part.shape for part in svd(np.empty((m, n)))] == [(0, m), (0,), (0, n)]


@pytest.mark.parametrize("shape", [(3, 4), (40, 40), (90, 17), (17, 90)])
@pytest.mark.parametrize("zero_columns", [0, 2])
def test_right_vectors_alone(shape, zero_columns):
    matrix = normal(*shape)
    matrix[:, :zero_columns] = 0
    for part, expected in zip(right_svd(matrix), svd(matrix)[1:], strict=True):
        assert_array_equal(part, expected)


def test_values_alone():
    left, _, right = svd(normal(5, 3), vectors=False)
    assert left is None
    assert right is None


@pytest.mark.parametrize("shape", [(130, 130), (600, 270), (5, 70_000)])
def test_threads_do_not_change_the_bits(shape):
    matrix, results = normal(*shape), set()
    for threads in range(1, 9):
        with discrim.threads(threads):
            results.add(b"".join(part.tobytes() for part in svd(matrix)))
    assert len(results) == 1


@pytest.mark.parametrize("vectors", [True, False])
def test_the_cap_raises(vectors):
    with pytest.raises(NotConvergedError, match="2 sweeps"):
        svd(normal(40, 40), vectors, max_sweeps=2)


def test_a_signal_interrupts():
    matrix = normal(1500, 1500)
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.02)
        with pytest.raises(KeyboardInterrupt):
            svd(matrix)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
