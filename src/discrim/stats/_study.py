"""The sums of squares that the report and the selection both start from."""

from __future__ import annotations

import numpy as np

from discrim._covariance import GAP_OVER_NOISE, ShrunkCovariance, divisor, pooled
from discrim._kernels.linalg.matmul import matmul
from discrim._lazy import lazy
from discrim._models import (
    check_sizes,
)
from discrim._summary import ClassSummary, measure
from discrim._types import Floats, Mask


class Study:
    """Each feature is measured in its own within-class standard deviations, so units drop out."""

    def __init__(self, summary: ClassSummary) -> None:
        moments = summary.moments
        check_sizes(moments, unbiased=True)
        self.summary, self.totals = summary, moments.totals
        self.between_df = len(moments.classes) - 1
        self.within_df = divisor(summary, unbiased=True)
        self.within = pooled(summary, unbiased=True)
        self.covariance = ShrunkCovariance(self.within)
        self.evidence = summary.distinct_dof(self.within.n_varying)

        frequencies = moments.totals / moments.total
        offsets = moments.centred_means(frequencies)[:-1]
        offsets -= matmul(frequencies[None], offsets)  # The centre itself was rounded.
        self.offsets: Floats = offsets
        self.between: Floats = offsets * self.covariance.scales
        """(K, p), whose outer product is B in the units where W has a diagonal of ones."""
        self.between *= np.sqrt(moments.totals / self.within_df)[:, None]

        flat = self.within.spread == 0
        self.separating: Mask = flat & (
            np.ptp(offsets, axis=0) > GAP_OVER_NOISE * self.within.noise
        )
        """Constant within classes, but different between them."""
        self.constant: Mask = flat & ~self.separating

    @lazy
    def ratios(self) -> Floats:
        """Each feature's sum of squares between classes over that within them."""
        return np.where(self.separating, np.inf, np.square(self.between).sum(axis=0))

    def class_deviations(self) -> Floats:
        """(K, p) standard deviations, which are NaN for a class of one row."""
        parts = [part.moments for part in self.summary.by_class]
        if not parts:
            assert self.summary.rows is not None
            parts = [measure(rows, full=False) for rows in self.summary.rows.by_class()]
        dof = np.where(self.totals > 1, self.totals - 1, np.nan)
        return np.array([part.lengths for part in parts]) / np.sqrt(dof)[:, None]  # type: ignore[no-any-return]

    def correlate(self, directions: Floats) -> Floats:
        """directions × the within-class correlation matrix, which wide data never forms."""
        covariance, kept = self.covariance, self.covariance.kept(directions)
        wide = covariance.is_wide
        return covariance.widened(
            covariance.apply(kept) if wide else matmul(kept, self.covariance.correlation)
        )

    def correlations_with(self, column: int) -> Floats:
        """One row of the within-class correlation matrix, as a new array."""
        keep = self.covariance.keep
        if self.covariance.is_wide:
            row = self.correlate(np.eye(1, len(self.constant), column))
        else:
            place = column if keep is None else int(np.searchsorted(keep, column))
            row = self.covariance.widened(self.covariance.correlation[place, None].copy())
        return row[0]  # type: ignore[no-any-return]
