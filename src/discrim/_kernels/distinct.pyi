from discrim._kernels.table import Table
from discrim._types import Codes, Floats, Indices

def distinct_rows(
    table: Table, codes: Codes, weights: Floats | None, limit: int
) -> tuple[Indices, Floats] | None: ...
