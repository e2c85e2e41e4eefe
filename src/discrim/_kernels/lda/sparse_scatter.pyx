"""The scatter of sparse rows, at a cost that follows the pairs of non-zeros in each row.

Centring would fill in the zeros, so most columns are measured about zero instead. That is accurate
only where zero is near the class means. The other columns, and those with few zeros, are *dense*:
they are centred on their anchors and written out in full, as any dense input is.
"""
cimport numpy as cnp
from libc.stdint cimport int32_t

from discrim._kernels.data.matrix cimport SPARSE_ROWS, DataMatrix, View, class_totals
from discrim._kernels.linalg.matmul cimport LOWER, gemm
from discrim._kernels.runtime.arrays cimport data_of, doubles, new_matrix, new_vector, zero_matrix
from discrim._kernels.runtime.dispatch cimport load_table
from discrim._kernels.runtime.pool cimport OK, Status, ceil_div, check, run_tasks
from discrim._kernels.simd.products_table cimport Products

from discrim._kernels.data.sparse import count_stored

cnp.import_array()

cdef const Products* loops = <const Products*>load_table("products")

include "sparse_columns.pxi"
include "sparse_chunk.pxi"

cdef enum:
    SMALLEST_CHUNK = 131072  # Entries.


cdef int add_chunks(
    const View* view, const Columns* columns, double* scatter, double* sums, report
) except -1:
    cdef Py_ssize_t p = view.columns, d = columns.dense_count, start = 0, i, j
    # A chunk passes over the whole scatter, so it needs enough entries to pay for that.
    cdef Py_ssize_t room = min(max(<Py_ssize_t>SMALLEST_CHUNK, p * p // 16), 1 << 30)
    cdef Py_ssize_t most = min(room, columns.entries)
    cdef cnp.ndarray entries = new_matrix(most + 1, sizeof(Entry) // sizeof(double))
    cdef cnp.ndarray starts = new_vector(p + 2, cnp.NPY_INT32)
    cdef cnp.ndarray by_column = new_vector(most + LOOKAHEAD, cnp.NPY_INT32)
    cdef cnp.ndarray dense = new_matrix(min(room // (d + 1), view.rows), d)
    cdef cnp.ndarray corner = zero_matrix(d, d)  # The scatter of the dense columns alone.
    cdef double* square = data_of(corner)
    cdef Status status
    cdef Chunk chunk = Chunk(
        columns=columns, rows=0, count=0, entries=<Entry*>data_of(entries) + 1,
        starts=<int32_t*>cnp.PyArray_DATA(starts), by_column=<int32_t*>cnp.PyArray_DATA(by_column),
        dense=data_of(dense), scatter=scatter,
    )
    while start < view.rows:
        with nogil:
            read_chunk(&chunk, view, start, room, sums)
            list_by_column(&chunk)
            status = run_tasks(add_band, &chunk, ceil_div(p, BAND))
            if status == OK and d:
                status = gemm(
                    d, d, chunk.rows, 1.0, chunk.dense, 1, d, chunk.dense, d, 1, True, square, d,
                    LOWER,
                )
        check(status)
        start += chunk.rows
        if report is not None:
            report("rows", start, view.rows)
    for i in range(d):
        for j in range(i + 1):
            scatter[columns.dense[i] * p + columns.dense[j]] += square[i * d + j]
    return 0


def add_rows(DataMatrix residuals, scatter, sums, report):
    """Fill the zeroed scatter and sums of `scatter.accumulate`, but about origins chosen here.

    Return the table less those origins; or None, with nothing done, if the dense product would
    be faster.
    """
    cdef const View* view = &residuals.view
    cdef Py_ssize_t p = view.columns, stride = view.centre_stride, j, k
    if view.layout != SPARSE_ROWS or view.codes == NULL:
        raise TypeError("the table must be sparse, and centred by class")
    if not looks_sparse(view, count_stored(residuals)):
        return None
    cdef double* moment = doubles(sums, view.classes * stride)
    totals = class_totals(view)
    cdef const double* total = doubles(totals, view.classes)
    cdef cnp.ndarray memory = new_vector(2 * p, cnp.NPY_INT32)
    cdef cnp.ndarray tallies = zero_matrix(2, p), raw_sums = zero_matrix(view.classes, stride)
    cdef Survey survey = Survey(data_of(tallies), data_of(tallies) + p, data_of(raw_sums))
    cdef int32_t* places = <int32_t*>cnp.PyArray_DATA(memory)
    cdef Columns columns = Columns(p, places, places + p, 0, 0)
    cdef bint worthwhile
    with nogil:
        take_survey(view, survey)
        split_columns(view, survey, total, &columns)
        worthwhile = beats_dense(view, &columns)
    if not worthwhile:
        return None
    cdef DataMatrix measured = residuals.with_own_centres()
    for k in range(view.classes):
        for j in range(p):
            if places[j] == SPARSE:
                (<double*>measured.view.centres)[k * stride + j] = 0
                moment[k * stride + j] = survey.sums[k * stride + j]
    add_chunks(view, &columns, doubles(scatter, p * p), moment, report)
    return measured
