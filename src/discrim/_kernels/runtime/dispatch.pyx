"""Choose the instruction set, once, at import."""
from cpython.pycapsule cimport PyCapsule_GetPointer

import os
from importlib import import_module

from discrim.errors import InvalidParameterError

cdef extern from "cpu.h":
    int best_tier()

cdef tuple TIERS = ("baseline", "avx2", "avx512")


cdef str choose():
    ceiling = os.environ.get("DISCRIM_SIMD", "").strip().lower() or "avx512"
    if ceiling not in TIERS:
        raise InvalidParameterError("DISCRIM_SIMD", f"{ceiling!r} is not one of {TIERS}")
    return TIERS[min(TIERS.index(ceiling), best_tier())]


supported = TIERS[:best_tier() + 1]
active = choose()


cdef void* load_table(str source) except NULL:
    """Return the table of function pointers that simd/<source>.pyx exports."""
    module = import_module(f"discrim._kernels.simd.{source}_{active}")
    return PyCapsule_GetPointer(module.table, NULL)
