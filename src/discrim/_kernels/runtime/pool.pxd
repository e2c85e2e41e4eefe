# Kernels run without the GIL, so they return a Status, and `check` turns it into an exception.
cdef enum Status:
    OK = 0
    NO_MEMORY
    INTERRUPTED

ctypedef Status (*Task)(void* job, Py_ssize_t index) noexcept nogil

cdef Status run_tasks(Task task, void* job, Py_ssize_t count) noexcept nogil
cdef Status poll() noexcept nogil
cdef int check(Status status) except -1
cdef double* allocate(Py_ssize_t doubles) noexcept nogil
cdef void release(void* memory) noexcept nogil


cdef inline Py_ssize_t ceil_div(Py_ssize_t value, Py_ssize_t unit) noexcept nogil:
    return (value + unit - 1) // unit


cdef inline Py_ssize_t round_up(Py_ssize_t value, Py_ssize_t unit) noexcept nogil:
    return ceil_div(value, unit) * unit


cdef inline Py_ssize_t stride_for(Py_ssize_t doubles) noexcept nogil:
    """An odd number of cache lines, which keeps neighbouring rows in different cache sets."""
    return round_up(doubles, 8) | 8
