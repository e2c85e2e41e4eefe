"""The classical discriminant tables, variable selection and typicality. Needs SciPy."""

from discrim.stats._printed import Report, Selection
from discrim.stats._report import report
from discrim.stats._stepwise import stepwise
from discrim.stats._typicality import typicality

__all__ = ["Report", "Selection", "report", "stepwise", "typicality"]
