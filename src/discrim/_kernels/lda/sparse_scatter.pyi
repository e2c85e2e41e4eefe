from collections.abc import Callable

from discrim._kernels.data.matrix import DataMatrix
from discrim._types import Floats

def add_rows(
    residuals: DataMatrix,
    scatter: Floats,
    sums: Floats,
    report: Callable[[str, int, int], object] | None,
) -> DataMatrix | None: ...
