# The implicit QL iteration (Golub and Van Loan, Matrix Computations, section 8.3).
from libc.math cimport copysign, fabs, sqrt

from discrim._kernels.runtime.pool cimport OK, Status, poll

cdef enum:
    HEADROOM = 400
    SHIFT_ROWS = 8  # The rows that a refined shift looks at.
    NEWTON_STEPS = 2
    SWEEPS_PER_POLL = 64

# The largest entry is scaled to about 2^HEADROOM, and an e under FLOOR counts as zero. A sine
# is at least e over the shifted matrix's norm, so a bulge is at least FLOOR² over that norm. Its
# square is then a normal number: no step needs `hypot`, and no sweep dies on its way up.
cdef double FLOOR = 2.0 ** -40
cdef double ROUNDOFF = 2.0 ** -53

cdef struct Rotation:
    double c
    double s

cdef struct Iteration:
    double* d
    double* e         # e[i] joins rows i and i + 1.
    Py_ssize_t n
    Py_ssize_t top    # The rows above have converged.
    Py_ssize_t end    # The last row of the block that starts at `top`.
    Py_ssize_t tries  # Sweeps since `top` moved.
    Py_ssize_t sweeps_left


cdef inline Py_ssize_t block_end(const Iteration* ql, Py_ssize_t row) noexcept nogil:
    """Find the next negligible e. Judging it by its neighbours spares small eigenvalues."""
    cdef const double* d = ql.d
    cdef const double* e = ql.e
    while row < ql.n - 1 and (
        e[row] * e[row] > ROUNDOFF * ROUNDOFF * fabs(d[row] * d[row + 1]) + FLOOR * FLOOR
    ):
        row += 1
    return row


cdef void reverse(double* x, Py_ssize_t first, Py_ssize_t last) noexcept nogil:
    while first < last:
        x[first], x[last] = x[last], x[first]
        first, last = first + 1, last - 1


cdef void orient_blocks(Iteration* ql, Py_ssize_t* origins) noexcept nogil:
    """Turn each block small end up, as QL needs if it is graded. Row i was row origins[i]."""
    cdef Py_ssize_t top = 0, end, i
    cdef bint turn
    while top < ql.n:
        end = block_end(ql, top)
        ql.e[end] = 0
        turn = fabs(ql.d[top]) > fabs(ql.d[end])
        if turn:
            reverse(ql.d, top, end)
            reverse(ql.e, top, end - 1)
        for i in range(top, end + 1):
            origins[i] = top + end - i if turn else i
        top = end + 1


cdef bint find_block(Iteration* ql) noexcept nogil:
    """Move past the rows that have converged, and return whether another sweep is due."""
    while ql.top < ql.n:
        ql.end = block_end(ql, ql.top)
        ql.e[ql.end] = 0
        if ql.end > ql.top:
            return ql.sweeps_left > 0
        ql.top += 1
        ql.tries = 0
    return False


cdef inline double wilkinson_shift(const double* d, const double* e) noexcept nogil:
    """The eigenvalue of the leading 2 by 2 block that is nearer to d[0]."""
    cdef double half = 0.5 * (d[1] - d[0]), square = e[0] * e[0]
    return d[0] - square / (half + copysign(sqrt(half * half + square), half))


cdef double refine_shift(const double* d, const double* e, double shift) noexcept nogil:
    """Move the shift towards an eigenvalue of the leading rows, which saves one sweep in six.

    This is Newton's method on the top pivot of the shifted rows, eliminated from below.
    """
    cdef double refined = shift, pivot, slope, ratio
    cdef int _step, i
    for _step in range(NEWTON_STEPS):
        pivot, slope = d[SHIFT_ROWS] - refined, 1
        for i in reversed(range(SHIFT_ROWS)):
            ratio = e[i] / pivot
            pivot = (d[i] - refined) - ratio * e[i]
            slope = 1 + ratio * ratio * slope
        refined += pivot / slope
    return refined if fabs(refined - shift) <= fabs(e[0]) else shift  # NaN fails this too.


cdef inline double choose_shift(const Iteration* ql) noexcept nogil:
    """Only a row's first shift is refined, so Wilkinson's proof of convergence holds."""
    cdef const double* d = ql.d + ql.top
    cdef const double* e = ql.e + ql.top
    if ql.tries == 0 and ql.end - ql.top >= 2 * SHIFT_ROWS:
        return refine_shift(d, e, wilkinson_shift(d, e))
    return wilkinson_shift(d, e)


cdef void sweep(Iteration* ql, Rotation* rotations) noexcept nogil:
    """Chase the bulge f up the block. Rotation i turns rows i and i + 1, and takes (g, f) to r.

    Each rotation waits for the one before, so the textbook's formulas are divided through by r²
    in place of r. The division then runs beside the square root, not after it.
    """
    cdef double* d = ql.d
    cdef double* e = ql.e
    cdef Py_ssize_t top = ql.top, end = ql.end, i
    cdef double f = e[end - 1], f_squared = f * f, b = f, g = d[end] - choose_shift(ql), p = 0
    cdef double square, inverse, r, c_over_r, s_over_r, lower, t, above
    for i in reversed(range(top, end)):
        # Choose the rotation.
        square = f_squared + g * g
        inverse = 1 / square
        r = e[i + 1] = sqrt(square)
        c_over_r, s_over_r = g * inverse, f * inverse
        rotations[i] = Rotation(c_over_r * r, s_over_r * r)

        # Turn the 2 by 2 block, whose off-diagonal is b. That moves p from d[i] to d[i + 1].
        lower = d[i + 1] - p
        t = (d[i] - lower) * f + 2 * g * b
        p = s_over_r * t
        d[i + 1] = lower + p
        g = c_over_r * t - b

        # Turn the entry above it, which makes the next bulge.
        above = e[i - 1] if i > top else 0
        f_squared = (s_over_r * above) * (f * above)
        f, b = s_over_r * above * r, c_over_r * above * r
    d[top] -= p
    e[top], e[end] = g, 0
    ql.tries += 1
    ql.sweeps_left -= 1


cdef Status iterate(Iteration* ql, Rotation* rotations) noexcept nogil:
    """Find the eigenvalues alone."""
    cdef Status status = OK
    while status == OK and find_block(ql):
        sweep(ql, rotations)
        if ql.sweeps_left % SWEEPS_PER_POLL == 0:
            status = poll()
    return status
