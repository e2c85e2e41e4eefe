# Householder reflectors H = I - tau v' v, where v is a row whose first entry is an implied 1.
from discrim._kernels.runtime.pool cimport Status

cdef struct Reflectors:
    # H(i) acts on places i to length - 1. The rest of its v is in row i, right of the diagonal:
    # rows[i * stride + j] for i < j < length. Nothing else in `rows` is read.
    const double* rows
    Py_ssize_t stride
    const double* taus
    Py_ssize_t count  # At most `length`.
    Py_ssize_t length

cdef enum Order:
    # With Q = H(0) H(1) ... H(count - 1):
    FIRST_TO_LAST  # c Q
    LAST_TO_FIRST  # c Q'

# Overwrite x with (beta, the rest of v), where x H = (beta, 0, ..., 0), and return tau.
cdef double make_reflector(double* x, Py_ssize_t n) noexcept nogil

# Reflect each row of c, which is `rows` by `length` and does not overlap the vectors.
cdef Status apply_reflectors(
    Reflectors reflectors, Order order, double* c, Py_ssize_t rows, Py_ssize_t c_row
) noexcept nogil

# Write the first `rows` rows of Q' to c. Cheaper than reflecting the identity.
cdef Status accumulate_reflectors(
    Reflectors reflectors, double* c, Py_ssize_t rows, Py_ssize_t c_row
) noexcept nogil
