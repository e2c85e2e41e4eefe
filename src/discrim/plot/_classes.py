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

from discrim._data.labels import read_labels
from discrim._data.rows import join_classes
from discrim._kernels.linalg.eigen import eigh
from discrim._kernels.linalg.matmul import outer
from discrim._types import Array, Floats
from discrim.plot._style import MARKERS, PLAIN, add_legend, axes_for, colours, label

MANY_POINTS = 5000  # More go into a vector file as one image.
MOST_OVERLAID = 4  # More histograms cannot be read on top of each other.


class Groups:
    """Points by class. A class keeps its colour whichever other classes `y` has."""

    def __init__(self, points: Floats, y: Any, known: Array) -> None:
        classes, codes, _ = read_labels(y, len(points))
        every = join_classes([known, classes]).tolist()
        fitted = dict.fromkeys(known.tolist())
        self.names = [*fitted, *(name for name in every if name not in fitted)]
        code_of = {name: code for code, name in enumerate(classes.tolist())}
        self.points = points
        self.members = [points[codes == code_of.get(name, -1)] for name in self.names]
        self.colours = colours(len(self.names))

    def draw(self, ax: Axes | None) -> Axes:
        """Points in a plane, or histograms on a line, with the names of the classes."""
        if self.points.shape[1] == 1 and len(self.names) > MOST_OVERLAID:
            ax = axes_for(ax, min(0.8 + 0.35 * len(self.names), 16.0))
            self._stacked_histograms(ax)
        else:
            ax = axes_for(ax, legend=True)
            handles = self._scatter(ax) if self.points.shape[1] == 2 else self._histograms(ax)
            add_legend(ax, handles, self.names)
        return ax

    def _scatter(self, ax: Axes) -> list[Artist]:
        """Small classes lie on top, with larger points, so that large ones do not bury them."""
        n = len(self.points)
        handles: list[Artist] = []
        for k, (points, colour) in enumerate(zip(self.members, self.colours, strict=True)):
            marker = MARKERS[k % len(MARKERS)]
            crowding = math.sqrt(1 + min(n, len(points) * len(self.names)))
            ax.scatter(
                points[:, 0], points[:, 1], s=np.clip(500 / crowding, 2, 24), color=colour,
                marker=marker, alpha=np.clip(30 / crowding, 0.2, 0.8), linewidths=0,
                rasterized=n > MANY_POINTS, zorder=2 - len(points) / n / 2,
            )  # fmt: skip
            handles.append(Line2D([], [], color=colour, marker=marker, linestyle="none"))
        return handles

    def _binned(self) -> Iterator[tuple[Array, Floats, dict[str, Any]]]:
        count = int(np.clip(2 * math.sqrt(len(self.points)), 10, 60))
        edges = np.histogram_bin_edges(self.points, count)
        for points, colour in zip(self.members, self.colours, strict=True):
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
        bases = np.arange(len(self.names))[::-1]
        for base, (heights, edges, style) in zip(bases, self._binned(), strict=True):
            tops = base + 0.9 * heights / (heights.max() or 1)
            ax.stairs(tops, edges, baseline=base, fill=True, **style)
        ax.set_yticks(bases + 0.4, list(map(label, self.names)), fontsize="small", **PLAIN)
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
            ax.add_patch(
                Ellipse(tuple(centre), long, short, angle=angle, fill=False, color=colour, zorder=3)
            )
        ax.autoscale_view()
