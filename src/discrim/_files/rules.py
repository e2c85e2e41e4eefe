"""Fitted models and their parameters as trees, for files and pickles. See docs/model-files.md.

A change to what is written here needs a new format version, a migration and a fixture.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from discrim._files.fields import Fields, damaged, plain_labels
from discrim._models.settings import CHECKS
from discrim._rule.axes import Axes
from discrim._rule.gaussian import LinearModel, Model, QuadraticModel
from discrim._solve.null_space import Separators
from discrim._solve.solvers import Solution
from discrim._solve.whitener import SubspaceWhitener, Whitener
from discrim.errors import ComputationError, InvalidParameterError
from discrim.options import CV, OAS, Adaptive, LedoitWolf, Manual, Shrinkage

Tree = dict[str, Any]

RULES = {rule.__name__: rule for rule in (Manual, LedoitWolf, OAS, CV, Adaptive)}


def write_parameters(parameters: dict[str, Any]) -> Tree:
    tree = dict(parameters)
    if tree["shrinkage"] is not None:
        tree["shrinkage"] = _write_shrinkage(tree["shrinkage"])
    priors = tree["priors"]
    if isinstance(priors, dict):
        text = all(isinstance(label, str) for label in priors)
        labels = list(priors) if text else np.array(list(priors))
        tree["priors"] = {"labels": labels, "values": list(priors.values())}
    return tree


def read_parameters(fields: Fields, names: Sequence[str]) -> dict[str, Any]:
    values = dict(fields.tree)
    if values.keys() != set(names):
        raise damaged("parameters")
    if fields.has("shrinkage"):
        values["shrinkage"] = _read_shrinkage(fields.child("shrinkage"))
    try:
        if isinstance(values["priors"], dict):
            priors = fields.child("priors")
            labels = priors.labels("labels").tolist()
            values["priors"] = dict(zip(labels, priors.value("values", list), strict=True))
        return {name: CHECKS[name](name, value) for name, value in values.items()}
    except (ValueError, OverflowError) as error:
        raise damaged("parameters") from error


def _write_shrinkage(rule: Shrinkage) -> Tree:
    return {"rule": type(rule).__name__, **vars(rule)}


def _read_shrinkage(fields: Fields) -> Shrinkage:
    arguments = {key: value for key, value in fields.tree.items() if key != "rule"}
    try:
        return RULES[fields.value("rule", str)](**arguments)
    except (KeyError, TypeError, InvalidParameterError) as error:
        raise damaged("shrinkage") from error


def _read_amount(fields: Fields) -> Manual:
    rule = _read_shrinkage(fields)
    if not isinstance(rule, Manual):
        raise damaged("shrinkage")
    return rule


def _write_whitener(whitener: Whitener) -> Tree:
    tree: Tree = {
        "whitening": whitener.whitening,
        "covariance": whitener.make_covariance(),
        "basis": None,
    }
    if isinstance(whitener, SubspaceWhitener):
        tree |= {
            "basis": whitener.basis,
            "scales": whitener.scales,
            "fills_space": whitener.fills_space,
        }
    return tree


def _read_whitener(fields: Fields, p: int) -> Whitener:
    basis = fields.floats("basis", None, p) if fields.has("basis") else None
    size = p if basis is None else len(basis)
    whitening = fields.floats("whitening", None, size)
    covariance = fields.array("covariance", (size, size), np.float64)  # It may have overflowed.
    fills_space = basis is not None and fields.value("fills_space", bool)
    if len(whitening) > size or (fills_space and len(whitening) < size):
        raise damaged("whitening")
    if basis is None:
        return Whitener(whitening, lambda: covariance)
    scales = fields.floats("scales", p, least=0)
    return SubspaceWhitener(whitening, lambda: covariance, scales, basis, fills_space)


def write_model(model: Model) -> Tree:
    assert isinstance(model, LinearModel | QuadraticModel)
    tree = {
        "classes": plain_labels(model.classes),
        "names": None if model.names is None else list(model.names),
        "priors": model.priors,
        "means": model.means,
        "centre": model.centre,
        "offsets": model.offsets,
        "separators": model.separators.directions,
        "levels": model.separators.levels,
    }
    if isinstance(model, QuadraticModel):
        return tree | {
            "metrics": [_write_whitener(whitener) for whitener in model.whiteners],
            "log_dets": model.log_dets,
            "shrinkages": [_write_shrinkage(rule) for rule in model.shrinkages],
        }
    has_whitener = model.solution.whitener_is_small
    return tree | {
        "coefficients": model.solution.coefficients,
        "spread": model.solution.spread,
        "shrinkage": _write_shrinkage(model.shrinkage),
        "n_components": model.n_components,
        "axes": model.axes.directions,
        "axis_variances": model.axes.variances,
        "metric": _write_whitener(model.whitener) if has_whitener else None,
        "rank": model.rank - len(model.separators.directions) if has_whitener else None,
    }


def _read_common(fields: Fields) -> tuple[dict[str, Any], Separators]:
    classes, centre = fields.classes(least=2), fields.floats("centre", None)
    k, p = len(classes), len(centre)
    priors = fields.floats("priors", k, least=0)
    if not p or priors.max() > 1 or abs(priors.sum() - 1) > 1e-9:
        raise damaged("priors" if p else "centre")
    directions = fields.floats("separators", None, p)
    common: dict[str, Any] = {
        "classes": classes,
        "names": fields.names(p),
        "priors": priors,
        "means": fields.floats("means", k, p),
        "centre": centre,
        "offsets": fields.floats("offsets", k, p),
        "notices": [],
    }
    return common, Separators(directions, fields.floats("levels", k, len(directions)))


def read_linear(fields: Fields) -> LinearModel:
    common, separators = _read_common(fields)
    k, p = common["means"].shape
    whitener = _read_whitener(fields.child("metric"), p) if fields.has("metric") else None

    def make_whitener() -> Whitener:
        if whitener is None:
            raise ComputationError(
                "this model was saved without its covariance, which LSQR never formed and is "
                "too large to store; fit it again for distances, rank_ or covariance_"
            )
        return whitener

    solution = Solution(
        fields.floats("coefficients", k + 1, p), fields.floats("spread", p, least=0), make_whitener,
        separators, [], fields.count("rank", 0, p), None, whitener is not None,
    )  # fmt: skip
    directions = fields.floats("axes", None, p)
    n_components = fields.count("n_components", 1, len(directions))
    model = LinearModel(
        **common,
        solution=solution,
        shrinkage=_read_amount(fields.child("shrinkage")),
        n_components=n_components,
    )
    vars(model)["axes"] = Axes(
        directions, fields.floats("axis_variances", len(directions), least=0)
    )
    return model


def read_quadratic(fields: Fields) -> QuadraticModel:
    common, separators = _read_common(fields)
    k, p = common["means"].shape
    whiteners = [_read_whitener(child, p) for child in fields.children("metrics", k)]
    if len({whitener.rank for whitener in whiteners}) > 1:
        raise damaged("metrics")
    return QuadraticModel(
        **common,
        whiteners=whiteners,
        log_dets=fields.floats("log_dets", k),
        separators=separators,
        shrinkages=tuple(_read_amount(child) for child in fields.children("shrinkages", k)),
    )
