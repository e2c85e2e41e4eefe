"""Each row's log posteriors under the model that is fitted without its fold, choices and all."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from discrim import _progress
from discrim._data.rows import LabelledRows
from discrim._models.fit import Fit, check_sizes
from discrim._models.refits import Fitter, fit_and_score, priors_by_label, without_each
from discrim._models.row_space import in_row_space
from discrim._models.splits import Splitter
from discrim._summary.moments import measure
from discrim._summary.summary import Needs
from discrim._types import Floats, Indices
from discrim.errors import DiscrimWarning


class CrossValidation:
    def __init__(
        self, rows: LabelledRows, parameters: Any, needs: Needs, fit: Fitter, splitter: Splitter
    ) -> None:
        if parameters.priors is not None:
            parameters = parameters._with(priors=priors_by_label(rows, parameters))
        # Faults of the data as a whole are found here, where rows have the user's numbers.
        with _progress.reporting(None):
            self._moments = measure(rows, full=False)
        check_sizes(self._moments, parameters.unbiased, getattr(parameters, "min_class_size", 1))
        self._parameters = parameters._with(n_components=None, min_class_size=1)
        self._rows, self._needs, self._fit, self._splitter = rows, needs, fit, splitter

    def observed(self) -> tuple[Fit[Floats], Indices]:
        """The scores under the true labels, and each row's fold."""
        folds = self._splitter.folds(self._rows.codes)
        return self._scores(self._rows, self._parameters, folds), folds

    def permuted(self, count: int) -> Iterator[tuple[LabelledRows, Floats]]:
        """Rows with shuffled labels, and their scores.

        Stratified folds depend on the labels, so they are dealt again. Otherwise the true labels
        would be the only ones that the folds suit, and the test would be biased.
        """
        rows, parameters = in_row_space(self._rows, self._moments, self._parameters)
        for done in range(count):
            shuffled = rows.relabelled(rows.classes, self._splitter.shuffled(), rows.weights)
            with _progress.reporting(None):
                fit = self._scores(shuffled, parameters, self._splitter.folds(shuffled.codes))
            yield shuffled, fit.rule
            _progress.report("permutations", done + 1, count)

    def _scores(self, rows: LabelledRows, parameters: Any, folds: Indices) -> Fit[Floats]:
        scores, count = np.empty((len(folds), len(rows.classes))), self._splitter.count
        notices: dict[str, DiscrimWarning] = {}  # By their text, which most folds repeat.
        _progress.report("folds", 0, count)
        for fold, rest in enumerate(without_each(rows, folds, count, self._needs)):
            picks = np.flatnonzero(folds == fold)
            scores[picks], found = fit_and_score(
                self._fit, rest, parameters, rows.classes, rows.X.take(picks)
            )
            notices |= {str(notice): notice for notice in found}
            _progress.report("folds", fold + 1, count)
        return Fit(scores, list(notices.values()))
