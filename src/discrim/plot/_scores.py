"""The rows in discriminant space, and the regions that a model divides it into."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from discrim._data.arguments import as_number
from discrim._data.finite import require_finite
from discrim._data.names import feature_labels
from discrim._estimator import matrix_for
from discrim._kernels.lda.scatter import to_dense
from discrim._kernels.linalg.matmul import inner
from discrim._types import Floats
from discrim.errors import InvalidParameterError
from discrim.lda import LDA
from discrim.plot._axes import axis_name, chosen_axes, require_lda
from discrim.plot._classes import Groups
from discrim.plot._style import PLAIN, label
from discrim.qda import QDA

GRID_SIDE = 200
SHADE = 0.15


def projection(
    model: LDA,
    X: Any,
    y: Any,
    *,
    components: int | Iterable[int] | None = None,
    level: float | None = 0.95,
    ax: Axes | None = None,
) -> Axes:
    """Draw the rows on two discriminant axes, or their histograms on one.

    Parameters
    ----------
    model : a fitted LDA
    X, y : the rows to draw, which need not be those of the fit
    components : one or two axis numbers, optional
        Counted from 1, as in "LD1". By default the first two.
    level : float between 0 and 1, or None for no ellipses
        Each ellipse holds this share of a Gaussian fitted to the class's own points.
    ax : matplotlib Axes, optional
        By default those of a new figure.

    Returns
    -------
    Axes
    """
    columns = chosen_axes(require_lda(model), components)
    if len(columns) > 2:
        raise InvalidParameterError("components", "a projection shows one or two axes")
    if level is not None and as_number("level", level, 1) in (0, 1):
        raise InvalidParameterError("level", "must lie strictly between 0 and 1, or be None")
    groups = Groups(np.asarray(model.transform(X))[:, columns], y, model.classes_)
    ax = groups.draw(ax)
    _name_axes(ax, [axis_name(model, column) for column in columns])
    if len(columns) == 2:
        if level is not None:
            groups.ellipses(ax, level)
        ax.set_aspect("equal", adjustable="datalim")  # Distances on the page are Mahalanobis's.
    return ax


def regions(
    model: LDA | QDA,
    X: Any,
    y: Any,
    *,
    feature_names: Iterable[object] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Shade the region of each class, and draw the rows on top.

    A model of one or two features is drawn on those features. An LDA of more is drawn on its
    first two axes, with the rule of ``predict(X, n_components=2)``: up to three classes, that is
    the full rule. Two classes have one axis, and get histograms.

    Parameters
    ----------
    model : a fitted LDA or QDA
    X, y : the rows to draw, which need not be those of the fit
    feature_names : one name for each column, optional
    ax : matplotlib Axes, optional
        By default those of a new figure.

    Returns
    -------
    Axes
    """
    if not isinstance(model, QDA):
        require_lda(model)
    fitted, p = model._solved(), model.n_features_in_
    features = feature_labels(feature_names, fitted.names, p)
    score: Callable[[Floats], Floats]
    if p <= 2:
        matrix = matrix_for(fitted, X)
        require_finite(matrix, fitted.names)
        points, names, score = to_dense(matrix), list(features), model.predict_log_proba
    elif isinstance(model, LDA):
        count = max(1, min(2, len(model._solved().axes.directions), model.reduced_rank or 2))
        points = np.asarray(model.transform(X, n_components=count))
        names = [axis_name(model, column) for column in range(count)]
        centroids = np.asarray(model.transform(model.means_, n_components=count))
        intercepts = fitted.log_priors - np.square(centroids).sum(axis=1) / 2
        score = lambda grid: inner(grid, centroids) + intercepts  # noqa: E731
    else:
        raise InvalidParameterError(
            "model", f"QDA of {p} features has no plane to draw; fit it to two, or to LDA's axes"
        )

    groups = Groups(points, y, model.classes_)
    ax = groups.draw(ax)
    _name_axes(ax, names)
    _shade(ax, score, len(names), groups.colours)
    return ax


def _name_axes(ax: Axes, names: list[str]) -> None:
    for name, axis in zip(names, (ax.xaxis, ax.yaxis), strict=False):
        axis.set_label_text(label(name, 50), **PLAIN)


def _shade(
    ax: Axes, score: Callable[[Floats], Floats], dimensions: int, colours: list[Any]
) -> None:
    """Contour each class's lead over the rest, which gives smooth borders from a coarse grid."""
    limits = ax.get_xlim(), ax.get_ylim()
    xs = np.linspace(*limits[0], GRID_SIDE if dimensions == 2 else 10 * GRID_SIDE)
    ys = np.linspace(*limits[1], GRID_SIDE if dimensions == 2 else 2)
    grid = np.stack(np.meshgrid(xs, ys)[:dimensions], axis=-1).reshape(-1, dimensions)
    scores = score(grid).reshape(len(ys), len(xs), -1)
    second, first = np.moveaxis(np.partition(scores, -2)[..., -2:], -1, 0)
    winners = scores.argmax(axis=-1)
    for k in np.unique(winners).tolist():
        lead = scores[..., k] - np.where(winners == k, second, first)
        ax.contourf(xs, ys, lead, [0, lead.max() + 1], colors=[colours[k]], alpha=SHADE, zorder=0)
        if lead.min() < 0 < lead.max():
            ax.contour(xs, ys, lead, [0], colors="0.45", linewidths=0.6, zorder=0.5)
    ax.set(xlim=limits[0], ylim=limits[1])
