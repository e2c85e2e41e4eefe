# What simd/spectral.pyx exports for each instruction set.

cdef struct Reduction:
    # One step of tridiagonalisation, on the upper triangle of a. The rows and vectors are padded
    # with zeros to `size`, a multiple of 8.
    double* a
    Py_ssize_t stride
    Py_ssize_t size
    const double* v  # a -= v' w + w' v
    const double* w
    const double* u  # Then y += u a.

cdef struct Spectral:
    # Do the share of the step that falls to rows first to last - 1, both multiples of 4.
    void (*update_and_multiply)(
        const Reduction* step, Py_ssize_t first, Py_ssize_t last, double* y
    ) noexcept nogil
