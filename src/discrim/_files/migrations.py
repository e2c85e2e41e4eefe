"""Bring the content of an older file up to the current format, one version at a time.

The readers then know only the current format. What a file lacks takes the value that gives that
file's behaviour, which need not be today's default. A step may assume that the content is sound:
the archive reports any error as a damaged file.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

Tree = dict[str, Any]
Step = Callable[[Tree], None]


def _add_parameters(**values: Any) -> Step:
    return lambda content: content["parameters"].update(values)


# By the version that they start from, then by the kind of file.
MIGRATIONS: dict[int, dict[str, list[Step]]] = {
    1: {
        "LDA": [_add_parameters(reduced_rank=None, costs=None)],
        "QDA": [_add_parameters(costs=None)],
        "ClassStatistics": [],
    },
}
VERSION = len(MIGRATIONS) + 1


def migrate(content: Tree, version: int) -> Tree:
    for start in range(version, VERSION):
        for step in MIGRATIONS[start][content["kind"]]:
            step(content)
    return content
