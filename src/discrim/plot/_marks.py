"""Name points in a plane, so that the names do not cover each other."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba

from discrim._types import Floats
from discrim.plot._style import PLAIN, label

FONT_SIZE = 8.0  # In points, as are all lengths here.
LINE = 1.8 * FONT_SIZE
# Where a name may go, nearest first: rings of twelve places about its point.
OFFSETS = [
    (1.8 * LINE * ring * math.sin(turn * math.pi / 6), LINE * ring * math.cos(turn * math.pi / 6))
    for ring in (0.8, 1.5, 2.3, 3.1, 4.0, 5.0, 6.0)
    for turn in (0, 6, 1, 11, 5, 7, 2, 10, 4, 8, 3, 9)
]


class Mark(NamedTuple):
    name: Any
    point: Floats
    colour: Any


def name_points(ax: Axes, marks: Sequence[Mark]) -> None:
    """Give each name the nearest free place, with a line back to its point."""
    points = np.array([mark.point for mark in marks])
    ax.scatter(
        points[:, 0], points[:, 1], s=30, color=[to_rgba(mark.colour) for mark in marks],
        edgecolors="black", linewidths=0.8, zorder=4,
    )  # fmt: skip
    ax.autoscale_view()
    ax.apply_aspect()
    scale = 72 / ax.figure.dpi
    spots, frame = ax.transData.transform(points) * scale, ax.bbox.get_points() * scale
    # The boxes that are taken, as centres and half sizes. The points themselves come first.
    centres, halves = list(spots), [np.full(2, 2.0)] * len(spots)
    for mark, spot in zip(marks, spots, strict=True):
        text = label(mark.name, 18, 1)
        half, places = np.array([0.34 * FONT_SIZE * len(text) + 4, LINE / 2]), spot + OFFSETS
        overlaps = (half + halves - np.abs(places[:, None] - centres)).clip(0).prod(axis=2)
        outside = (np.maximum(frame[0] + half - places, places + half - frame[1])).clip(0)
        best = int((overlaps.sum(axis=1) + LINE * outside.sum(axis=1)).argmin())
        centres.append(places[best])
        halves.append(half)
        note = ax.annotate(
            text, tuple(mark.point), OFFSETS[best], textcoords="offset points", ha="center",
            va="center", fontsize=FONT_SIZE, color="black", zorder=5, **PLAIN,
            bbox={"boxstyle": "round,pad=0.15", "fc": "white", "ec": mark.colour, "alpha": 0.85},
            arrowprops={"arrowstyle": "-", "color": "0.3", "linewidth": 0.6, "shrinkA": 0},
        )  # fmt: skip
        note.set_in_layout(False)
