"""The kernels for their own sake, with numpy's and scipy's conventions and no LAPACK.

Input may be any real array or nested list, and is never changed. Results are float64.
"""

from __future__ import annotations

import math
from typing import Any, Literal, NamedTuple, overload

import numpy as np

from discrim._data.arguments import as_count, as_number
from discrim._data.numbers import as_floats, finite_floats
from discrim._data.training import read_rows
from discrim._kernels.linalg import eigen as _eigen
from discrim._kernels.linalg import lsqr as _lsqr
from discrim._kernels.linalg import svd as _svd
from discrim._summary import measure
from discrim._types import Array, Floats
from discrim.errors import (
    ComputationError,
    DimensionMismatchError,
    EmptyInputError,
    InvalidInputError,
    InvalidParameterError,
    NotConvergedError,
)

__all__ = [
    "EighResult",
    "LsqrResult",
    "PooledScatter",
    "SVDResult",
    "eigh",
    "eigvalsh",
    "lsqr",
    "pooled_scatter",
    "svd",
    "svdvals",
]

STOP_REASONS = (
    "x = 0 is the solution",
    "Ax = b within atol and btol",
    "least-squares solution within atol",
    "the condition estimate passed conlim",
    "Ax = b to rounding level",
    "least-squares solution to rounding level",
    "the condition is too large for float64",
    "the iteration limit was reached",
)


class EighResult(NamedTuple):
    """Ascending eigenvalues, and the eigenvectors as columns."""

    eigenvalues: Floats
    eigenvectors: Floats


class SVDResult(NamedTuple):
    """A = U diag(S) Vh, with S descending."""

    U: Floats
    S: Floats
    Vh: Floats


class LsqrResult(NamedTuple):
    """With several right-hand sides, each field after `x` is an array with an entry for each."""

    x: Floats
    iterations: Any
    stop: Any
    """scipy's ``istop`` code."""
    reason: Any
    """That code in words."""
    residual_norm: Any
    """‖b − Ax‖."""
    normal_residual_norm: Any
    """‖A'(b − Ax) − damp² x‖."""
    matrix_norm: Any
    """An estimate of the Frobenius norm of A, with its damping."""
    condition: Any
    """An estimate of its condition."""
    solution_norm: Any


class PooledScatter(NamedTuple):
    """The sorted classes, with their counts, means and pooled scatter."""

    classes: Array
    counts: Floats
    """By class: rows, or their total weight."""
    means: Floats
    scatter: Floats
    """The sums of squares and products about the class means, (p, p)."""


def _matrix(values: Any) -> Floats:
    return finite_floats(_unchecked_matrix(values), "A")


def _unchecked_matrix(values: Any) -> Floats:
    matrix = as_floats(values, "A")
    if not matrix.size:
        raise EmptyInputError(f"A has shape {matrix.shape}; it needs rows and columns")
    if matrix.ndim != 2:
        raise InvalidInputError(f"A must have two dimensions, but its shape is {matrix.shape}")
    return matrix


def _symmetric(values: Any, UPLO: str) -> Floats:
    matrix = _matrix(values)
    rows, columns = matrix.shape
    if rows != columns:
        raise DimensionMismatchError(rows, columns, "columns in a square matrix")
    if UPLO not in ("L", "U", "l", "u"):
        raise InvalidParameterError("UPLO", f"must be 'L' or 'U', not {UPLO!r}")
    return matrix if UPLO in "Ll" else np.ascontiguousarray(matrix.T)


def _in_range(values: Floats) -> Floats:
    """Check sorted values, whose ends are the first to overflow."""
    if values[0] in (-np.inf, np.inf) or values[-1] == np.inf:
        raise ComputationError("the result overflows float64; scale A down")
    return values


def eigh(A: Any, UPLO: str = "L") -> EighResult:
    """Return a symmetric matrix's ascending eigenvalues, and its eigenvectors as columns.

    Parameters
    ----------
    A : (n, n) array
    UPLO : "L" or "U"
        Only the lower triangle is read, or only the upper one.

    Returns
    -------
    EighResult
    """
    values, rows = _eigen.eigh(_symmetric(A, UPLO))
    return EighResult(_in_range(values), rows.T)


def eigvalsh(A: Any, UPLO: str = "L") -> Floats:
    """Return the eigenvalues of `eigh` alone, which is several times quicker.

    Parameters
    ----------
    A : (n, n) array
    UPLO : "L" or "U"
        Only the lower triangle is read, or only the upper one.

    Returns
    -------
    (n,) array
    """
    return _in_range(_eigen.eigh(_symmetric(A, UPLO), False)[0])


@overload
def svd(A: Any, *, compute_uv: Literal[True] = True) -> SVDResult: ...
@overload
def svd(A: Any, *, compute_uv: Literal[False]) -> Floats: ...
def svd(A: Any, *, compute_uv: bool = True) -> SVDResult | Floats:
    """Return U, S and Vh as ``numpy.linalg.svd(A, full_matrices=False)`` does, or S alone.

    Parameters
    ----------
    A : (m, n) array
    compute_uv : bool
        False returns the singular values alone.

    Returns
    -------
    SVDResult, or an array
    """
    if not compute_uv:
        return svdvals(A)
    left, values, right = _svd.svd(_matrix(A))
    return SVDResult(left.T, _in_range(values), right)


