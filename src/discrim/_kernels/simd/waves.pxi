# Several sweeps of rotations in one pass over a strip, each sweep a row behind the one before.
from discrim._kernels.simd.spectral_table cimport MAX_WAVE, Shear, Wave
from discrim._kernels.simd.vector cimport WIDTH, load, store, vec


cdef inline int wave_side() noexcept nogil:
    # Both the sweeps of a wave and the vectors of a strip's row: the window must fit in registers.
    return 4 if WIDTH == 8 else 3


cdef inline void slide_window(const Wave* wave, double* strip, int vectors) noexcept nogil:
    """A row enters the window, meets every sweep, and is stored once."""
    cdef int sweeps = wave_side(), stride = wave_side() * WIDTH, k, v
    cdef vec[MAX_WAVE][MAX_WAVE] window
    cdef vec[MAX_WAVE] moving
    cdef vec x, y
    cdef Shear shear
    cdef const Shear* shears = wave.shears + wave.end * MAX_WAVE
    cdef double* row = strip + wave.end * stride
    cdef double* last = strip + (wave.top - sweeps + 1) * stride

    for k in range(sweeps):
        for v in range(vectors):
            window[k][v] = load(row + k * stride + v * WIDTH)
    while row > last:
        row -= stride
        shears -= MAX_WAVE
        for v in range(vectors):
            moving[v] = load(row + v * WIDTH)
        for k in range(sweeps):
            shear = shears[k * MAX_WAVE + k]
            for v in range(vectors):
                x, y = moving[v], window[k][v]
                window[k][v], moving[v] = x - shear.up * y, y + shear.down * x
        for v in range(vectors):
            store(row + sweeps * stride + v * WIDTH, moving[v])
    for k in range(sweeps):
        for v in range(vectors):
            store(row + k * stride + v * WIDTH, window[k][v])


cdef void apply_wave(const Wave* wave, double* strip, Py_ssize_t columns) noexcept nogil:
    if columns <= WIDTH:
        slide_window(wave, strip, 1)
    elif columns <= 2 * WIDTH:
        slide_window(wave, strip, 2)
    elif columns <= 3 * WIDTH or wave_side() == 3:
        slide_window(wave, strip, 3)
    else:
        slide_window(wave, strip, 4)


cdef void scale_rows(double* strip, Py_ssize_t rows, const double* scales) noexcept nogil:
    cdef Py_ssize_t i
    cdef double scale
    cdef int _v
    for i in range(rows):
        scale = scales[i]
        for _v in range(wave_side()):
            store(strip, scale * load(strip))
            strip += WIDTH
