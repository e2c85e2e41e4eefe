# Householder QR with complete pivoting, of the matrix whose columns are the given rows.
#
# Pivoting on the columns' norms grades R (Businger and Golub, 1965). Pivoting on the largest
# entry of that column keeps the errors small beside each row too (Powell and Reid, 1969). Norms
# are summed afresh during each reflection, so no downdate can cancel.

cdef enum:
    REFLECT_WORK = 12000  # Entries that pay for a task.
    MAX_REFLECT_TASKS = 8

cdef struct QR:
    Rows columns        # Becomes R' on and below the diagonal, and the reflectors above it.
    Py_ssize_t length   # At least the number of columns.
    double* taus
    double* squares     # Of what is left of each column.
    Py_ssize_t* column_swaps  # Step j exchanged j with swaps[j].
    Py_ssize_t* entry_swaps
    Py_ssize_t rank     # The steps taken. What they left is negligible.
    Py_ssize_t share


cdef inline void swap(double* x, double* y, Py_ssize_t n, Py_ssize_t step) noexcept nogil:
    cdef Py_ssize_t j
    if x != y:
        for j in range(n):
            x[j * step], y[j * step] = y[j * step], x[j * step]


cdef Status reflect_some(void* job, Py_ssize_t index) noexcept nogil:
    cdef QR* qr = <QR*>job
    cdef Py_ssize_t j = qr.rank, rest = qr.length - j - 1, first = j + 1 + index * qr.share, i
    cdef const double* v = row(qr.columns, j) + j + 1
    cdef double* x
    cdef double along
    for i in range(first, min(first + qr.share, qr.columns.count)):
        x = row(qr.columns, i) + j
        along = qr.taus[j] * (x[0] + products.dot(v, x + 1, rest))
        x[0] -= along
        qr.squares[i] = loops.mix(-along, v, 1, x + 1, rest)
    return OK


cdef Status factor(QR* qr) noexcept nogil:
    cdef Rows columns = qr.columns
    cdef Py_ssize_t j, pivot, others, tasks
    cdef Status status
    cdef double* x
    for j in range(columns.count):
        qr.squares[j] = products.dot(row(columns, j), row(columns, j), qr.length)
    qr.rank = 0
    for j in range(columns.count):
        pivot = qr.column_swaps[j] = j + loops.peak(qr.squares + j, columns.count - j)
        if qr.squares[pivot] <= NEGLIGIBLE:
            break
        x = row(columns, j)
        swap(x, row(columns, pivot), qr.length, 1)
        pivot = qr.entry_swaps[j] = j + loops.peak(x + j, qr.length - j)
        swap(columns.first + j, columns.first + pivot, columns.count, columns.stride)
        qr.taus[j] = make_reflector(x + j, qr.length - j)

        others = columns.count - j - 1
        tasks = max(1, min(others * (qr.length - j) // REFLECT_WORK, others, MAX_REFLECT_TASKS))
        qr.share = ceil_div(others, tasks)
        status = run_tasks(reflect_some, qr, tasks)
        if status != OK:
            return status
        qr.rank += 1
    return OK


cdef void undo_swaps(Rows rows, const Py_ssize_t* swaps, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t i, j
    for i in range(rows.count):
        for j in reversed(range(count)):
            swap(row(rows, i) + j, row(rows, i) + swaps[j], 1, 1)


cdef Status multiply_by_q(const QR* qr, Rows rows) noexcept nogil:
    """Take each row from the coordinates of R to those of the matrix."""
    cdef Status status = apply_reflectors(
        Reflectors(qr.columns.first, qr.columns.stride, qr.taus, qr.rank, qr.length),
        LAST_TO_FIRST, rows.first, rows.count, rows.stride,
    )
    undo_swaps(rows, qr.entry_swaps, qr.rank)
    return status


cdef Status new_qr(QR* qr, Py_ssize_t count, Py_ssize_t length) noexcept nogil:
    """Make room for `count` columns. Release it with `free(qr.columns.first)`."""
    cdef double* memory = allocate(count * (stride_for(length) + 4))
    if memory == NULL:
        return NO_MEMORY
    qr.columns, qr.length = take(&memory, count, stride_for(length)), length
    qr.taus, qr.squares = memory, memory + count
    qr.column_swaps = <Py_ssize_t*>(memory + 2 * count)
    qr.entry_swaps = <Py_ssize_t*>(memory + 3 * count)
    return OK
