from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

from discrim._types import Codes, Floats, Indices

class DataMatrix:
    @staticmethod
    def of_array(array: NDArray[Any]) -> DataMatrix: ...
    @staticmethod
    def of_columns(columns: Sequence[NDArray[Any]]) -> DataMatrix: ...
    @staticmethod
    def of_sparse_rows(
        values: Floats, indices: Indices, row_starts: Indices, columns: int
    ) -> DataMatrix: ...
    @property
    def shape(self) -> tuple[int, int]: ...
    @property
    def is_sparse(self) -> bool: ...
    def between(self, start: int, stop: int) -> DataMatrix: ...
    def take(self, rows: Indices) -> DataMatrix: ...
    def adjusted(
        self,
        centres: Floats | None = None,
        codes: Codes | None = None,
        scales: Floats | None = None,
        weights: Floats | None = None,
    ) -> DataMatrix: ...
