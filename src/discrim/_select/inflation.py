"""Allow for the error in the class means, which on wide data is far larger in a small class.

The mean of n rows adds tr(Σ̂⁻¹Σ) / n to every squared distance from it. Left alone, that takes rows
from a small class however well the classes are separated. One number, the inflation, stands for the
trace, and posteriors take it off each distance² over the class's total weight.

Held-out scores are corrected with the full totals. A fold's own totals tell which classes it holds
out, so with them too large an inflation would pass for skill.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from discrim._data.rows import LabelledRows
from discrim._select.contest import HeldOut, Winner, best_of
from discrim._select.downdate import Removal
from discrim._types import Floats

Judge = Callable[[Floats], Winner]  # Of scores by candidate, class and row, which it may change.


class FoldScores(NamedTuple):
    held_out: HeldOut
    totals: Floats  # Of the training rows, by class.
    lengths: Floats  # m'Σ⁻¹m by candidate and class, for the means less the training centre.


class Contest(NamedTuple):
    """Picks the best of LDA's candidates, each with its own inflation."""

    log_priors: Floats
    totals: Floats | None  # By class. None to make no allowance.

    def for_left_out(self, units: LabelledRows, removal: Removal) -> Judge:
        """The scores must be −½ distance². Those of each row's own class then measure the trace."""
        codes, weights, totals = removal.codes, removal.weights, self.totals
        if totals is None:
            return lambda scores: best_of(HeldOut(scores, codes, weights), self.log_priors)
        # Each mean's error, in traces. The row's own scatter adds one more to its distance².
        errors, per_trace, count = 1 / totals, 1.0, len(codes)
        if units.weights is not None:
            squares = np.square(units.weights * errors[units.codes])
            errors = np.asarray(np.bincount(units.codes, squares), float)
            per_trace = float(_fitted(errors[None], totals)[0])
        per_score = -2 * per_trace / (1 + sum(errors.take(codes).tolist()) / count)
        places, bonuses = np.arange(count) + codes * count, (per_score / 2 / totals)[:, None]

        def judge(scores: Floats) -> Winner:
            own = scores.reshape(len(scores), -1).take(places, 1)
            own.partition(count // 2)  # The only row with some rare entry can lie very far off.
            medians = own[:, count // 2, None, None]
            scores += medians * bonuses
            place, temperature, brier, _ = best_of(HeldOut(scores, codes, weights), self.log_priors)
            return Winner(place, temperature, brier, medians.item(place) * per_score)

        return judge

    def of_folds(self, folds: Sequence[FoldScores]) -> Winner:
        """Measure how much better each mean scores for its class than held-out rows do.

        For a mean m and a row x, (m − x)'Σ⁻¹m averages m's error times 1 − nₖ / n. That needs no
        distances, which an iteration does not give, and it holds however alike a group's rows are.
        """
        joined = HeldOut.joined([fold.held_out for fold in folds])
        if self.totals is None:
            return best_of(joined, self.log_priors)
        count = len(self.totals)
        found, expected = np.zeros((count, len(joined.scores))), np.zeros(count)
        for (scores, codes, weights), totals, lengths in folds:
            weights = np.ones(len(codes)) if weights is None else weights
            shortfalls = lengths[:, codes] / 2 - scores[:, codes, np.arange(len(codes))]
            np.add.at(found, codes, (shortfalls * weights).T)
            expected += np.bincount(codes, weights, count) * (1 / totals - 1 / totals.sum())
        seen = expected > 0
        errors = found[seen].T / (expected * self.totals)[seen]
        inflations = _fitted(errors, self.totals[seen])
        joined.scores[:] += inflations[:, None, None] / (2 * self.totals[:, None])
        winner = best_of(joined, self.log_priors)
        return winner._replace(inflation=float(inflations[winner.place]))


def rounded_inflation(winner: Winner) -> float:
    """Three digits, so that rounding errors do not reach it."""
    return float(f"{winner.inflation:.3g}") if winner.inflation > 0 else 0.0


def _fitted(errors: Floats, totals: Floats) -> Floats:
    """For each row of errors in the class means, the c for which c / totals stands in for them.

    Only differences between classes count, and a class that was weighted down has a small total
    but no worse a mean. So c is a slope. Where the totals are too alike to give one, the errors'
    own size bounds it.
    """
    inverses = totals.min() / totals
    gaps, rounding = inverses - inverses.mean(), 1e-9
    sizes = (errors * totals).mean(axis=1)
    slopes = (errors * gaps).sum(axis=1) * totals.min() + rounding * sizes
    slopes /= np.square(gaps).sum() + rounding
    fitted: Floats = np.maximum(np.minimum(slopes, sizes), 0.0)
    return fitted
