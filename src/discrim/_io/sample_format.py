"""Statistics, with any rows that they keep, as trees for files and pickles.

A change to what is written here needs a new format version, a migration and a fixture.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from discrim._fit.moments import Moments
from discrim._fit.rows import Rows
from discrim._fit.sample import Sample
from discrim._fit.tables import SparseRows, Stored, as_table, copy_of
from discrim._io.fields import Fields, damaged, plain_labels

Tree = dict[str, Any]


def write_sample(sample: Sample) -> Tree:
    moments = sample.moments.about_means()
    return {
        "classes": plain_labels(moments.classes),
        "names": None if moments.names is None else list(moments.names),
        "counts": moments.counts.astype(np.int64),
        "totals": moments.totals,
        "anchors": moments.anchors,
        "deviations": moments.deviations,
        "scatter": np.ascontiguousarray(moments.scatter),
        "units": moments.units,
        "eps": np.full(moments.n_features, moments.eps),
        "rows": None if sample.rows is None else _write_rows(sample.rows),
        "parts": [write_sample(part) for part in sample.parts] or None,
    }


def _write_rows(rows: Rows) -> Tree:
    stored = copy_of(rows.table, rows.dtype)
    tree: Tree = {"codes": rows.codes, "weights": rows.weights, "dense": stored}
    if isinstance(stored, SparseRows):
        tree |= {
            "dense": None,
            "values": stored.values,
            "indices": stored.indices.astype(np.int64),
            "row_starts": stored.row_starts.astype(np.int64),
        }
    return tree


def read_sample(fields: Fields) -> Sample:
    moments = _read_moments(fields)
    chunks = (_read_rows(fields.child("rows"), moments),) if fields.has("rows") else ()
    parts = []
    if fields.has("parts"):
        for k, child in enumerate(fields.children("parts", len(moments.classes))):
            if child.has("parts"):
                raise damaged("parts")
            parts.append(read_sample(child))
            own = parts[-1].moments
            if own.n_features != moments.n_features or (
                own.classes.tolist() != moments.classes[k : k + 1].tolist()
            ):
                raise damaged("parts")
    if not (moments.is_full or chunks or parts):
        raise damaged("scatter")
    return Sample(moments, chunks, tuple(parts))


def _read_moments(fields: Fields) -> Moments:
    classes, eps = fields.classes(least=1), fields.floats("eps", None, least=1e-17)
    k, p = len(classes), len(eps)
    full = fields.value("scatter", np.ndarray).ndim == 2
    moments = Moments(
        classes,
        fields.array("counts", (k,), np.int64).astype(np.intp),
        fields.floats("totals", k, least=5e-324),
        fields.floats("anchors", k, p),
        fields.floats("deviations", k, p),
        fields.floats("scatter", *[p] * (1 + full)),
        fields.floats("units", p, least=1e-308) if fields.has("units") else None,
        eps,
        fields.names(p),
    )
    if not p or moments.counts.min() < 1 or moments.squares.min() < 0:
        raise damaged("statistics")
    return moments


def _read_rows(fields: Fields, moments: Moments) -> Rows:
    codes = fields.array("codes", (None,), np.int32)
    n, p = len(codes), moments.n_features
    if not np.array_equal(np.unique(codes), np.arange(len(moments.classes))):
        raise damaged("codes")
    weights = fields.floats("weights", n, least=5e-324) if fields.has("weights") else None
    stored: Stored
    if fields.has("dense"):
        stored = values = fields.array("dense", (n, p))
    else:
        values = fields.floats("values", None)
        indices = fields.array("indices", (len(values),), np.int64).astype(np.intp)
        starts = fields.array("row_starts", (n + 1,), np.int64).astype(np.intp)
        stored = SparseRows(values, indices, starts, p)
    try:
        table = as_table(stored)
    except (TypeError, ValueError) as error:
        raise damaged("rows") from error
    if not np.isfinite(values).all():
        raise damaged("rows")
    rows = Rows(
        table, values.dtype, moments.eps, moments.names, moments.classes, codes, weights,
        moments.counts, moments.totals, owned=True,
    )  # fmt: skip
    return rows.relabelled(moments.classes, codes, weights)
