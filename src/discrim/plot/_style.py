"""Axes, colours and labels. A name from the data is always drawn as plain text."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence, Sized
from typing import Any

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import Colormap, is_color_like

from discrim._data.names import printable
from discrim.errors import InvalidParameterError

PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}
MARKERS = "os^DvP<X>ph"
LEGEND_LINES = 24  # That fit beside a figure of the default height.
MOST_IN_LEGEND = 48
MOST_IN_PALETTE = 20


def axes_for(
    ax: Axes | None, height: float = 0.0, legend: bool = False, square: bool = False
) -> Axes:
    """A new figure is at least `height` inches tall, and has room for a legend at its side."""
    if ax is not None:
        return ax
    from matplotlib import pyplot  # Only here, since it chooses a backend.

    width, usual = matplotlib.rcParams["figure.figsize"]
    size = (width * (1.2 if legend else 1.0), max(height, usual))
    if square:
        size = (size[1], size[1])
    return pyplot.subplots(figsize=size, layout="constrained")[1]


def colours(count: int) -> list[Any]:
    """The style's own colours while they last."""
    cycle = matplotlib.rcParams["axes.prop_cycle"].by_key().get("color", [])
    if count <= len(cycle):
        return list(cycle[:count])
    if count <= 20:  # Pale colours would vanish on the shaded regions.
        usual, dark = matplotlib.colormaps["tab10"], matplotlib.colormaps["tab20b"]
        return [usual(k) if k < 10 else dark(4 * k % 20 + 2 * (k >= 15)) for k in range(count)]
    return [matplotlib.colormaps["turbo"](k / (count - 1)) for k in range(count)]


def class_colours(given: Any, names: Sequence[Any]) -> list[Any]:
    """A colour for each class, from a mapping, a list or a colormap. Others get the usual ones."""
    usual = colours(len(names))
    if given is None:
        return usual
    if isinstance(given, str) and given in matplotlib.colormaps:
        given = matplotlib.colormaps[given]
    if isinstance(given, Colormap):
        # A qualitative map is a short list, to be used in turn. Any other is spread out.
        is_list = len(names) <= given.N <= MOST_IN_PALETTE
        return list(given(np.arange(len(names)) if is_list else np.linspace(0, 1, len(names))))
    if hasattr(given, "keys"):
        mapping = dict(given)
        if not mapping.keys() & set(names):
            raise InvalidParameterError("colours", "none of its keys is a class")
        chosen = [mapping.get(name, colour) for name, colour in zip(names, usual, strict=True)]
    elif isinstance(given, str) or not isinstance(given, Sized) or len(given) < len(names):
        raise InvalidParameterError(
            "colours", f"must be a mapping from class, a colormap, or a list of {len(names)}"
        )
    else:
        chosen = list(given)[: len(names)]  # type: ignore[call-overload]
    for colour in chosen:
        if not is_color_like(colour):
            raise InvalidParameterError("colours", f"{colour!r} is not a matplotlib colour")
    return chosen


def label(name: object, width: int = 28, lines: int = 2) -> str:
    """Wrap a long name. If it is too long still, drop its middle: names often differ at the end."""
    text = printable(name)
    wrapped = textwrap.wrap(text, width)
    if len(wrapped) > lines:
        kept = width if lines > 1 else width // 2
        ending = f"…{text[1 - kept :].lstrip()}"
        wrapped = [*wrapped[: lines - 1], ending] if lines > 1 else [text[:kept] + ending]
    return "\n".join(wrapped)


def add_legend(ax: Axes, handles: Sequence[Artist], names: Sequence[object]) -> None:
    """Beside the axes, where it hides no data."""
    if len(names) > MOST_IN_LEGEND:
        return
    columns = 1 + (len(names) > LEGEND_LINES)
    lines = 2 if 2 * len(names) <= LEGEND_LINES else 1
    # The names go in afterwards, since a legend drops those that start with an underscore.
    legend = ax.legend(
        handles, ["?"] * len(handles), loc="upper left", bbox_to_anchor=(1.01, 1.0),
        borderaxespad=0.0, frameon=False, fontsize="small", ncols=columns,
    )  # fmt: skip
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=label(name, 28 // columns, lines), **PLAIN)
