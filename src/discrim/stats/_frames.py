"""A report's tables as labelled pandas frames, whole and unrounded."""

from __future__ import annotations

from collections.abc import Iterator
from importlib import import_module
from typing import Any

import numpy as np

from discrim._estimator import axis_names
from discrim.stats._results import ReportTables, level_order

Frames = Iterator[tuple[str, Any]]


def report_frames(report: ReportTables) -> dict[str, Any]:
    maker = _FrameMaker(report)
    return dict([*maker.summary(), *maker.tests(), *maker.axes(), *maker.classification()])


class _FrameMaker:
    def __init__(self, report: ReportTables) -> None:
        self.pandas = import_module("pandas")  # Nothing else in the report needs it.
        self.report, self.order = report, level_order(report)
        self.classes = self.pandas.Index(report.classes[self.order].tolist(), name="class")
        self.features = self.pandas.Index(report.features, name="feature")

    def frame(self, values: Any, index: Any, columns: Any = None) -> Any:
        return self.pandas.DataFrame(values, index, columns, copy=True)

    def square(self, values: Any, rows: str = "class", columns: str = "class") -> Any:
        cells = values[np.ix_(self.order, self.order)]
        return self.frame(cells, self.classes.rename(rows), self.classes.rename(columns))

    def summary(self) -> Frames:
        r, order = self.report, self.order
        sizes = {"count": r.counts[order], "prior": r.priors[order]}
        yield "classes", self.frame(sizes, self.classes)
        yield "means", self.frame(r.means[order].T, self.features, self.classes)
        if r.deviations is not None:
            yield "deviations", self.frame(r.deviations[order].T, self.features, self.classes)

    def tests(self) -> Frames:
        r = self.report
        one = r.univariate._asdict() | {"r_squared": r.univariate.r_squared}
        yield "univariate", self.frame(one, self.features)
        if r.manova:
            yield "manova", self.frame(list(r.manova.values()), list(r.manova))
        if r.box_m is not None:
            yield "box_m", self.frame([r.box_m], ["Box's M"])
        if r.mardia is not None:
            yield "mardia", self.frame([r.mardia], ["Mardia"])
        if r.distances is not None:
            yield "distances", self.square(r.distances.squared)
            yield "distances_F", self.square(r.distances.F)
            yield "distances_p_value", self.square(r.distances.p_value)

    def axes(self) -> Frames:
        r = self.report
        if r.coefficients is None or r.sequential_tests is None or r.centroids is None:
            return
        names = self.pandas.Index(axis_names(r.centroids.shape[1]), name="axis")
        sizes = {"eigenvalue": r.eigenvalues, "canonical_correlation": r.canonical_correlations}
        yield "axes", self.frame(sizes | r.sequential_tests._asdict(), names)
        tables = r.coefficients._asdict()
        raw = np.vstack([tables.pop("raw"), tables.pop("constant")])
        yield "raw", self.frame(raw, self._features_and("(constant)"), names)
        for name, values in tables.items():
            yield name, self.frame(values, self.features, names)
        yield "centroids", self.frame(r.centroids[self.order], self.classes, names)

    def classification(self) -> Frames:
        r = self.report
        if r.classification_functions is not None:
            values = np.column_stack(r.classification_functions)[self.order].T
            terms = self._features_and("(constant)", "(log prior)")
            yield "classification_functions", self.frame(values, terms, self.classes)
        if r.costs is not None:
            yield "costs", self.square(r.costs, "true", "predicted")
        if errors := r.errors:
            for name in errors:
                yield name, self.square(getattr(r, name).confusion, "true", "predicted")
            yield "errors", self.frame(list(errors.values()), list(errors))
        if r.casewise is not None:
            columns = r.casewise._asdict()
            rows, proba = columns.pop("rows"), columns.pop("proba")
            frame = self.frame(columns, rows if r.row_labels is None else r.row_labels[rows])
            names = [f"P({label})" for label in self.classes]
            posteriors = self.frame(proba[:, self.order], frame.index, names)
            yield "casewise", self.pandas.concat([frame, posteriors], axis=1)

    def _features_and(self, *terms: str) -> Any:
        return self.features.append(self.pandas.Index(terms, name="feature"))
