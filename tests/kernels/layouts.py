"""Each way in which a matrix can be held, as a function from an array to a view of it."""

import numpy as np

from discrim._kernels.data.matrix import DataMatrix


def as_sparse_table(X):
    rows, columns = np.nonzero(X)
    starts = np.searchsorted(rows, np.arange(len(X) + 1))
    return DataMatrix.of_sparse_rows(X[rows, columns], columns.copy(), starts, X.shape[1])


LAYOUTS = {
    "rows": DataMatrix.of_array,
    "columns": lambda X: DataMatrix.of_array(np.asfortranarray(X)),
    "strided": lambda X: DataMatrix.of_array(np.repeat(X[::-1], 2, axis=1)[::-1, ::2]),
    "separate": lambda X: DataMatrix.of_columns([column.copy() for column in X.T]),
    "sparse": as_sparse_table,
    "picked rows": lambda X: DataMatrix.of_array(X[::-1].copy()).take(
        np.arange(len(X))[::-1].copy()
    ),
    "picked from columns": lambda X: DataMatrix.of_array(np.asfortranarray(X[::-1])).take(
        np.arange(len(X))[::-1].copy()
    ),
}
