# Which columns of a sparse table to treat as dense, and whether the rest are sparse enough to pay.
from libc.stdint cimport int32_t

from discrim._kernels.data.matrix cimport View, root_weight, scale_of, stored_row

cdef enum:
    SPARSE = -1

cdef double MOST_FILLED = 0.2  # A column with a larger share of non-zeros is faster as dense.
cdef double MOST_CANCELLED = 0.75  # The share of its squares that the class means may take away.

# Measured costs, in the time of one vector multiply-add of the dense tile.
cdef double STORED_COST = 30  # Of reading a stored entry, here and in the survey.
cdef double ENTRY_COST = 100  # Of that, and of listing and finding it, in a sparse column.
cdef double PAIR_COST = 6     # Of the product of two such entries.
cdef double CROSS_COST = 6    # Of one of them times a vector of dense columns.
cdef double PACK_COST = 3     # Of packing an entry for the dense tile.

cdef struct Survey:
    # About zero, with weights and scales.
    double* counts   # Per column: the non-zeros.
    double* squares  # Per column.
    double* sums     # Per class and column, laid out as the centres.

cdef struct Columns:
    Py_ssize_t count
    int32_t* places  # Per column: its place among the dense ones, or SPARSE.
    int32_t* dense   # The dense columns, in order.
    Py_ssize_t dense_count
    Py_ssize_t entries  # Stored in the sparse columns.


cdef bint looks_sparse(const View* view, double stored) noexcept nogil:
    """Spare a table that is plainly too full the cost of a survey."""
    return (
        stored <= MOST_FILLED * view.rows * view.columns
        and STORED_COST * stored < dense_cost(view.rows, view.columns) / 4
    )


cdef void take_survey(const View* view, Survey survey) noexcept nogil:
    cdef const double* values = <const double*>view.storage.data
    cdef Py_ssize_t i, j, k, row
    cdef double root, value
    cdef double* sums
    for i in range(view.rows):
        row, root = stored_row(view, i), root_weight(view, i)
        sums = survey.sums + view.codes[i] * view.centre_stride
        for k in range(view.row_starts[row], view.row_starts[row + 1]):
            j = view.indices[k]
            value = values[k] * scale_of(view, j) * root
            survey.counts[j] += 1
            survey.squares[j] += value * value
            sums[j] += value * root


cdef void split_columns(
    const View* view, Survey survey, const double* totals, Columns* columns
) noexcept nogil:
    cdef Py_ssize_t j, k
    cdef double of_means, moment
    for j in range(view.columns):
        of_means = 0
        for k in range(view.classes):
            moment = survey.sums[k * view.centre_stride + j]
            of_means += moment / totals[k] * moment if moment else 0
        # A NaN fails the last test, as do squares that underflow to zero.
        if survey.counts[j] == 0 or (
            survey.counts[j] <= MOST_FILLED * view.rows
            and of_means < MOST_CANCELLED * survey.squares[j]
        ):
            columns.places[j] = SPARSE
            columns.entries += <Py_ssize_t>survey.counts[j]
        else:
            columns.places[j], columns.dense[columns.dense_count] = columns.dense_count, j
            columns.dense_count += 1


cdef inline double dense_cost(double rows, double columns) noexcept nogil:
    return rows * columns * (columns / 2 / loops.width + PACK_COST)


cdef bint beats_dense(const View* view, const Columns* columns) noexcept nogil:
    cdef double p = view.columns, d = columns.dense_count, pairs = 0, cost
    cdef Py_ssize_t i, k, row, count
    for i in range(view.rows):
        row = stored_row(view, i)
        count = view.row_starts[row + 1] - view.row_starts[row]
        if d:
            for k in range(view.row_starts[row], view.row_starts[row + 1]):
                count -= columns.places[view.indices[k]] != SPARSE
        pairs += 0.5 * count * count
    cost = PAIR_COST * pairs + columns.entries * (ENTRY_COST + CROSS_COST * d / loops.width)
    cost += dense_cost(view.rows, d) + STORED_COST * view.rows * d
    cost += dense_cost(2 * view.classes, p)  # The most that moving to the anchors can take.
    return cost < dense_cost(view.rows, p)
