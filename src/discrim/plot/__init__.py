"""Pictures of a model. Each function draws on a matplotlib `ax`, or a new one, and returns it."""

from discrim._optional import needing

with needing("matplotlib", extra="plot"):
    import matplotlib  # noqa: F401

from discrim.plot._confusion import confusion
from discrim.plot._curve import leave_one_out_curve
from discrim.plot._loadings import loadings
from discrim.plot._scores import projection, regions

__all__ = ["confusion", "leave_one_out_curve", "loadings", "projection", "regions"]
