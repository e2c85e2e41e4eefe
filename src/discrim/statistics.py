"""Class statistics that grow chunk by chunk and merge in any order."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Self

import numpy as np

from discrim._data.arguments import as_flag
from discrim._data.features import Columns
from discrim._data.training import read_chunk
from discrim._names import real_names
from discrim._summary.stream import append, head
from discrim._summary.summary import ClassSummary, combine
from discrim._types import Array, Floats, Indices, read_only
from discrim.errors import (
    DimensionMismatchError,
    EmptyInputError,
    InvalidInputError,
    ModelFileError,
)

if TYPE_CHECKING:
    from discrim._files.replace import Path

__all__ = ["ClassStatistics"]


class ClassStatistics:
    """Counts, means and scatter of labelled rows: all that a fit needs, whatever their number.

    While there are fewer than about two rows for each column, the statistics keep the rows
    themselves, which the default shrinkage needs. Files and pickles then hold those rows too.

    Parameters
    ----------
    per_class : bool
        Also keep each class's own scatter, which QDA needs.
    """

    def __init__(self, per_class: bool = False) -> None:
        self._per_class = as_flag("per_class", per_class)
        self._summary: ClassSummary | None = None

    @classmethod
    def _of(cls, summary: ClassSummary | None, per_class: bool) -> Self:
        statistics = cls(per_class)
        statistics._summary = summary
        return statistics

    def update(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Add a chunk, which may be empty or bring new classes. An error changes nothing."""
        self._summary = extend(self._summary, X, y, sample_weight, self._per_class)
        return self

    def __add__(self, other: ClassStatistics) -> Self:
        """The statistics of both sets of rows. Neither operand changes."""
        if not isinstance(other, ClassStatistics):
            return NotImplemented
        if other._per_class != self._per_class:
            raise InvalidInputError("statistics must agree on per_class to be added")
        first, second = self._summary, other._summary
        if first is None or second is None:
            return self._of(first or second, self._per_class)
        ours, theirs = columns_of(first), columns_of(second)
        if ours.count != theirs.count:
            raise DimensionMismatchError(ours.count, theirs.count, "columns in the statistics")
        if ours.names and theirs.names and ours.names != theirs.names:
            raise InvalidInputError(
                "the statistics have different column names, or the same ones in another order; "
                "give every chunk the same columns"
            )
        return self._of(combine([first, second]), self._per_class)

    def __radd__(self, other: int) -> Self:
        """Lets `sum` start from 0."""
        return self._of(self._summary, self._per_class) if other == 0 else NotImplemented

    def _seen(self) -> ClassSummary:
        if self._summary is None:
            raise EmptyInputError("the statistics have seen no rows; call update first")
        return self._summary

    @property
    def per_class(self) -> bool:
        return self._per_class

    @property
    def n_rows(self) -> int:
        """The number of rows of positive weight."""
        return 0 if self._summary is None else self._summary.moments.n_rows

    @property
    def n_features(self) -> int:
        return self._seen().moments.n_features

    @property
    def feature_names(self) -> tuple[str, ...] | None:
        return real_names(self._seen().moments.names)

    @property
    def classes(self) -> Array:
        return read_only(self._seen().moments.classes)

    @property
    def counts(self) -> Indices:
        """By class, the rows of positive weight."""
        return read_only(self._seen().moments.counts)

    @property
    def weights(self) -> Floats:
        """By class, the total weight."""
        return read_only(self._seen().moments.totals)

    @property
    def means(self) -> Floats:
        return read_only(self._seen().moments.means)

    @property
    def scatter(self) -> Floats:
        """The pooled within-class sums of squares and products, (p, p)."""
        with np.errstate(over="ignore"):
            return read_only(self._seen().full.scatter_in(None, full=True))

    def __repr__(self) -> str:
        if self._summary is None:
            return f"ClassStatistics(per_class={self._per_class})"
        return (
            f"<ClassStatistics of {self.n_rows:,} rows, {self.n_features:,} columns "
            f"and {len(self.classes):,} classes>"
        )

    # The file modules load only when they are used, which keeps the import quick.

    def __getstate__(self) -> dict[str, Any]:
        from discrim._files.summaries import write_summary

        summary = None if self._summary is None else write_summary(self._summary)
        return {"kind": "ClassStatistics", "per_class": self._per_class, "statistics": summary}

    def __setstate__(self, state: dict[str, Any]) -> None:
        from discrim._files.fields import Fields, damaged
        from discrim._files.summaries import read_summary

        fields = Fields(state)
        if (kind := fields.value("kind", str)) != "ClassStatistics":
            raise ModelFileError(f"the file holds {kind!r:.40}, not ClassStatistics")
        self._per_class = fields.value("per_class", bool)
        self._summary = (
            read_summary(fields.child("statistics")) if fields.has("statistics") else None
        )
        if self._summary is not None and bool(self._summary.parts) != self._per_class:
            raise damaged("parts")

    def save_to_path(self, path: Path) -> None:
        """Save the statistics. A failure leaves any old file whole."""
        from discrim._files import archive

        archive.write(path, self.__getstate__())

    @classmethod
    def load_from_path(cls, path: Path) -> Self:
        from discrim._files import archive

        statistics = cls()
        statistics.__setstate__(archive.read(path))
        return statistics


def columns_of(summary: ClassSummary) -> Columns:
    moments = head(summary)
    return Columns(moments.n_features, moments.names)


def extend(
    summary: ClassSummary | None, X: Any, y: Any, sample_weight: Any, per_class: bool
) -> ClassSummary | None:
    """Return the summary with one more chunk."""
    rows = read_chunk(X, y, sample_weight, None if summary is None else columns_of(summary))
    return summary if rows is None else append(summary, rows, per_class)
