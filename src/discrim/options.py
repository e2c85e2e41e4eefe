"""The values that choose a solver and a shrinkage."""

from __future__ import annotations

from enum import StrEnum
from numbers import Real
from typing import Any, ClassVar, Literal, TypeAlias

from discrim.errors import InvalidParameterError

__all__ = ["DiscriminantSolver", "Shrinkage"]

Target: TypeAlias = Literal["identity", "diagonal"]


class DiscriminantSolver(StrEnum):
    """How the covariance is inverted. Every solver takes every shrinkage."""

    SVD = "svd"
    """Pseudo-inverse by one-sided Jacobi, or a Cholesky factor where nothing would be cut."""
    Eigen = "eigen"
    """Householder tridiagonalisation and implicit QL."""
    LSQR = "lsqr"
    """Paige–Saunders iteration, with all classes in step."""

    def __repr__(self) -> str:
        return f"DiscriminantSolver.{self.name}"


class Shrinkage:
    """A rule for α in the covariance (1 − α) S + α T. Values are immutable and compare equal.

    The target T is ``"identity"`` (the mean variance times I) or ``"diagonal"`` (diag(S), which
    does not depend on units).
    """

    Manual: ClassVar[type[Manual]]
    LedoitWolf: ClassVar[type[LedoitWolf]]
    OAS: ClassVar[type[OAS]]
    CV: ClassVar[type[CV]]
    Auto: ClassVar[Shrinkage]
    Adaptive: ClassVar[Shrinkage]

    target: Target

    def __init__(self, target: Target = "diagonal") -> None:
        if not isinstance(target, str) or target not in ("identity", "diagonal"):
            raise InvalidParameterError(
                "shrinkage", f"the target is 'identity' or 'diagonal', not {target!r}"
            )
        vars(self)["target"] = target

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("a shrinkage cannot be changed; make another")

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __hash__(self) -> int:
        return hash((type(self), *vars(self).values()))

    def __repr__(self) -> str:
        return f"Shrinkage.{type(self).__name__}(target={self.target!r})"


class Manual(Shrinkage):
    """The given ``alpha``, from 0 to 1."""

    alpha: float

    def __init__(self, alpha: float, target: Target = "identity") -> None:
        super().__init__(target)
        if isinstance(alpha, bool) or not isinstance(alpha, float | Real) or not 0 <= alpha <= 1:
            raise InvalidParameterError("shrinkage", f"alpha must lie in [0, 1], not {alpha!r}")
        vars(self)["alpha"] = float(alpha)

    def __repr__(self) -> str:
        return f"Shrinkage.Manual({self.alpha!r}, target={self.target!r})"


class LedoitWolf(Shrinkage):
    """Ledoit and Wolf's closed form, on the residuals about the class means."""


class OAS(Shrinkage):
    """Oracle approximating shrinkage. It needs only the scatter, so it suits streaming."""


class CV(Shrinkage):
    """The α on a grid with the fewest closed-form leave-one-out errors."""


class Adaptive(Shrinkage):
    """No shrinkage when there are rows enough; otherwise some, with a ``ThinDataWarning``."""

    def __repr__(self) -> str:
        return "Shrinkage.Adaptive"


Shrinkage.Manual = Manual
Shrinkage.LedoitWolf = LedoitWolf
Shrinkage.OAS = OAS
Shrinkage.CV = CV
Shrinkage.Auto = LedoitWolf()
Shrinkage.Adaptive = Adaptive()

NO_SHRINKAGE = Manual(0.0)

_SOLVERS = {solver.value: solver for solver in DiscriminantSolver}
_SHRINKAGES = {"auto": Shrinkage.Auto, "oas": OAS(), "cv": CV(), "adaptive": Shrinkage.Adaptive}


def as_solver(value: Any) -> DiscriminantSolver:
    """Read a solver or its name, in any case."""
    if isinstance(value, str) and value.lower() in _SOLVERS:
        return _SOLVERS[value.lower()]
    raise InvalidParameterError("solver", f"{value!r} is not one of {list(_SOLVERS)}")


def as_shrinkage(value: Any) -> Shrinkage | None:
    """Read a shrinkage, its name, or a number for ``Manual``."""
    if value is None or isinstance(value, Adaptive | Manual | LedoitWolf | OAS | CV):
        return value
    if isinstance(value, str) and value.lower() in _SHRINKAGES:
        return _SHRINKAGES[value.lower()]
    if isinstance(value, Real):
        return Manual(value)  # type: ignore[arg-type]
    for rule in (LedoitWolf(), OAS(), CV()):
        if value is type(rule):
            return rule
    raise InvalidParameterError(
        "shrinkage",
        f"{value!r} is not None, a number in [0, 1], a Shrinkage, or one of {list(_SHRINKAGES)}",
    )
