# NumPy arrays as the kernels take and make them. A module that uses these calls
# `cnp.import_array()`. Typed memoryviews would cost a microsecond a call and 100 kB a module.
cimport numpy as cnp


cdef inline void* elements(object array, int kind, Py_ssize_t size) except? NULL:
    """The data of a C-ordered array of the given type and size, or NULL for None."""
    if array is None:
        return NULL
    if not (
        cnp.PyArray_Check(array)
        and cnp.PyArray_EquivTypenums(cnp.PyArray_TYPE(<cnp.ndarray>array), kind)
        and cnp.PyArray_ISCARRAY_RO(<cnp.ndarray>array)
        and cnp.PyArray_SIZE(<cnp.ndarray>array) == size
    ):
        raise TypeError(f"a kernel needs {size} C-ordered elements of type number {kind}")
    return cnp.PyArray_DATA(<cnp.ndarray>array)


cdef inline double* doubles(object array, Py_ssize_t size) except? NULL:
    return <double*>elements(array, cnp.NPY_DOUBLE, size)


cdef inline double* data_of(cnp.ndarray array) noexcept:
    """The data of an array that the kernel made itself."""
    return <double*>cnp.PyArray_DATA(array)


cdef inline Py_ssize_t extent(cnp.ndarray array, int axis) except -1:
    if axis >= cnp.PyArray_NDIM(array):
        raise TypeError(f"a kernel needs an array of at least {axis + 1} dimensions")
    return cnp.PyArray_DIM(array, axis)


cdef inline cnp.ndarray new_vector(Py_ssize_t size, int kind):
    """A vector of zeros."""
    cdef cnp.npy_intp length = size
    return cnp.PyArray_ZEROS(1, &length, kind, 0)


cdef inline cnp.ndarray new_matrix(Py_ssize_t rows, Py_ssize_t columns):
    """A C-ordered float64 matrix whose entries are not set."""
    cdef cnp.npy_intp[2] shape = [rows, columns]
    return cnp.PyArray_EMPTY(2, shape, cnp.NPY_DOUBLE, 0)


cdef inline cnp.ndarray zero_matrix(Py_ssize_t rows, Py_ssize_t columns):
    cdef cnp.npy_intp[2] shape = [rows, columns]
    return cnp.PyArray_ZEROS(2, shape, cnp.NPY_DOUBLE, 0)


cdef inline const cnp.int32_t* checked_codes(
    object codes, Py_ssize_t size, Py_ssize_t classes
) except? NULL:
    """Class numbers that are safe to index by."""
    cdef const cnp.int32_t* code = <cnp.int32_t*>elements(codes, cnp.NPY_INT32, size)
    cdef Py_ssize_t i
    for i in range(size):
        if not 0 <= code[i] < classes:
            raise IndexError("a class number is out of range")
    return code
