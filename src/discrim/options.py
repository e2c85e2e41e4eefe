"""The values that choose a solver and a shrinkage."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass, fields, replace
from enum import StrEnum
from numbers import Real
from typing import Any, ClassVar, Literal, Self, TypeAlias, get_args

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

    The rules are `Shrinkage.Manual`, `LedoitWolf`, `OAS` and `CV`, and the ready-made values
    `Shrinkage.Auto` and `Shrinkage.Adaptive`.

    Attributes
    ----------
    target : str
        T is ``"identity"``, the mean variance times I; or ``"diagonal"``, diag(S), which does not
        depend on units.
    """

    Manual: ClassVar[type[Manual]]
    LedoitWolf: ClassVar[type[LedoitWolf]]
    OAS: ClassVar[type[OAS]]
    CV: ClassVar[type[CV]]
    Auto: ClassVar[Shrinkage]
    Adaptive: ClassVar[Shrinkage]

    target: Target


@dataclass(frozen=True, repr=False)
class _Targeted(Shrinkage):
    target: Target = "diagonal"

    def __post_init__(self) -> None:
        _require_one_of("target", self.target, get_args(Target))

    def __repr__(self) -> str:
        return f"Shrinkage.{type(self).__name__}(target={self.target!r})"


@dataclass(frozen=True, repr=False)
class Manual(Shrinkage):
    """A given amount of shrinkage.

    Parameters
    ----------
    alpha : float from 0 to 1
    target : "identity" or "diagonal"
    pooled : "target", optional
        For QDA: shrink each class toward the pooled covariance's target, and not its own.
    """

    alpha: float
    target: Target = "identity"
    _: KW_ONLY
    pooled: Literal["target"] | None = None

    def __post_init__(self) -> None:
        alpha = self.alpha
        if isinstance(alpha, bool) or not isinstance(alpha, float | Real) or not 0 <= alpha <= 1:
            raise InvalidParameterError("shrinkage", f"alpha must lie in [0, 1], not {alpha!r}")
        object.__setattr__(self, "alpha", float(alpha))
        _require_one_of("target", self.target, get_args(Target))
        _require_one_of("pooled", self.pooled, (None, "target"))

    def _with(self, **changes: Any) -> Self:
        same = all(getattr(self, name) == value for name, value in changes.items())
        return self if same else replace(self, **changes)

    def __repr__(self) -> str:
        given = [
            field.name for field in fields(self)[2:] if getattr(self, field.name) != field.default
        ]
        rest = "".join(f", {name}={getattr(self, name)!r}" for name in given)
        return f"Shrinkage.Manual({self.alpha!r}, target={self.target!r}{rest})"


class LedoitWolf(_Targeted):
    """Ledoit and Wolf's closed form, on the residuals about the class means.

    Parameters
    ----------
    target : "diagonal" or "identity"
    """


class OAS(_Targeted):
    """Oracle approximating shrinkage. It needs only the scatter, so it suits streaming.

    Parameters
    ----------
    target : "diagonal" or "identity"
    """


class CV(_Targeted):
    """The α on a grid with the fewest closed-form leave-one-out errors.

    Parameters
    ----------
    target : "diagonal" or "identity"
    """


class Adaptive(_Targeted):
    """No shrinkage when there are rows enough; otherwise some, with a ``ThinDataWarning``."""

    def __repr__(self) -> str:
        return "Shrinkage.Adaptive"


def _require_one_of(name: str, value: Any, allowed: tuple[str | None, ...]) -> None:
    if not isinstance(value, str | None) or value not in allowed:
        raise InvalidParameterError("shrinkage", f"the {name} is one of {allowed}, not {value!r}")


Shrinkage.Manual = Manual
Shrinkage.LedoitWolf = LedoitWolf
Shrinkage.OAS = OAS
Shrinkage.CV = CV
Shrinkage.Auto = LedoitWolf()
Shrinkage.Adaptive = Adaptive()

NO_SHRINKAGE = Manual(0.0)

Shrinkages: TypeAlias = Shrinkage | tuple[Manual, ...] | None
"""The parameter `shrinkage`, once it is checked. A tuple has an amount for each class of a QDA."""

_SOLVERS = {solver.value: solver for solver in DiscriminantSolver}
_SHRINKAGES = {"auto": Shrinkage.Auto, "oas": OAS(), "cv": CV(), "adaptive": Shrinkage.Adaptive}


def as_solver(name: str, value: Any) -> DiscriminantSolver:
    """Read a solver or its name, in any case."""
    if isinstance(value, str) and value.lower() in _SOLVERS:
        return _SOLVERS[value.lower()]
    raise InvalidParameterError(name, f"{value!r} is not one of {list(_SOLVERS)}")


def as_shrinkage(name: str, value: Any) -> Shrinkages:
    """Read a shrinkage, its name, or a number for ``Manual``."""
    if value is None or type(value) in (Adaptive, Manual, LedoitWolf, OAS, CV):
        return value  # type: ignore[no-any-return]
    if isinstance(value, str) and value.lower() in _SHRINKAGES:
        return _SHRINKAGES[value.lower()]
    if isinstance(value, Real):
        return Manual(value)  # type: ignore[arg-type]
    if isinstance(value, tuple | list) and value and all(type(each) is Manual for each in value):
        return tuple(value)
    for rule in (LedoitWolf(), OAS(), CV()):
        if value is type(rule):
            return rule
    raise InvalidParameterError(
        name,
        f"{value!r} is not None, a number in [0, 1], a Shrinkage, or one of {list(_SHRINKAGES)}",
    )
