"""Estimate how a model will do on new rows. The steps load on first use."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from discrim._data.training import read_rows
from discrim._estimator.estimator import Estimator, P, R
from discrim._estimator.life_cycle import warn_of
from discrim._progress import Progress, reporting
from discrim._rule.priors import class_gains
from discrim.results import LeaveOneOut, summarise

if TYPE_CHECKING:
    from discrim._models.leave_one_out import Family


class Validating(Estimator[P, R]):
    def _family(self) -> Family[P, R]:
        raise NotImplementedError

    def leave_one_out(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        groups: Any = None,
        progress: Progress = None,
    ) -> LeaveOneOut:
        """Classify each row by a model with these parameters, fitted to the other rows.

        The priors stay at their full-data values. A shrinkage that is chosen from the data is
        chosen without the row too. This model need not be fitted, and does not change.

        Parameters
        ----------
        X, y, sample_weight, groups, progress
            As for `fit`. A group is left out whole.

        Returns
        -------
        LeaveOneOut
        """
        from discrim._models.leave_one_out import leave_one_out

        rows = read_rows(X, y, sample_weight, groups)
        self._check_against(rows.classes, rows.levels, rows.X.shape[1], self._plan())
        gains = class_gains(self.costs, rows.classes, rows.levels)
        with reporting(progress):
            (scores, closed_form), notices, *_ = leave_one_out(
                rows, self._plan(), self._current_needs(), self._family()
            )
        warn_of(notices)
        return summarise(rows, scores, closed_form, gains)
