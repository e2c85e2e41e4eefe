"""The results as users get them, which print as text or HTML."""

from __future__ import annotations

from typing import Any

from discrim.stats._frames import report_frames
from discrim.stats._layout import report_blocks, selection_blocks
from discrim.stats._render import MAX_ROWS, WIDTH, Block, as_html, as_text
from discrim.stats._results import ReportTables, SelectionTables


class _Printed:
    def _blocks(self, max_rows: int | None) -> list[Block]:
        raise NotImplementedError

    def to_text(self, *, width: int = WIDTH, max_rows: int | None = MAX_ROWS) -> str:
        """Return the tables as plain text.

        Parameters
        ----------
        width : int
            Wider tables are cut into panels.
        max_rows : int or None
            The most features or classes to show in a table. None shows them all.
        """
        return as_text(self._blocks(max_rows), width)

    def to_html(self, *, max_rows: int | None = MAX_ROWS) -> str:
        """Return the tables as an HTML fragment.

        Parameters
        ----------
        max_rows : int or None
            The most features or classes to show in a table. None shows them all.
        """
        return as_html(self._blocks(max_rows))

    def __repr__(self) -> str:
        return self.to_text()

    def _repr_html_(self) -> str:
        return self.to_html()


class Report(_Printed, ReportTables):
    """The tables of a discriminant analysis, as `report` returns them.

    Attributes
    ----------
    features, classes, counts, priors, costs, means, deviations, rank
        What was analysed. The rank of the within-class covariance stands for p in every test.
    levels
        The order that a categorical y declares. Tables follow it; arrays follow `classes`.
    univariate
        The one-way analysis of variance of each feature.
    eigenvalues, canonical_correlations, sequential_tests, coefficients, centroids
        The discriminant axes.
    wilks_lambda, pillai_trace, hotelling_lawley_trace, roy_root, manova, distances
        Tests that the class means are equal, over all classes and by pairs.
    box_m, mardia
        Tests that the class covariances are equal, and that the residuals are normal.
    classification_functions, resubstitution, leave_one_out, errors
        The rule, and its errors.
    casewise
        Each row's predicted class, posteriors, distance and typicality.
    row_labels, is_grouped
        The index of a pandas X, which labels the casewise table; and whether groups were given.
    absent : dict
        For each table that is None, the reason.
    """

    def _blocks(self, max_rows: int | None) -> list[Block]:
        return report_blocks(self, max_rows)

    def to_frames(self) -> dict[str, Any]:
        """Return the tables as labelled pandas frames, whole and unrounded. Needs pandas.

        Returns
        -------
        dict
            The frames by name. A table that is in `absent` has none.
        """
        return report_frames(self)


class Selection(_Printed, SelectionTables):
    """The features that `stepwise` chose, and how it came to them.

    Attributes
    ----------
    selected, columns
        Their names and positions, in order of entry.
    wilks_lambda : float
        Of the selected features.
    steps : tuple
        Each entry or removal, with its partial F test.
    skipped : dict
        The columns that could not enter, by position, with the reason.
    method, features, stopped
        The method, the names of all the columns, and why the search ended.
    """

    def _blocks(self, max_rows: int | None) -> list[Block]:
        return selection_blocks(self, max_rows)
