from discrim._kernels.data.matrix import DataMatrix
from discrim._types import Codes, Floats, Indices

def distinct_rows(
    table: DataMatrix, codes: Codes, weights: Floats | None, limit: int
) -> tuple[Indices, Floats, Indices] | None: ...
def surely_differ(
    table: DataMatrix, codes: Codes, weights: Floats | None, enough: float
) -> bool: ...
