"""Parameters as trees. A value that JSON cannot hold is written by its type, whatever its name."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from discrim._data.scalars import exact_array
from discrim._files.fields import Fields, Tree, damaged, plain_labels
from discrim._models.parameters import Parameter
from discrim.errors import InvalidInputError
from discrim.options import CV, OAS, Adaptive, LedoitWolf, Manual, Shrinkage

RULES = {rule.__name__: rule for rule in (Manual, LedoitWolf, OAS, CV, Adaptive)}


def write_parameters(parameters: dict[str, Any]) -> Tree:
    return {name: write_value(value) for name, value in parameters.items()}


def read_parameters(fields: Fields, declared: Mapping[str, Parameter[Any]]) -> dict[str, Any]:
    if fields.tree.keys() != declared.keys():
        raise damaged("parameters")
    try:
        return {name: declared[name].check(name, _read_value(v)) for name, v in fields.tree.items()}
    except (KeyError, TypeError, ValueError, OverflowError) as error:
        raise damaged("parameters") from error


def read_amount(fields: Fields) -> Manual:
    try:
        amount = _read_value(fields.tree)
    except (KeyError, TypeError, ValueError, OverflowError) as error:
        raise damaged("shrinkage") from error
    if not isinstance(amount, Manual):
        raise damaged("shrinkage")
    return amount


def write_value(value: Any) -> Any:
    if isinstance(value, Shrinkage):
        return {"rule": type(value).__name__, **vars(value)}
    if isinstance(value, dict):  # Keyed by class labels, which JSON would turn into text.
        exact = exact_array(list(value))
        if exact is None:
            raise InvalidInputError(
                f"the keys {list(value)!r:.80} cannot be the classes of one model"
            )
        labels = plain_labels(exact)
        return {"labels": labels, "values": write_value(tuple(value.values()))}
    return list(map(write_value, value)) if isinstance(value, tuple) else value


def _read_value(value: Any) -> Any:
    if isinstance(value, list):
        return tuple(map(_read_value, value))
    if not isinstance(value, dict):
        return value
    fields = Fields(value)
    if "rule" in value:
        return RULES[fields.value("rule", str)](**{k: v for k, v in value.items() if k != "rule"})
    values = _read_value(fields.value("values", list))
    return dict(zip(fields.labels("labels").tolist(), values, strict=True))
