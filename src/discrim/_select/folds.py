"""Deal rows into folds by an order that ignores their position, the units and the label names."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from discrim import _policy
from discrim._data.rows import LabelledRows
from discrim._summary.evidence import in_one_group, independent_units
from discrim._summary.moments import Moments
from discrim._types import Floats, Indices

MOST_SCORES = 2**19  # Rows times classes, for one candidate.


class Fold(NamedTuple):
    training: LabelledRows  # It has every class.
    scored: LabelledRows  # Held out. Its codes still number all the classes.


def most_scored(rows: LabelledRows) -> int:
    return min(_policy.MOST_SCORED, max(MOST_SCORES // len(rows.classes), 100))


def ranks(rows: LabelledRows, moments: Moments) -> Indices:
    """Number the groups, or else the rows: by class, then by distance from the class's mean."""
    keys = moments.sort_keys(rows)
    weighted = keys if rows.weights is None else keys * rows.weights
    class_keys = (np.bincount(rows.codes, weighted) / rows.totals)[rows.codes]
    if rows.groups is None:
        return _places(weighted, keys, class_keys)
    # Two groups may share a row, so no one row can stand for its group.
    labels, groups = np.unique(rows.groups, return_inverse=True)
    first_classes = np.full(len(labels), np.inf)
    np.minimum.at(first_classes, groups, class_keys)
    return _places(np.bincount(groups, weighted), first_classes)[groups]


def _places(*keys: Floats | Indices) -> Indices:
    """Each entry's place, when they are sorted by the last key first."""
    places = np.empty(len(keys[0]), np.intp)
    places[np.lexsort(keys)] = np.arange(len(places))
    return places


def deal(rows: LabelledRows, places: Indices, count: int) -> Indices:
    """Each row's fold; or -1 if that fold would take all of its class, and leave none to fit."""
    folds, classes = places % count, len(rows.classes)
    low, high = np.full(classes, count), np.full(classes, -1)
    np.minimum.at(low, rows.codes, folds)
    np.maximum.at(high, rows.codes, folds)
    return np.where((low < high)[rows.codes], folds, -1)


def evenly(picks: Indices, places: Indices, most: int) -> Indices:
    """At most so many of the picked rows, evenly spaced in their order."""
    if len(picks) <= most:
        return picks
    order = picks[np.argsort(places[picks], kind="stable")]
    return np.sort(order[((np.arange(most) + 0.5) * len(picks) / most).astype(np.intp)])


def folds_of(rows: LabelledRows, moments: Moments, just_one: bool = False) -> Iterator[Fold]:
    """As many folds as it takes to score enough rows. Where a fit is costly, ask for one."""
    places, most = ranks(rows, moments), most_scored(rows)
    units = int(places.max()) + 1
    count = min(units, max(_policy.FOLDS // (1 + just_one), units // most))
    if rows.groups is not None and (lone := np.flatnonzero(in_one_group(rows)[rows.codes])).size:
        # Scores of only the other classes would favour whichever candidate neglects these. So
        # they are dealt by row, with copies together.
        places[lone] = np.unique(moments.sort_keys(rows.picked(lone)), return_inverse=True)[1]
    folds, order = deal(rows, places, count), places
    if rows.groups is not None:
        rows, folds = _merged_within(rows, folds)
        if len(rows.codes) > most:
            order = ranks(replace(rows, groups=None), moments)
    for fold in range(1 if just_one else min(count, -(-most * count // units))):
        if len(picks := evenly(np.flatnonzero(folds == fold), order, most)):
            yield Fold(rows.take(np.flatnonzero(folds != fold)), rows.picked(picks))


def _merged_within(rows: LabelledRows, folds: Indices) -> tuple[LabelledRows, Indices]:
    """One row for the copies in each fold, so that they are scored as a weight would be."""
    distinct, sets = rows.merged()
    if distinct is rows:
        return rows, folds
    _, firsts, sets = np.unique(folds * len(sets) + sets, return_index=True, return_inverse=True)
    weights = np.bincount(sets, rows.weights).astype(float)
    return rows.picked(firsts).relabelled(rows.classes, rows.codes[firsts], weights), folds[firsts]


def folds_by_row(rows: LabelledRows, moments: Moments) -> tuple[Indices, Indices]:
    """For rows of positive weight: what is held out together, numbered; and their folds or -1."""
    units, unit_of_row, _ = independent_units(moments, rows)
    if unit_of_row is None:  # A table of counts, whose copies all count.
        units, unit_of_row = rows, np.arange(len(rows.codes))
    places = ranks(units, moments)
    return places[unit_of_row], deal(units, places, _policy.FOLDS)[unit_of_row]
