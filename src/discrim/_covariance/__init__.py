"""From a summary to the covariance that a model applies: pool the scatters, then shrink."""

from discrim._covariance.amounts import InTargetUnits, ledoit_wolf
from discrim._covariance.by_class import ClassCovariances
from discrim._covariance.shrunk import ShrunkCovariance
from discrim._covariance.within import GAP_OVER_NOISE, WithinCovariance, divisor, pooled

__all__ = [
    "GAP_OVER_NOISE", "ClassCovariances", "InTargetUnits", "ShrunkCovariance", "WithinCovariance",
    "divisor", "ledoit_wolf", "pooled",
]  # fmt: skip
