from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

from discrim._types import Codes, Floats, Indices

class Table:
    @staticmethod
    def of_array(array: NDArray[Any]) -> Table: ...
    @staticmethod
    def of_columns(columns: Sequence[NDArray[Any]]) -> Table: ...
    @staticmethod
    def of_sparse_rows(
        values: Floats, indices: Indices, row_starts: Indices, columns: int
    ) -> Table: ...
    @property
    def shape(self) -> tuple[int, int]: ...
    @property
    def is_sparse(self) -> bool: ...
    def between(self, start: int, stop: int) -> Table: ...
    def take(self, rows: Indices) -> Table: ...
    def adjusted(
        self,
        centres: Floats | None = None,
        codes: Codes | None = None,
        scales: Floats | None = None,
        weights: Floats | None = None,
    ) -> Table: ...
