"""The public face of the kernels: conventions and errors. Their accuracy is tested in kernels/."""

import numpy as np
import pytest
from oracle import assert_close

import discrim
from discrim import linalg

rng = np.random.default_rng(0)
A, B = rng.normal(size=(30, 8)), rng.normal(size=(30, 3))
A.flags.writeable = B.flags.writeable = False


@pytest.mark.parametrize("triangle", "LU")
def test_eigh_follows_numpy(triangle):
    square = np.asfortranarray(A[:8])
    values, vectors = linalg.eigh(square, triangle)
    expected = np.linalg.eigh(square, triangle)
    assert_close(values, expected[0], 1e-14)
    assert_close(np.abs(vectors), np.abs(expected[1]), 1e-13)
    assert_close(linalg.eigvalsh(square.tolist(), triangle), values, 0)
    assert_close(square, A[:8], 0)


@pytest.mark.parametrize("matrix", [A, A.T, A.astype(">f4"), (A > 0)[::2]])
def test_svd_follows_numpy(matrix):
    U, s, Vt = linalg.svd(matrix)
    expected = np.linalg.svd(matrix.astype(float), full_matrices=False)
    assert (U.shape, Vt.shape) == (expected[0].shape, expected[2].shape)
    assert_close(U * s @ Vt, matrix, 1e-14)
    assert_close(linalg.svd(matrix, compute_uv=False), expected[1], 1e-14)


@pytest.mark.parametrize("kind", ["dense", "sparse", "operator"])
@pytest.mark.parametrize("damp", [0, 0.7])
def test_lsqr_follows_scipy(kind, damp):
    sparse, peer = pytest.importorskip("scipy.sparse"), pytest.importorskip("scipy.sparse.linalg")
    form = {"dense": np.asarray, "sparse": sparse.csr_array, "operator": peer.aslinearoperator}[
        kind
    ]
    result = linalg.lsqr(form(A), B, damp, atol=1e-12, btol=1e-12)
    for j, b in enumerate(B.T):
        x, stop, iterations, residual = peer.lsqr(A, b, damp, 1e-12, 1e-12)[:4]
        one = linalg.lsqr(form(A), b, damp, atol=1e-12, btol=1e-12)
        assert_close([result.x[:, j], one.x], [x, x], 1e-12)
        assert (one.stop, one.iterations) == (stop, iterations)
        assert_close(one.residual_norm, residual, 1e-10)
        assert one.reason == result.reason[j] == "least-squares solution within atol"


def test_lsqr_never_stops_silently():
    assert linalg.lsqr(A, B[:, 0], iter_lim=2).reason == "the iteration limit was reached"
    with pytest.raises(discrim.NotConvergedError):
        linalg.lsqr(np.diag(np.geomspace(1, 1e-12, 100)), np.ones(100), atol=0, btol=0, conlim=0)


FUNCTIONS = [linalg.eigh, linalg.eigvalsh, linalg.svd, linalg.svdvals]
FUNCTIONS += [lambda A: linalg.lsqr(A, [1, 0]), lambda A: linalg.lsqr(A, [0, 0])]
FUNCTIONS += [lambda A: linalg.pooled_scatter(A, [0, 1])]


@pytest.mark.parametrize("function", FUNCTIONS)
@pytest.mark.parametrize(
    ("matrix", "error"),
    [
        ([[1, 0], [np.nan, 1]], discrim.NonFiniteError),
        ([[1, np.inf], [0, 1]], discrim.NonFiniteError),
        (np.ones((2, 0)), discrim.EmptyInputError),
        ([1, 2], discrim.InvalidInputError),
        (np.ones((2, 2, 2)), discrim.InvalidInputError),
        ([[1, 2], [3]], discrim.InvalidInputError),
        (np.eye(2) * 1j, discrim.InvalidInputError),
        ([["1", "2"], ["3", "4"]], discrim.InvalidInputError),
    ],
)
def test_bad_matrices(function, matrix, error):
    with pytest.raises(error):
        function(matrix)


def test_other_bad_input():
    with pytest.raises(discrim.DimensionMismatchError):
        linalg.eigh(A)
    with pytest.raises(discrim.DimensionMismatchError):
        linalg.lsqr(A, B[1:])
    with pytest.raises(discrim.NonFiniteError, match=r"^b has"):
        linalg.lsqr(A, B * np.nan)
    with pytest.raises(discrim.InvalidParameterError, match="damp"):
        linalg.lsqr(A, B, damp=-1)
    for function in (linalg.eigh, linalg.svd):
        with pytest.raises(discrim.ComputationError, match="overflows"):
            function(np.full((3, 3), 1e308))
    sparse = pytest.importorskip("scipy.sparse")
    with pytest.raises(discrim.NonFiniteError, match="operator"):
        linalg.lsqr(sparse.csr_array(A * np.nan), B)
