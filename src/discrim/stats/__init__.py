"""The classical discriminant tables, and variable selection. Needs SciPy for tail probabilities."""

from discrim.stats._printed import Report, Selection
from discrim.stats._report import report
from discrim.stats._stepwise import stepwise

__all__ = ["Report", "Selection", "report", "stepwise"]
