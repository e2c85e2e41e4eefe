# The implicit QL iteration (Golub and Van Loan, Matrix Computations, section 8.3).
from libc.math cimport copysign, fabs, hypot


cdef bint diagonalise(
    double* d, double* e, Py_ssize_t n, double* z, Py_ssize_t sweeps
) noexcept nogil:
    cdef Py_ssize_t top, end, i, j
    cdef double g, r, s, c, p, f, b
    for top in range(n):
        while True:
            end = top
            while end < n - 1 and e[end] ** 2 > 2.0 ** -106 * fabs(d[end] * d[end + 1]) + 1e-290:
                end += 1
            if end == top:
                break
            if sweeps == 0:
                return False
            sweeps -= 1
            g = (d[top + 1] - d[top]) / (2 * e[top])
            g = d[end] - d[top] + e[top] / (g + copysign(hypot(g, 1), g))
            s, c, p = 1, 1, 0
            for i in reversed(range(top, end)):
                f, b = s * e[i], c * e[i]
                r = e[i + 1] = hypot(f, g)
                s, c = (f / r, g / r) if r else (0.0, 1.0)
                g = d[i + 1] - p
                r = (d[i] - g) * s + 2 * c * b
                p = s * r
                d[i + 1] = g + p
                g = c * r - b
                for j in range(i * n, (i + 1) * n if z != NULL else 0):
                    z[j], z[j + n] = c * z[j] - s * z[j + n], s * z[j] + c * z[j + n]
            d[top] -= p
            e[top], e[end] = g, 0
    return True
