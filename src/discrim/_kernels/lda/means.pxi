# Steps on the class means. As NumPy calls, they would be a fifth of a small fit.
cimport numpy as cnp
from libc.math cimport fabs, hypot

from discrim._kernels.runtime.arrays cimport data_of, doubles, extent, new_vector, zero_matrix


def centre_means(anchors, deviations, priors):
    """Return the class means less their prior-weighted mean; then, as a last row, that mean."""
    cdef Py_ssize_t classes = extent(anchors, 0), p = extent(anchors, 1), j, k
    cdef const double* anchor = doubles(anchors, classes * p)
    cdef const double* deviation = doubles(deviations, classes * p)
    cdef const double* prior = doubles(priors, classes)
    cdef cnp.ndarray points = zero_matrix(classes + 1, p)
    cdef double* offset = data_of(points)
    cdef double* centre = offset + classes * p
    # Summing about one anchor keeps a constant column exact.
    for k in range(classes):
        for j in range(p):
            centre[j] += prior[k] * ((anchor[k * p + j] - anchor[j]) + deviation[k * p + j])
    for j in range(p):
        centre[j] += anchor[j]
    for k in range(classes):
        for j in range(p):
            offset[k * p + j] = (anchor[k * p + j] - centre[j]) + deviation[k * p + j]
    return points


def magnitudes(means, spread):
    """Return the size of each column's values: its largest class mean, and its spread."""
    cdef Py_ssize_t classes = extent(means, 0), p = extent(means, 1), j, k
    cdef const double* mean = doubles(means, classes * p)
    cdef const double* width = doubles(spread, p)
    cdef cnp.ndarray sizes = new_vector(p, cnp.NPY_DOUBLE)
    cdef double* size = data_of(sizes)
    for k in range(classes):
        for j in range(p):
            size[j] = max(size[j], fabs(mean[k * p + j]))
    for j in range(p):
        size[j] = hypot(size[j], width[j])
    return sizes
