# What simd/spectral.pyx exports for each instruction set.

cdef enum:
    MAX_WAVE = 4  # A wave may run this many places past either end of its rows.

cdef struct Reduction:
    # One step of tridiagonalisation, on the upper triangle of a. The rows and vectors are padded
    # with zeros to `size`, a multiple of 8.
    double* a
    Py_ssize_t stride
    Py_ssize_t size
    const double* v  # a -= v' w + w' v
    const double* w
    const double* u  # Then u a is the sum of `across` and every share's `y`.
    double* across   # The terms from each row's own entries.
    bint upwards     # The order of the rows.

cdef struct Shear:
    # A rotation without its scaling: rows (x, y) become (x - up * y, y + down * x).
    double up
    double down

cdef struct Wave:
    # Sweeps that each shear rows (i, i + 1), for i from end - 1 down to top.
    Shear* shears  # Sweep k has shears[i * MAX_WAVE + k]. They are zero where it does nothing.
    Py_ssize_t top
    Py_ssize_t end

cdef struct Spectral:
    Py_ssize_t wave_sweeps
    Py_ssize_t strip_columns

    # Do the share of the step that falls to rows first to last - 1, both multiples of 4.
    void (*update_and_multiply)(
        const Reduction* step, Py_ssize_t first, Py_ssize_t last, double* y
    ) noexcept nogil

    # On a strip, whose rows are `strip_columns` apart and have `columns` entries in use.
    void (*apply_wave)(const Wave* wave, double* strip, Py_ssize_t columns) noexcept nogil
    void (*scale_rows)(double* strip, Py_ssize_t rows, const double* scales) noexcept nogil
