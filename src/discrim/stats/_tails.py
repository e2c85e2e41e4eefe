"""Upper tail probabilities: all that is taken from SciPy."""

from __future__ import annotations

from typing import Any

from discrim._optional import needing

with needing("scipy", extra="stats"):
    from scipy.special import chdtrc, fdtrc


def f_tail(F: Any, df1: Any, df2: Any) -> Any:
    return fdtrc(df1, df2, F)


def chi2_tail(chi2: Any, df: Any) -> Any:
    return chdtrc(df, chi2)
