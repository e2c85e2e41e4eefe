from discrim._kernels.data.pack cimport Lanes
from discrim._kernels.runtime.pool cimport Status
from discrim._kernels.data.matrix cimport View
from discrim._kernels.simd.integers_table cimport IntegerTile

cdef enum Part:
    # Which entries of c are wanted. Others within 8 places of the diagonal may be written too.
    WHOLE
    LOWER
    UPPER

cdef struct Factor:
    const View* view
    Lanes lanes  # The side that survives into the product. The other side is summed over.

cdef struct Product:
    # c = (c if accumulate else 0) + alpha * a b. The lanes of a are the rows of c.
    Factor a
    Factor b
    double alpha
    bint accumulate
    double* c
    Py_ssize_t c_row
    Part part
    double* sums  # If a and b are one table's columns: gains its class sums. Or NULL.

cdef Status multiply(Product product) noexcept nogil
cdef Status multiply_on(const IntegerTile* tile, Product product) noexcept nogil
cdef Status gemm(
    Py_ssize_t m, Py_ssize_t n, Py_ssize_t k, double alpha,
    const double* a, Py_ssize_t a_row, Py_ssize_t a_column,
    const double* b, Py_ssize_t b_row, Py_ssize_t b_column,
    bint accumulate, double* c, Py_ssize_t c_row, Part part,
) noexcept nogil
cdef void mirror_lower(double* c, Py_ssize_t n, Py_ssize_t c_row) noexcept nogil
