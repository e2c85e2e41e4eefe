"""Task graphs over the chunks of collections."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from typing import Any
from uuid import uuid4

from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph
from dask.optimization import cull
from dask.task_spec import Alias, DataNode, Task, TaskRef
from dask.utils import ensure_dict

from discrim.dask._collections import is_array

# Dask is only partly typed.
_Delayed: Any = Delayed
_cull: Any = cull
_ensure_dict: Any = ensure_dict
_HighLevelGraph: Any = HighLevelGraph

MOST_FUSED = 32  # Beyond this, the tasks that make a chunk are worth running side by side.


class Graph:
    """Tasks on the chunks of collections.

    `dask.delayed` would copy the collections' layers for each task, which takes quadratic time
    for an array that was joined from many files.
    """

    def __init__(self) -> None:
        self._tasks: dict[str, Any] = {}
        self._sources: list[Any] = []

    def copy(self) -> Graph:
        twin = Graph()
        twin._tasks, twin._sources = dict(self._tasks), list(self._sources)
        return twin

    def blocks(self, collection: Any) -> list[Any]:
        # Optimised one by one, X and y would each repeat the steps that they share, and a shuffle
        # among those could give their rows different orders.
        blocks = collection.to_delayed(optimize_graph=False)
        blocks = blocks.ravel() if is_array(collection) else blocks
        self._sources.append(blocks[0])
        return [TaskRef(block.key) for block in blocks]

    def add(self, step: str, function: Callable[..., object], *arguments: Any) -> Any:
        key = f"discrim-{step}-{uuid4().hex}"
        self._tasks[key] = Task(key, function, *arguments)
        return TaskRef(key)

    def compute(self, result: Any, visits: list[Any]) -> Any:
        graph = _HighLevelGraph.from_collections(result.key, self._tasks, self._sources)
        # Annotations may tie tasks to workers, and fusion would lose them.
        if not any(layer.annotations for layer in graph.layers.values()):
            graph = _fused(graph, result.key, [visit.key for visit in visits])
        return _Delayed(result.key, graph).compute()


def _fused(layers: Any, result: str, visits: list[str]) -> dict[Any, Any]:
    """Join each visit with the few tasks that serve it alone, so that their rows cannot travel.

    Dask's own fusion leaves apart the separate tasks that make a chunk of X and its labels.
    """
    graph, needs = _cull(_ensure_dict(layers), [result])
    users = Counter(key for keys in needs.values() for key in set(keys))
    for visit in visits:
        group, uses = [visit], Counter[Any]()
        for key in group:  # It grows as it is walked.
            for need in set(needs[key]):
                uses[need] += 1
                if uses[need] == users[need] and _is_node(graph[need], need):
                    group.append(need)
        if 1 < len(group) <= MOST_FUSED:
            graph[visit] = Task.fuse(*[graph.pop(key) for key in group], key=visit)
    return graph  # type: ignore[no-any-return]


def _is_node(value: Any, key: Any) -> bool:
    """Futures, which hold persisted chunks, are not, nor are tasks in Dask's older form."""
    return isinstance(value, Task | Alias | DataNode) and value.key == key
