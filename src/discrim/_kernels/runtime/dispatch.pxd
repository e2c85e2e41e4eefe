cdef void* load_table(str source) except NULL
