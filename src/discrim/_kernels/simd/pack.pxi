# Packing: centre, scale and weight lines of the input on their way into strips.
from discrim._kernels.simd.products_table cimport Lines
from discrim._kernels.simd.vector cimport (
    WIDTH, ZERO, bits, first_lanes, load, prefetch, store, transpose, vec
)

# What a packing loop does besides copying. The common sets get loops of their own.
cdef enum:
    SHIFT = 1
    CENTRE = 2
    SCALE = 4
    WEIGHT = 8
    SUM = 16


cdef inline int steps_of(const Lines* lines) noexcept nogil:
    return (
        SHIFT * (lines.shifts != NULL) | CENTRE * (lines.centres != NULL)
        | SCALE * (lines.scales != NULL) | WEIGHT * (lines.weights != NULL)
        | SUM * (lines.sums != NULL)
    )


cdef inline Py_ssize_t class_offset(const Lines* lines, Py_ssize_t i) noexcept nogil:
    return lines.codes[i] * lines.centre_stride if lines.codes != NULL else 0


cdef inline vec adjust(
    const Lines* lines, vec value, Py_ssize_t i, Py_ssize_t offset, Py_ssize_t j, int steps
) noexcept nogil:
    """Transform the vector at position j of line i, whose class is at `offset`."""
    if steps & SHIFT:
        value = value - lines.shifts[i]
    if steps & CENTRE:
        value = value - load(lines.centres + offset + j)
    if steps & SCALE:
        value = value * load(lines.scales + j)
    if steps & WEIGHT:
        value = value * lines.weights[i]
    return value


cdef inline void emit(
    const Lines* lines, vec value, double* target, Py_ssize_t i, Py_ssize_t place, int steps
) noexcept nogil:
    store(target, value)
    if steps & SUM:
        if steps & WEIGHT:
            value = value * lines.weights[i]
        store(lines.sums + place, load(lines.sums + place) + value)


cdef inline void along(Lines lines, double* packed, Py_ssize_t stride, int steps) noexcept nogil:
    cdef Py_ssize_t whole = lines.length // WIDTH, edge = whole * WIDTH, i, v, offset
    cdef bits inside = first_lanes(lines.length - edge)
    cdef const double* source
    cdef double* target
    cdef vec value
    for i in range(lines.count):
        source, target, offset = lines.starts[i], packed + i * WIDTH, class_offset(&lines, i)
        for v in range(whole):
            prefetch(source + lines.ahead, 0, 3)
            value = adjust(&lines, load(source), i, offset, v * WIDTH, steps)
            emit(&lines, value, target, i, offset + v * WIDTH, steps)
            source += lines.step
            target += stride
        if edge < lines.length:
            prefetch(source + lines.ahead, 0, 3)
            value = adjust(&lines, load(source), i, offset, edge, steps)
            emit(&lines, <vec>(<bits>value & inside), target, i, offset + edge, steps)


cdef void pack_along(const Lines* lines, double* packed, Py_ssize_t stride) noexcept nogil:
    cdef int steps = steps_of(lines)
    if steps == 0:
        along(lines[0], packed, stride, 0)
    elif steps == SHIFT:
        along(lines[0], packed, stride, SHIFT)
    elif steps == CENTRE | SUM:
        along(lines[0], packed, stride, CENTRE | SUM)
    else:
        along(lines[0], packed, stride, steps)


cdef inline void across_strip(
    const Lines* lines, Py_ssize_t first, Py_ssize_t lanes, double* strip, int steps
) noexcept nogil:
    cdef vec[8] square
    cdef const double* starts[8]
    cdef Py_ssize_t[8] offsets
    cdef Py_ssize_t j = 0, position = 0
    cdef int i
    for i in range(WIDTH):
        starts[i] = lines.starts[first + i] if i < lanes else NULL
        offsets[i] = class_offset(lines, first + i) if i < lanes else 0
    # Where the lines follow each other, fetch in address order: the hardware then joins in.
    cdef const double* ahead = starts[0] + lines.ahead
    cdef Py_ssize_t apart = starts[lanes > 1] - starts[0], pace = lines.step
    if apart == lines.length:
        apart, pace = WIDTH, WIDTH * WIDTH
    while j < lines.length:
        for i in range(WIDTH):
            square[i] = ZERO
            if i < lanes:
                # Lines in separate arrays make this a wild guess, which only an integer may be.
                prefetch(<const void*>(<size_t>ahead + i * apart * sizeof(double)), 0, 2)
                square[i] = adjust(
                    lines, load(starts[i] + position), first + i, offsets[i], j, steps
                )
        transpose(square)
        if j + WIDTH <= lines.length:
            for i in range(WIDTH):
                store(strip + (j + i) * WIDTH, square[i])
        else:
            for i in range(WIDTH - 1):
                if j + i < lines.length:
                    store(strip + (j + i) * WIDTH, square[i])
        j += WIDTH
        position += lines.step
        ahead += pace


cdef inline void across(Lines lines, double* packed, Py_ssize_t stride, int steps) noexcept nogil:
    cdef Py_ssize_t first = 0
    while first + WIDTH <= lines.count:
        across_strip(&lines, first, WIDTH, packed, steps)
        first += WIDTH
        packed += stride
    if first < lines.count:
        across_strip(&lines, first, lines.count - first, packed, steps)


cdef inline void across_short(Lines lines, double* packed, Py_ssize_t stride) noexcept nogil:
    """Whole strips of lines that share a centre and fill at most half a vector.

    The compiler drops the half of the transposition whose results are never stored.
    """
    cdef vec[8] square
    cdef Py_ssize_t _s
    cdef int i
    for _s in range(lines.count // WIDTH):
        for i in range(WIDTH):
            square[i] = load(lines.starts[i])
            if i % 2 == 0:
                prefetch(lines.starts[i] + lines.ahead, 0, 2)
        transpose(square)
        for i in range(WIDTH // 2):
            if i < lines.length:
                store(packed + i * WIDTH, square[i] - lines.centres[i])
        lines.starts += WIDTH
        packed += stride


cdef void pack_across(const Lines* lines, double* packed, Py_ssize_t stride) noexcept nogil:
    cdef int steps = steps_of(lines)
    cdef Lines one_class = lines[0]
    if steps == 0:
        across(lines[0], packed, stride, 0)
    elif (
        steps == CENTRE and lines.codes == NULL and lines.length <= WIDTH // 2
        and lines.count % WIDTH == 0
    ):
        across_short(lines[0], packed, stride)
    elif steps == CENTRE and lines.codes == NULL:
        one_class.codes = NULL  # Tells the compiler that all lines share one centre.
        across(one_class, packed, stride, CENTRE)
    elif steps == CENTRE | SCALE:
        across(lines[0], packed, stride, CENTRE | SCALE)
    else:
        across(lines[0], packed, stride, steps)
