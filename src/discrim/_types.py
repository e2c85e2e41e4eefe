"""Names for the array types that pass between the layers."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.float64]
Codes: TypeAlias = NDArray[np.int32]
Indices: TypeAlias = NDArray[np.intp]
Mask: TypeAlias = NDArray[np.bool_]

EPS = 2.0**-52


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    """A view through which the array cannot be changed."""
    view = array.view()
    view.flags.writeable = False
    return view