def svdvals(A: Any) -> Floats:
    """Return the descending singular values.

    Parameters
    ----------
    A : (m, n) array

    Returns
    -------
    (min(m, n),) array
    """
    return _in_range(_svd.svd(_matrix(A), False)[1])


class _ByVectors:
    """An operator with `matvec` and `rmatvec`, or a sparse matrix, as the kernel wants one."""

    def __init__(self, operator: Any) -> None:
        shape = tuple(getattr(operator, "shape", ()))
        if len(shape) != 2:
            raise InvalidInputError("an operator needs shape (m, n), matvec and rmatvec")
        if not all(shape):
            raise EmptyInputError(f"A has shape {shape}; it needs rows and columns")
        self.shape = (int(shape[0]), int(shape[1]))
        if hasattr(operator, "tocsr"):
            self._matvec, self._rmatvec = operator.__matmul__, operator.T.__matmul__
        elif hasattr(operator, "rmatvec"):
            self._matvec, self._rmatvec = operator.matvec, operator.rmatvec
        else:
            raise InvalidInputError("an operator needs shape (m, n), matvec and rmatvec")

    @staticmethod
    def _each(product: Any, rows: Floats, size: int) -> Floats:
        result = np.empty((len(rows), size))
        for index, row in enumerate(rows):
            image = finite_floats(product(row.copy()), "the operator's result")
            if image.size != size:
                raise DimensionMismatchError(size, image.size, "entries in the operator's result")
            result[index] = image.ravel()
        return result

    def forward(self, rows: Floats) -> Floats:
        return self._each(self._matvec, rows, self.shape[0])

    def backward(self, rows: Floats) -> Floats:
        return self._each(self._rmatvec, rows, self.shape[1])


def lsqr(
    A: Any,
    b: Any,
    damp: float = 0.0,
    atol: float = 1e-6,
    btol: float = 1e-6,
    conlim: float = 1e8,
    iter_lim: int | None = None,
) -> LsqrResult:
    """Minimise ‖Ax − b‖² + damp² ‖x‖², with the parameters of ``scipy.sparse.linalg.lsqr``.

    Parameters
    ----------
    A : matrix, sparse matrix, or object with `shape`, `matvec` and `rmatvec`
    b : vector, or one right-hand side in each column
    damp : float
    atol, btol : float
        The relative errors of A and b, at which to stop.
    conlim : float
        Stop once the estimate of A's condition number passes this.
    iter_lim : int, optional
        Reaching a limit that you set is reported in the result. Reaching the default limit raises
        `NotConvergedError`.

    Returns
    -------
    LsqrResult
    """
    operator = (
        _ByVectors(A) if hasattr(A, "matvec") or hasattr(A, "tocsr") else _unchecked_matrix(A)
    )
    rhs, (m, n) = finite_floats(b, "b"), operator.shape
    if rhs.ndim not in (1, 2):
        raise InvalidInputError(f"b must have one or two dimensions, but its shape is {rhs.shape}")
    if not rhs.size:
        raise EmptyInputError("b is empty")
    if len(rhs) != m:
        raise DimensionMismatchError(m, len(rhs), "rows in b, one for each row of A")
    cap = 10 * min(m, n) + 100 if iter_lim is None else min(as_count("iter_lim", iter_lim), 2**62)
    x, report = _lsqr.lsqr(
        operator,
        rhs[None] if rhs.ndim == 1 else np.ascontiguousarray(rhs.T),
        damp=as_number("damp", damp),
        atol=as_number("atol", atol),
        btol=as_number("btol", btol),
        conlim=0.0 if conlim == np.inf else as_number("conlim", conlim),
        max_iterations=cap,
    )
    stops = report["stop"].tolist()
    # A bad entry shows after one pass, so the matrix need not be read for it beforehand.
    suspect = 0 in stops or not math.isfinite(sum(report["normal_residual_norm"].tolist()))
    if suspect and isinstance(operator, np.ndarray):
        finite_floats(operator, "A")
    if iter_lim is None and len(STOP_REASONS) - 1 in stops:
        raise NotConvergedError(
            f"LSQR did not converge in {cap} iterations; scale the columns of A, loosen the "
            "tolerances, or set iter_lim to get the iterate at that limit"
        )
    if rhs.ndim == 1:
        fields = {name: values.item() for name, values in report.items()}
        return LsqrResult(x[0], reason=STOP_REASONS[stops[0]], **fields)
    return LsqrResult(x.T, reason=np.array([STOP_REASONS[stop] for stop in stops]), **report)


def pooled_scatter(X: Any, y: Any, sample_weight: Any = None) -> PooledScatter:
    """Return the classes, their counts and means, and the within-class scatter, in one pass.

    Parameters
    ----------
    X, y, sample_weight
        As for `LDA.fit`.

    Returns
    -------
    PooledScatter
    """
    moments = measure(read_rows(X, y, sample_weight), full=True)
    scatter = moments.scatter_in(None, full=True)
    if moments.units is not None and not np.isfinite(scatter).all():
        raise ComputationError("the scatter overflows float64; scale X down")
    return PooledScatter(moments.classes, moments.totals, moments.means, scatter)
