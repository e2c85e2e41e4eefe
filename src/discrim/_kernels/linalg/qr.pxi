# Householder QR with complete pivoting, of the matrix whose columns are the given rows.
#
# Pivoting on the columns' norms grades R (Businger and Golub, 1965). Pivoting on the largest
# entry of that column keeps the errors small beside each row too (Powell and Reid, 1969). Norms
# are summed afresh during each reflection, so no downdate can cancel.

cdef enum:
    REFLECT_WORK = 12000  # Entries that pay for a task.
    MAX_REFLECT_TASKS = 8

cdef struct QR:
    # Finished entries move to `r` and leave zeros, so every loop can run over whole vectors.
    Rows columns              # Becomes the reflectors, with their zeros and leading ones.
    Py_ssize_t length         # At least the number of columns.
    Rows r                    # The caller's, and zero at first.
    double* taus
    double* squares           # Of what is left of each column.
    Py_ssize_t* column_swaps  # Step j exchanged j with swaps[j].
    Py_ssize_t* entry_swaps
    Py_ssize_t rank           # The steps taken. What they left is negligible.
    Py_ssize_t share          # Columns for each task of a step.


cdef Status new_qr(QR* qr, Py_ssize_t count, Py_ssize_t length) noexcept nogil:
    """Make room for `count` columns. Release it with `release(qr.columns.first)`."""
    cdef Py_ssize_t stride = stride_for(length), j
    cdef double* memory = allocate(count * (stride + 4))
    if memory == NULL:
        return NO_MEMORY
    qr.columns, qr.length = take(&memory, count, stride), length
    qr.taus, qr.squares = memory, memory + count
    qr.column_swaps = <Py_ssize_t*>(memory + 2 * count)
    qr.entry_swaps = <Py_ssize_t*>(memory + 3 * count)
    for j in range(count):
        memset(row(qr.columns, j) + length, 0, (stride - length) * sizeof(double))
    return OK


cdef inline void swap(double* x, double* y, Py_ssize_t n, Py_ssize_t step) noexcept nogil:
    cdef Py_ssize_t j
    if x != y:
        for j in range(n):
            x[j * step], y[j * step] = y[j * step], x[j * step]


cdef Status reflect_some(void* job, Py_ssize_t index) noexcept nogil:
    cdef QR* qr = <QR*>job
    cdef Py_ssize_t j = qr.rank, start = j - j % loops.width, i = j + 1 + index * qr.share, b
    cdef Py_ssize_t length = round_up(qr.length, loops.width) - start
    cdef Py_ssize_t stop = min(i + qr.share, qr.columns.count)
    cdef Rows rest = Rows(qr.columns.first + start, stop, qr.columns.stride)
    cdef Rows v = some(rest, j, 1), band
    cdef double[SIDE] dots
    cdef double along
    cdef double* x
    while i < stop:
        band = some(rest, i, SIDE)
        loops.inner(&band, &v, length, dots, 0)
        for b in range(band.count):
            x, along = row(band, b), qr.taus[j] * dots[b]
            row(qr.r, j)[i + b] = x[j - start] - along
            x[j - start] = along  # The reflection then leaves an exact zero here.
        for b in range(band.count):
            qr.squares[i + b] = loops.mix(-qr.taus[j] * dots[b], v.first, 1, row(band, b), length)
        i += band.count
    return OK


cdef Status factor(QR* qr) noexcept nogil:
    cdef Rows columns = qr.columns
    cdef Py_ssize_t j, pivot, others, tasks
    cdef Status status
    cdef double* v
    for j in range(columns.count):
        qr.squares[j] = products.dot(row(columns, j), row(columns, j), qr.length)
    qr.rank = 0
    for j in range(columns.count):
        # Bring the longest column, and its largest entry, to the diagonal.
        pivot = qr.column_swaps[j] = j + loops.peak(qr.squares + j, columns.count - j)
        if qr.squares[pivot] <= NEGLIGIBLE:
            break
        v = row(columns, j)
        swap(v + j, row(columns, pivot) + j, qr.length - j, 1)
        swap(qr.r.first + j, qr.r.first + pivot, j, qr.r.stride)
        pivot = qr.entry_swaps[j] = j + loops.peak(v + j, qr.length - j)
        swap(columns.first + j, columns.first + pivot, columns.count, columns.stride)

        # Reflect it onto the diagonal, and the other columns with it.
        qr.taus[j] = make_reflector(v + j, qr.length - j)
        row(qr.r, j)[j], v[j] = v[j], 1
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


cdef Status combine_reflectors(const QR* qr, Rows c, Py_ssize_t given, Rows target) noexcept nogil:
    """target = [c 0] Q' = [c 0] + F V, where the rows of V are the reflectors.

    F follows from c and V V', so rows much longer than `given` are written once and never read.
    """
    cdef Py_ssize_t rank = qr.rank, stride = qr.columns.stride, i, j
    cdef const double* v = qr.columns.first
    cdef double* x
    cdef double* gram = allocate(rank * (rank + c.count))
    if gram == NULL:
        return NO_MEMORY
    cdef Rows f = Rows(gram + rank * rank, c.count, rank)
    cdef Status status = gemm(
        rank, rank, qr.length, 1, v, stride, 1, v, 1, stride, False, gram, rank, UPPER
    )
    if status == OK:
        status = gemm(
            c.count, rank, given, 1, c.first, c.stride, 1, v, 1, stride, False, f.first, rank, WHOLE
        )
    if status == OK:
        for j in reversed(range(rank)):
            for i in range(c.count):
                x = row(f, i) + j
                x[0] += products.dot(x + 1, gram + j * rank + j + 1, rank - j - 1)
                x[0] *= -qr.taus[j]
        status = gemm(
            c.count, qr.length, rank, 1, f.first, rank, 1, v, stride, 1,
            False, target.first, target.stride, WHOLE,
        )
    for i in range(c.count):
        loops.mix(1, row(c, i), 1, row(target, i), given)
    release(gram)
    return status


cdef Status multiply_by_q(const QR* qr, Rows c, Py_ssize_t given, Rows target) noexcept nogil:
    """Extend rows of `given` entries with zeros, and take them to the matrix's coordinates."""
    cdef Status status
    cdef Py_ssize_t i
    if qr.length >= 4 * given:
        status = combine_reflectors(qr, c, given, target)
    else:
        for i in range(c.count):
            memcpy(row(target, i), row(c, i), given * sizeof(double))
            memset(row(target, i) + given, 0, (qr.length - given) * sizeof(double))
        status = apply_reflectors(
            Reflectors(qr.columns.first, qr.columns.stride, qr.taus, qr.rank, qr.length),
            LAST_TO_FIRST, target.first, target.count, target.stride,
        )
    undo_swaps(target, qr.entry_swaps, qr.rank)
    return status
