# What simd/rows.pyx exports for each instruction set: the loops of LSQR and the SVD. They work
# on the rows of a matrix where they lie, for products too thin to repay packing.

cdef enum:
    SIDE = 4    # Of a register tile. Loops are fastest on a multiple of this many rows.
    NARROW = 8  # The most vectors in a row for `both_ways`.

cdef struct Rows:
    double* first
    Py_ssize_t count
    Py_ssize_t stride

cdef struct Turns:
    # Fast rotations (Anda and Park, SIAM J. Matrix Anal. Appl. 15(1), 1994): in round r, row i
    # gains factors[r][i] times its partner. The cosines wait until the end, as 1 - their product,
    # because those that round to 1 would make the rows grow steadily.
    double[16][16] factors
    double[16] shrinks

cdef struct Visit:
    # Two blocks of `width` rows, for a Jacobi rotation between each row of one and of the other.
    double* blocks[2]
    double* grams[2]     # Each block's inner products with itself, which are kept up to date.
    Py_ssize_t stride
    Py_ssize_t measured  # The leading entries of a row that count in inner products.
    Py_ssize_t length    # The entries that are rotated. Both are whole numbers of vectors.
    bint within          # Rotate the pairs inside each block too.
    double tolerance     # Of the cosine between two rows.
    double slight        # A squared angle or cosine above this sets `unsettled`.
    bint unsettled
    double negligible    # Rows with a smaller sum of squares are left alone.
    Turns turns          # Scratch. As a local, the compiler would expand it to whole vectors.

cdef struct RowLoops:
    Py_ssize_t width

    # These three take a length that is a whole number of vectors.
    # products[k, i] = y[k] . x[i]
    void (*inner)(
        const Rows* x, const Rows* y, Py_ssize_t length, double* products, Py_ssize_t stride
    ) noexcept nogil
    # y[k] += the sum of factors[k, i] * x[i]. Fetches the rows that follow x meanwhile.
    void (*gather)(
        const Rows* x, const Rows* y, Py_ssize_t length, const double* factors, Py_ssize_t stride
    ) noexcept nogil
    # u = x v - alpha u, then z += u x, for rows so short that v and z stay in registers.
    # Their number is a multiple of SIDE.
    void (*both_ways)(
        const Rows* x, Py_ssize_t length, const double* v, double alpha, double* u, double* z
    ) noexcept nogil

    # y = a x + b y. Returns y . y.
    double (*mix)(double a, const double* x, double b, double* y, Py_ssize_t n) noexcept nogil
    # The first place of the largest magnitude.
    Py_ssize_t (*peak)(const double* x, Py_ssize_t n) noexcept nogil

    void (*orthogonalise)(Visit* visit) noexcept nogil


cdef inline double* row(Rows rows, Py_ssize_t i) noexcept nogil:
    return rows.first + i * rows.stride


cdef inline Rows some(Rows rows, Py_ssize_t start, Py_ssize_t count) noexcept nogil:
    """At most `count` rows, from `start` on."""
    return Rows(row(rows, start), min(count, rows.count - start), rows.stride)


cdef inline Rows take(double** memory, Py_ssize_t count, Py_ssize_t stride) noexcept nogil:
    """Cut rows from the front of a workspace."""
    memory[0] += count * stride
    return Rows(memory[0] - count * stride, count, stride)
