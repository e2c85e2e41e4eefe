"""Draw labelled points in one or two dimensions."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.lines import Line2D
from matplotlib.patches import Ellipse, Patch
from matplotlib.ticker import MaxNLocator

from discrim._data.labels import Labels, read_labels
from discrim._data.rows import join_classes
from discrim._kernels.linalg.eigen import eigh
from discrim._kernels.linalg.matmul import outer
from discrim._rule import GaussianRule
from discrim._types import Array, Floats
from discrim.plot._marks import Mark, name_points
from discrim.plot._style import MARKERS, PLAIN, add_legend, axes_for, class_colours, label

MANY_POINTS = 5000  # More go into a vector file as one image.
MOST_OVERLAID = 4  # More histograms cannot be read on top of each other.
MOST_BY_COLOUR = 6  # More classes cannot be told apart by a legend alone.
CROWDED_HEIGHT = 6.0  # Inches.
GREY = "0.25"


class Groups:
    """Points by class. A class keeps its colour whichever other classes `y` has."""

    def __init__(
        self,
        points: Floats,
        y: Any,
        rule: GaussianRule,
        colours: Any = None,
        unlabelled: Floats | None = None,
    ) -> None:
        self.unlabelled = points[:0] if unlabelled is None else unlabelled
        if y is None:
            self.unlabelled, points = np.concatenate([points, self.unlabelled]), points[:0]
            labels = Labels(rule.classes, np.zeros(0, np.int32), np.zeros(0, np.intp))
        else:
            labels = read_labels(y, len(points))
        self.known, self.names = rule.classes.tolist(), _in_order(rule, labels)
        code_of = {name: code for code, name in enumerate(labels.classes.tolist())}
        placed = ~np.isnan(points[:, 0])  # A row that could not be held out has no place.
        self.points = points[placed]
        self.members = [self.points[labels.codes[placed] == code_of.get(n, -1)] for n in self.names]
        self.colours = class_colours(colours, self.names)

    @property
    def fitted_colours(self) -> list[Any]:
        """In the order of the model's `classes_`."""
        by_name = dict(zip(self.names, self.colours, strict=True))
        return [by_name[name] for name in self.known]

    @property
    def is_crowded(self) -> bool:
        return len(self.names) > MOST_BY_COLOUR

    @property
    def _series(self) -> list[tuple[Any, Floats, Any]]:
        """The name, points and colour of each class, and then of any unlabelled rows."""
        series = list(zip(self.names, self.members, self.colours, strict=True))
        return series + [("(unlabelled)", self.unlabelled, GREY)] * bool(len(self.unlabelled))

    def draw(self, ax: Axes | None) -> Axes:
        """Points in a plane, or histograms on a line, with the names of the classes."""
        if self.points.shape[1] == 1 and len(self.names) > MOST_OVERLAID:
            ax = axes_for(ax, min(0.8 + 0.35 * len(self.names), 16.0))
            self._stacked_histograms(ax)
        else:
            ax = axes_for(ax, CROWDED_HEIGHT * self.is_crowded, legend=True)
            handles = self._scatter(ax) if self.points.shape[1] == 2 else self._histograms(ax)
            add_legend(ax, handles, [name for name, _, _ in self._series])
        return ax

    def _scatter(self, ax: Axes) -> list[Artist]:
        """Small classes lie on top, with larger points, so that large ones do not bury them."""
        n, largest = max(len(self.points), 1), 12 if self.is_crowded else 24
        handles: list[Artist] = []
        for k, (points, colour) in enumerate(zip(self.members, self.colours, strict=True)):
            marker = MARKERS[k % len(MARKERS)]
            crowding = math.sqrt(1 + min(n, len(points) * len(self.names)))
            ax.scatter(
                points[:, 0], points[:, 1], s=np.clip(500 / crowding, 2, largest), color=colour,
                marker=marker, alpha=np.clip(30 / crowding, 0.2, 0.8), linewidths=0,
                rasterized=n > MANY_POINTS, zorder=2 - len(points) / n / 2,
            )  # fmt: skip
            handles.append(Line2D([], [], color=colour, marker=marker, linestyle="none"))
        if count := len(self.unlabelled):
            ax.scatter(
                self.unlabelled[:, 0], self.unlabelled[:, 1], color=GREY, marker="x",
                s=np.clip(200 / math.sqrt(count), 2, 24), linewidths=0.8,
                rasterized=count > MANY_POINTS, zorder=2 if count < n else 1,
            )  # fmt: skip
            handles.append(Line2D([], [], color=GREY, marker="x", linestyle="none"))
        return handles

    def _binned(self) -> Iterator[tuple[Array, Floats, dict[str, Any]]]:
        every = np.concatenate([self.points, self.unlabelled])
        edges = np.histogram_bin_edges(every, int(np.clip(2 * math.sqrt(len(every)), 10, 60)))
        for _, points, colour in self._series:
            style = {"facecolor": to_rgba(colour, 0.35), "edgecolor": colour, "linewidth": 1.2}
            yield np.histogram(points, edges)[0], edges, style

    def _histograms(self, ax: Axes) -> list[Artist]:
        handles: list[Artist] = []
        for heights, edges, style in self._binned():
            ax.stairs(heights, edges, fill=True, **style)
            handles.append(Patch(**style))
        ax.set_ylabel("Rows")
        ax.yaxis.set_major_locator(MaxNLocator(integer=True))
        return handles

    def _stacked_histograms(self, ax: Axes) -> None:
        """One line for each class, the first at the top, each scaled to its own peak."""
        names = [label(name) for name, _, _ in self._series]
        bases = np.arange(len(names))[::-1]
        for base, (heights, edges, style) in zip(bases, self._binned(), strict=True):
            tops = base + 0.9 * heights / (heights.max() or 1)
            ax.stairs(tops, edges, baseline=base, fill=True, **style)
        ax.set_yticks(bases + 0.4, names, fontsize="small", **PLAIN)
        ax.tick_params(axis="y", length=0)
        ax.set_ylim(-0.1, len(bases))

    def ellipses(self, ax: Axes, level: float) -> None:
        """Each holds `level` of a Gaussian with that class's own mean and covariance."""
        radius = math.sqrt(-2 * math.log1p(-level))
        for points, colour in zip(self.members, self.colours, strict=True):
            if len(points) < 3:
                continue
            centre = points.mean(axis=0)
            variances, directions = eigh(outer(points - centre, points - centre))
            short, long = 2 * radius * np.sqrt(np.maximum(variances, 0) / (len(points) - 1))
            angle = math.degrees(math.atan2(directions[1, 1], directions[1, 0]))
            ellipse = Ellipse(tuple(centre), long, short, angle=angle, fill=False, color=colour)
            ellipse.set(zorder=3, alpha=0.45 if self.is_crowded else 1.0)
            ax.add_patch(ellipse)
        ax.autoscale_view()

    def name_centroids(self, ax: Axes, centroids: Floats) -> None:
        """At the mean of each class's points; or at the model's centroid, if it has none."""
        fitted = dict(zip(self.known, centroids, strict=True))
        marks = [
            Mark(name, points.mean(axis=0) if len(points) else fitted[name], colour)
            for name, points, colour in zip(self.names, self.members, self.colours, strict=True)
            if len(points) or name in fitted
        ]
        name_points(ax, marks)


def _in_order(rule: GaussianRule, labels: Labels) -> list[Any]:
    """The model's classes, in their declared order if they have one, and then any others of y."""
    known, every = rule.classes.tolist(), join_classes([rule.classes, labels.classes]).tolist()
    declared = [] if labels.declared is None else labels.declared.tolist()
    first = declared if rule.levels is None else rule.levels.tolist()
    ranked = [name for name in dict.fromkeys([*first, *declared, *every]) if name in every]
    return sorted(ranked, key=lambda name: name not in known)
