"""The sums of squares that the report and the selection both start from."""

from __future__ import annotations

import numpy as np

from discrim._covariance.shrunk import ShrunkCovariance
from discrim._covariance.within import GAP_OVER_NOISE, divisor, pooled
from discrim._kernels.linalg.matmul import matmul
from discrim._lazy import lazy
from discrim._models.settings import Settings, centred_means, check_sizes
from discrim._summary.summary import ClassSummary
from discrim._types import Floats, Mask

CLASSICAL = Settings(shrinkage=None)


class Study:
    """Each feature is measured in its own within-class standard deviations, so units drop out."""

    def __init__(self, summary: ClassSummary) -> None:
        moments = summary.moments
        check_sizes(moments, CLASSICAL)
        self.summary, self.totals = summary, moments.totals
        self.between_df = len(moments.classes) - 1
        self.within_df = divisor(summary, unbiased=True)
        self.within = pooled(summary, unbiased=True)
        self.covariance = ShrunkCovariance(self.within)
        self.evidence = summary.evidence(self.within.n_varying)

        frequencies = moments.totals / moments.total
        offsets = centred_means(moments, frequencies)[:-1]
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

    @lazy
    def _correlations(self) -> Floats:
        return self.covariance.matrix()

    def correlate(self, directions: Floats) -> Floats:
        """directions × the within-class correlation matrix, which wide data never forms."""
        covariance, kept = self.covariance, self.covariance.kept(directions)
        wide = covariance.is_wide
        return covariance.widened(
            covariance.apply(kept) if wide else matmul(kept, self._correlations)
        )

    def correlations_with(self, column: int) -> Floats:
        """One row of the within-class correlation matrix, as a new array."""
        keep = self.covariance.keep
        if self.covariance.is_wide:
            row = self.correlate(np.eye(1, len(self.constant), column))
        else:
            place = column if keep is None else int(np.searchsorted(keep, column))
            row = self.covariance.widened(self._correlations[place, None].copy())
        return row[0]  # type: ignore[no-any-return]
