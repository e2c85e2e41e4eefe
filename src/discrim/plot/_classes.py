"""Draw labelled points in one or two dimensions."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.lines import Line2D
from matplotlib.patches import Ellipse, Patch

from discrim._fit.rows import join_classes
from discrim._io.labels import read_labels
from discrim._kernels.eigen import eigh
from discrim._kernels.matmul import outer
from discrim._types import Array, Floats
from discrim.plot._style import MARKERS, add_legend, colours

MANY_POINTS = 5000  # More go into a vector file as one image.
CLASSES_APART = 6  # More are too many to tell apart by colour alone.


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

    def draw(self, ax: Axes) -> None:
        """Points in a plane, or histograms on a line; and the legend."""
        handles = self._scatter(ax) if self.points.shape[1] == 2 else self._histograms(ax)
        add_legend(ax, handles, self.names)

    def _scatter(self, ax: Axes) -> list[Artist]:
        n = len(self.points)
        size, opacity = np.clip(500 / math.sqrt(n), 2, 24), np.clip(30 / math.sqrt(n), 0.2, 0.8)
        handles: list[Artist] = []
        for k, (points, colour) in enumerate(zip(self.members, self.colours, strict=True)):
            marker = MARKERS[k % len(MARKERS)]
            ax.scatter(
                points[:, 0], points[:, 1], s=size, color=colour, marker=marker, alpha=opacity,
                linewidths=0, rasterized=n > MANY_POINTS, zorder=2 - len(points) / n / 2,
            )  # fmt: skip
            handles.append(Line2D([], [], color=colour, marker=marker, linestyle="none"))
        return handles

    def _histograms(self, ax: Axes) -> list[Artist]:
        count = int(np.clip(2 * math.sqrt(len(self.points)), 10, 60))
        edges = np.histogram_bin_edges(self.points, count)
        opacity = 0.35 if len(self.names) <= CLASSES_APART else 0.12
        handles: list[Artist] = []
        for points, colour in zip(self.members, self.colours, strict=True):
            style: dict[str, Any] = {"facecolor": to_rgba(colour, opacity), "edgecolor": colour}
            heights = np.histogram(points, edges)[0]
            ax.stairs(heights, edges, fill=True, linewidth=1.2, **style)
            handles.append(Patch(**style))
        ax.set_ylabel("Rows")
        ax.yaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
        return handles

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
