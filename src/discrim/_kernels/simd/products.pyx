"""The vector loops under matrix products, scatter and scoring."""
from cpython.pycapsule cimport PyCapsule_New

from discrim._kernels.simd.products_table cimport Products
from discrim._kernels.simd.vector cimport WIDTH

include "tile.pxi"
include "one_row.pxi"
include "pack.pxi"
include "widen.pxi"
include "lines.pxi"
include "strips.pxi"

cdef Products loops = Products(
    width=WIDTH,
    tile_rows=tile_rows(),
    multiply=multiply,
    pack_along=pack_along,
    pack_across=pack_across,
    widen=widen,
    widen_integers=widen_integers,
    widen_flags=widen_flags,
    one_row=one_row,
    dot=dot,
    combine=combine,
    add_squares=add_squares,
    rescale=rescale,
    argmax=argmax,
    pick_labels=pick_labels,
    softmax=softmax,
    unpack=unpack,
)
table = PyCapsule_New(&loops, NULL, NULL)
