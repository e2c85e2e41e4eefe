# The integer and sparse passes measure each class about an origin that suits them. This moves
# their results to the anchors that the caller asked for.
cimport numpy as cnp
from libc.string cimport memcmp

from discrim._kernels.data.matrix cimport View, class_totals, scale_of
from discrim._kernels.linalg.matmul cimport LOWER, gemm
from discrim._kernels.runtime.arrays cimport data_of, new_matrix
from discrim._kernels.runtime.pool cimport Status, check


cdef int move_origins(const View* old, const View* new, double* scatter, double* sums) except -1:
    """Turn the scatter and sums of one view into those of another that differs in its centres.

    For a class whose centre moves by g, the sum s becomes t = s - (its weight) g, and the scatter
    loses g s' + t g'. That is exact for whole numbers. Otherwise it cancels digits, unless the old
    centre is about as near the rows as the new one.
    """
    cdef Py_ssize_t p = new.columns, stride = new.centre_stride, moved = 0, j, k
    cdef Status status
    classes = [
        k for k in range(new.classes)
        if memcmp(old.centres + k * stride, new.centres + k * stride, p * sizeof(double))
    ]
    if not classes:
        return 0
    cdef cnp.ndarray totals = class_totals(new)
    cdef cnp.ndarray lefts = new_matrix(2 * len(classes), p)
    cdef cnp.ndarray rights = new_matrix(2 * len(classes), p)
    cdef double* left = data_of(lefts)
    cdef double* right = data_of(rights)
    cdef double step
    for k in classes:
        for j in range(p):
            step = new.centres[k * stride + j] - old.centres[k * stride + j]
            step *= scale_of(new, j)
            left[moved * p + j], right[moved * p + j] = step, sums[k * stride + j]
            sums[k * stride + j] -= data_of(totals)[k] * step
            left[(moved + 1) * p + j], right[(moved + 1) * p + j] = sums[k * stride + j], step
        moved += 2
    with nogil:
        status = gemm(p, p, moved, -1.0, left, 1, p, right, p, 1, True, scatter, p, LOWER)
    return check(status)
