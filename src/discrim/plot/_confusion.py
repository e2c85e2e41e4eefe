"""A confusion table, shaded by each true class's shares."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from discrim._data.alignment import require_aligned
from discrim._data.arguments import as_flag
from discrim._data.labels import read_labels
from discrim._data.rows import join_classes, places_in
from discrim._data.training import read_weights
from discrim.errors import EmptyInputError
from discrim.plot._style import PLAIN, axes_for, label

MOST_WRITTEN = 30  # With more classes, the numbers would not fit in their cells.
MOST_NAMED = 60


def confusion(
    y: Any,
    predicted: Any,
    sample_weight: Any = None,
    *,
    shares: bool = False,
    ax: Axes | None = None,
) -> Axes:
    """Draw a confusion table: the true class by row, and the predicted class by column.

    A cell's shade is its share of the row, so that small classes show as clearly as large ones.

    Parameters
    ----------
    y : the true labels
    predicted : one label for each of them
        From `predict` on new rows, or the `labels` of `leave_one_out`.
    sample_weight : counts, optional
    shares : bool
        Write each cell's share of its row, and not its count.
    ax : matplotlib Axes, optional
        By default those of a new figure.

    Returns
    -------
    Axes
    """
    shares, n = as_flag("shares", shares), len(y)
    if not n:
        raise EmptyInputError("y has no rows")
    true, guessed = read_labels(y, n), read_labels(predicted, n)
    weights = None if sample_weight is None else read_weights(sample_weight, n)
    require_aligned(None, y=y, predicted=predicted, sample_weight=sample_weight)
    classes = join_classes([true.classes, guessed.classes])
    count = len(classes)
    rows, columns = (places_in(classes, each.classes)[each.codes] for each in (true, guessed))
    table = np.bincount(rows * count + columns, weights, count * count).reshape(count, count)
    place = {name: k for k, name in enumerate(classes.tolist())}
    declared = [] if true.declared is None else true.declared.tolist()
    names = [name for name in dict.fromkeys([*declared, *place]) if name in place]
    table = table[np.ix_(*[[place[name] for name in names]] * 2)]
    totals = table.sum(axis=1, keepdims=True)
    parts = table / np.where(totals > 0, totals, 1)

    ax = axes_for(ax, min(2.0 + 0.3 * count, 12.0), square=True)
    ax.imshow(parts, cmap="Blues", vmin=0, vmax=1)
    for i, j in np.argwhere(table).tolist() if count <= MOST_WRITTEN else ():
        cell = table[i, j]
        text = f"{parts[i, j]:.0%}" if shares else f"{cell:,.{0 if cell == int(cell) else 1}f}"
        ax.text(
            j, i, text, ha="center", va="center", color="white" if parts[i, j] > 0.55 else "black",
            fontsize="medium" if count <= 8 else "x-small", **PLAIN,
        )  # fmt: skip
    ticks = range(0, count, -(-count // MOST_NAMED))
    texts = [label(names[k], 20, 1) for k in ticks]
    crowded = max(map(len, texts)) * len(texts) > 40
    slant: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
    ax.set_xticks(ticks, texts, fontsize="small", **PLAIN, **(slant if crowded else {}))
    ax.set_yticks(ticks, texts, fontsize="small", **PLAIN)
    ax.tick_params(length=0)
    ax.grid(False)
    ax.set(xlabel="Predicted class", ylabel="True class")
    return ax
