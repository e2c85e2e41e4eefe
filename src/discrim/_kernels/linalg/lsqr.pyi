from typing import Protocol

from discrim._types import Array, Floats

class _Operator(Protocol):
    @property
    def shape(self) -> tuple[int, int]: ...
    def forward(self, rows: Floats, /) -> Floats: ...
    def backward(self, rows: Floats, /) -> Floats: ...

def lsqr(
    operator: Floats | _Operator,
    rhs: Floats,
    *,
    damp: float,
    atol: float,
    btol: float,
    conlim: float,
    max_iterations: int,
) -> tuple[Floats, dict[str, Array]]: ...
