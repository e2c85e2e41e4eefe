# Loops over one strip of scores. Each lane is an observation, so nothing crosses lanes.
from libc.math cimport INFINITY, log1p
from libc.stdint cimport int64_t

from discrim._kernels.simd.vector cimport (
    WIDTH, ZERO, bits, load, select, splat, store, total, transpose, vec
)

include "exp.pxi"


cdef void add_squares(
    const double* strip, Py_ssize_t depth, const double* shifts, double* totals
) noexcept nogil:
    """totals[lane] += the sum over k of (strip[k, lane] - shifts[k])². `shifts` may be NULL."""
    cdef vec even = ZERO, odd = ZERO, value
    cdef Py_ssize_t k
    for k in range(depth):
        value = load(strip + k * WIDTH)
        if shifts != NULL:
            value = value - shifts[k]
        even, odd = odd, even + value * value
    store(totals, load(totals) + (even + odd))


cdef inline vec rescale_strip(
    double* strip, Py_ssize_t depth, double factor, const double* offsets, vec probe
) noexcept nogil:
    """Return `probe`, with NaN in the lanes that were not finite."""
    cdef vec value
    cdef Py_ssize_t k
    for k in range(depth):
        value = load(strip + k * WIDTH)
        probe = <vec>(<bits>probe | <bits>(value - value))
        store(strip + k * WIDTH, factor * value + offsets[k])
    return probe


cdef bint rescale(
    double* strip, Py_ssize_t depth, double factor, const double* offsets
) noexcept nogil:
    """strip[k] = factor * strip[k] + offsets[k]. Return whether the strip was finite."""
    return total(rescale_strip(strip, depth, factor, offsets, ZERO)) == 0


cdef inline bits name_of(const int64_t* labels, Py_ssize_t k, bint labelled) noexcept nogil:
    return <bits>ZERO + labels[k] if labelled else <bits>splat(k)


cdef inline vec find_winners(
    const double* strip, Py_ssize_t depth, const int64_t* labels, bint labelled, double* winners
) noexcept nogil:
    """Store the label, or else the place, of each lane's first maximum. Return their leads."""
    cdef vec best = load(strip), second = splat(-INFINITY), value
    cdef vec winner = <vec>name_of(labels, 0, labelled)
    cdef bits better
    cdef Py_ssize_t k
    for k in range(1, depth):
        value = load(strip + k * WIDTH)
        better = <bits>(value > best)
        second = select(better, best, select(<bits>(value > second), value, second))
        best = select(better, value, best)
        winner = select(better, <vec>name_of(labels, k, labelled), winner)
    store(winners, winner)
    return best - second


cdef void argmax(
    const double* strip, Py_ssize_t depth, double* winners, double* margins
) noexcept nogil:
    """Find each lane's first maximum, and its lead over the runner-up."""
    store(margins, find_winners(strip, depth, NULL, False, winners))


cdef bint pick_labels(
    double* strips, Py_ssize_t count, Py_ssize_t stride, Py_ssize_t depth, double factor,
    const double* offsets, const int64_t* labels, int64_t* picked,
) noexcept nogil:
    """`rescale` some strips, and write the 8-byte label of each lane's first maximum."""
    cdef vec probe = ZERO
    cdef Py_ssize_t s
    for s in range(count):
        probe = rescale_strip(strips + s * stride, depth, factor, offsets, probe)
        find_winners(strips + s * stride, depth, labels, True, <double*>picked + s * WIDTH)
    return total(probe) == 0


cdef void softmax(double* strip, Py_ssize_t depth, bint logarithm) noexcept nogil:
    cdef vec best = load(strip), others = ZERO, ties = splat(-1.0), value, power
    cdef double[8] logs
    cdef bits leads
    cdef Py_ssize_t k
    for k in range(1, depth):
        value = load(strip + k * WIDTH)
        best = select(<bits>(value > best), value, best)
    if not logarithm:
        for k in range(depth):
            power = exp_nonpositive(load(strip + k * WIDTH) - best)
            others += power
            store(strip + k * WIDTH, power)
        value = splat(1.0) / others
        for k in range(depth):
            store(strip + k * WIDTH, load(strip + k * WIDTH) * value)
        return

    # Leave the winner's 1 out of the sum, so that its logarithm is accurate near zero.
    for k in range(depth):
        value = load(strip + k * WIDTH) - best
        leads = <bits>(value == ZERO)
        others += select(leads, ZERO, exp_nonpositive(value))
        ties += select(leads, splat(1.0), ZERO)
        store(strip + k * WIDTH, value)
    store(logs, others + ties)
    for k in range(WIDTH):
        logs[k] = log1p(logs[k])
    for k in range(depth):
        store(strip + k * WIDTH, load(strip + k * WIDTH) - load(logs))


cdef void unpack(
    const double* strip, Py_ssize_t depth, Py_ssize_t lanes, double* rows, const double* end
) noexcept nogil:
    """Write the lanes as consecutive rows. Memory after them, up to `end`, may be overwritten."""
    cdef vec[8] square
    cdef Py_ssize_t k, lane
    cdef int i
    if lanes < WIDTH or end - rows < (depth + 1) * WIDTH or depth == 0:
        for lane in range(lanes):
            for k in range(depth):
                rows[lane * depth + k] = strip[k * WIDTH + lane]
        return
    # The last square spills into the next row, so it goes first.
    k = (depth - 1) // WIDTH * WIDTH
    while k >= 0:
        for i in range(WIDTH):
            square[i] = load(strip + (k + i) * WIDTH) if k + i < depth else ZERO
        transpose(square)
        for i in range(WIDTH):
            store(rows + i * depth + k, square[i])
        k -= WIDTH
