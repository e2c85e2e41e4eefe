"""Fit and predict on Dask arrays and data frames.

Each chunk is reduced to its class statistics where it lies, and these are merged in a tree. The
model is solved in the calling process, which asks for more passes only if it needs them.
"""

from __future__ import annotations

import copy
import math
import operator
import sys
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial, reduce
from itertools import accumulate, pairwise
from typing import Any, NamedTuple, TypeVar
from uuid import uuid4

import numpy as np

from discrim._classifier import Classifier
from discrim._estimator import State
from discrim._fit.rows import Rows
from discrim._fit.sample import combine, observe
from discrim._io.features import read_features
from discrim._io.training import read_chunk
from discrim._kernels.pool import thread_count
from discrim._threads import threads
from discrim._types import Floats
from discrim.errors import (
    DimensionMismatchError,
    DiscrimError,
    EmptyInputError,
    InvalidInputError,
    NonFiniteError,
)
from discrim.lda import LDA
from discrim.statistics import ClassStatistics

try:
    import dask
    import dask.array
    from dask.base import get_scheduler, is_dask_collection
    from dask.delayed import Delayed, delayed
    from dask.highlevelgraph import HighLevelGraph
    from dask.local import get_sync
    from dask.optimization import cull
    from dask.sizeof import sizeof
    from dask.system import CPU_COUNT
    from dask.task_spec import Alias, DataNode, Task, TaskRef
    from dask.utils import ensure_dict
except ImportError as error:
    raise ImportError('discrim.dask needs Dask: pip install "discrim[dask]"') from error

__all__ = ["fit", "predict", "predict_proba", "statistics", "transform"]

C = TypeVar("C", bound=Classifier[Any])
T = TypeVar("T")

FAN_IN = 8  # Results that one task of the tree merges.
MOST_FUSED = 32  # Beyond this, the tasks that make a chunk are worth running side by side.

# Dask is only partly typed.
_delayed: Any = delayed
_Delayed: Any = Delayed
_cull: Any = cull
_ensure_dict: Any = ensure_dict
_HighLevelGraph: Any = HighLevelGraph
_get_scheduler: Any = get_scheduler
_sizeof: Any = sizeof
_map_blocks: Any = dask.array.map_blocks


def fit(model: C, X: Any, y: Any, sample_weight: Any = None) -> C:
    """Fit an `LDA` or a `QDA` on the current Dask scheduler, and return it.

    Parameters
    ----------
    X : Dask array or data frame
        Ledoit–Wolf and ill-conditioned data compute it more than once.
    y, sample_weight : Dask arrays or series, or sequences in memory
        They are matched to the rows of X by position, whatever their chunks or index.
    """
    _require_model(model)
    chunks = _Chunks(X, y, sample_weight)
    sample = chunks.statistics(model._PER_CLASS)._sample
    if sample is None:
        raise EmptyInputError("X has no rows of positive weight; it needs some")
    return model._adopt(sample.with_remote(chunks))


def statistics(
    X: Any, y: Any, sample_weight: Any = None, *, per_class: bool = False
) -> ClassStatistics:
    """Return the class statistics from one pass, for `fit_statistics` or to add to others."""
    return _Chunks(X, y, sample_weight).statistics(ClassStatistics(per_class).per_class)


def predict(model: Classifier[Any], X: Any, **options: Any) -> Any:
    """The model's `predict`, lazily: an array for an array, and a series for a data frame."""
    return _lazily(model, "predict", X, options)


def predict_proba(model: Classifier[Any], X: Any, **options: Any) -> Any:
    """The model's `predict_proba`, lazily. A data frame gives one with a column for each class."""
    return _lazily(model, "predict_proba", X, options)


def transform(model: LDA, X: Any, **options: Any) -> Any:
    """The model's `transform`, lazily. A data frame gives one with columns LD1, LD2 and so on."""
    if not isinstance(model, LDA):
        raise InvalidInputError(f"transform needs an LDA, not {type(model).__name__}")
    return _lazily(model, "transform", X, options)


def _require_model(model: object) -> None:
    if not isinstance(model, Classifier):
        raise InvalidInputError(f"expected a discrim.LDA or QDA, not {type(model).__name__}")


# Collections.


def _is_array(collection: object) -> bool:
    return isinstance(collection, dask.array.Array)


def _by_rows(X: Any) -> Any:
    """Check X, and give each of its chunks every column."""
    if not (_is_array(X) or (is_dask_collection(X) and hasattr(X, "map_partitions"))):
        raise InvalidInputError(
            f"X must be a Dask array or data frame, not {type(X).__name__}; "
            "for data in memory, call the model's own method"
        )
    if X.ndim != 2:
        raise InvalidInputError(f"X must have two dimensions, rows by columns, but has {X.ndim}")
    return _whole_rows(X) if _is_array(X) else X


def _whole_rows(array: Any) -> Any:
    if array.numblocks[1] == 1:
        return array
    if math.isnan(array.shape[1]):
        array = array.copy().compute_chunk_sizes()
    return array.rechunk({1: -1}, method="tasks")


def _known_sizes(collection: Any) -> tuple[int, ...] | None:
    """The rows in each chunk, if they are known without computing."""
    known = _is_array(collection) and not math.isnan(collection.shape[0])
    return collection.chunks[0] if known else None


def _sizes(collection: Any) -> tuple[int, ...]:
    if (known := _known_sizes(collection)) is not None:
        return known
    graph = _Graph()
    sizes = [graph.add("size", _length, block) for block in graph.blocks(collection)]
    return tuple(graph.compute(graph.add("sizes", _listed, *sizes), sizes))


def _length(block: Any) -> int:
    return int(block.shape[0])


def _listed(*values: T) -> list[T]:
    return list(values)


def _recut(graph: _Graph, values: Any, sizes: Sequence[int], subject: str) -> list[Any]:
    """Cut labels or weights, lazy or in memory, into chunks of the given sizes."""
    edges = list(accumulate(sizes, initial=0))
    lazy = is_dask_collection(values)
    own = list(accumulate(_sizes(values), initial=0)) if lazy else [0, len(values)]
    if own[-1] != edges[-1]:
        raise DimensionMismatchError(edges[-1], own[-1], f"{subject}, one for each row of X")
    if not lazy:
        return [getattr(values, "iloc", values)[start:stop] for start, stop in pairwise(edges)]
    blocks, cuts = graph.blocks(values), []
    for start, stop in pairwise(edges):
        first = bisect_right(own, start) - 1
        span = blocks[first : bisect_left(own, stop)]
        cuts.append(graph.add("splice", _splice, start - own[first], stop - own[first], *span))
    return cuts


def _splice(start: int, stop: int, *blocks: Any) -> Any:
    # An empty block's type may be a guess, which must not change that of the labels.
    arrays = [np.asarray(block) for block in blocks if len(block)] or [np.empty(0)]
    return (arrays[0] if len(arrays) == 1 else np.concatenate(arrays))[start:stop]


# Tasks.


class _Graph:
    """Tasks on the chunks of collections.

    `dask.delayed` would copy the collections' layers for each task, which takes quadratic time
    for an array that was joined from many files.
    """

    def __init__(self) -> None:
        self._tasks: dict[str, Any] = {}
        self._sources: list[Any] = []

    def copy(self) -> _Graph:
        twin = _Graph()
        twin._tasks, twin._sources = dict(self._tasks), list(self._sources)
        return twin

    def blocks(self, collection: Any) -> list[Any]:
        # Optimised one by one, X and y would each repeat the steps that they share, and a shuffle
        # among those could give their rows different orders.
        blocks = collection.to_delayed(optimize_graph=False)
        blocks = blocks.ravel() if _is_array(collection) else blocks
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


class _Layout(NamedTuple):
    """What a task must know of the whole collection."""

    count: int  # type: ignore[assignment]
    accessor: str  # The attribute of X that gives one chunk.
    starts: Any  # Each chunk's first row, if it is known.
    local_threads: int

    @classmethod
    def of(cls, X: Any, sizes: Sequence[int] | None) -> _Layout:
        count = X.npartitions
        tasks = dask.config.get("num_workers", None) or CPU_COUNT
        at_once = 1 if _get_scheduler() is get_sync else min(tasks, count)
        starts = None if sizes is None else np.cumsum([0, *sizes])
        accessor = "blocks" if _is_array(X) else "partitions"
        return cls(count, accessor, starts, max(1, thread_count() // at_once))

    def threads(self) -> int:
        """One for each task, unless there are too few chunks to keep the cores busy."""
        if "distributed" in sys.modules:
            try:
                worker = sys.modules["distributed"].get_worker()
            except ValueError:
                return self.local_threads
            return max(1, int(worker.state.nthreads) // self.count)
        return self.local_threads

    def run(self, index: int, block: Any, work: Callable[[], T]) -> T:
        """Do one chunk's work. An error says where in the collection its row is."""
        try:
            with threads(self.threads()):
                return work()
        except DiscrimError as error:
            chunk = f"X.{self.accessor}[{index}]"
            if not isinstance(error, NonFiniteError):
                start = "" if self.starts is None else f", which starts at row {self.starts[index]}"
                error.add_note(f"This is in {chunk}{start}; rows are counted from its start.")
                raise
            row, subject = error.row, error.subject
            if self.starts is None:
                subject = chunk if subject == "X" else f"{subject}, beside {chunk},"
            else:
                row += int(self.starts[index])
            located = NonFiniteError(row, error.column, subject, error.column_name)
            if hasattr(block, "iloc"):
                located.add_note(f"The row's index label is {block.index[error.row]}.")
            raise located from None


class _Misaligned(Exception):
    """Chunks of unknown size, paired in the hope that they match, do not."""


def _visit(
    function: Callable[[Rows], T], layout: _Layout, index: int, X: Any, y: Any, weights: Any
) -> T | None:
    """Apply a function to one chunk. None stands for a chunk with no row of positive weight."""
    if any(not _is_scalar(v) and len(v) != _length(X) for v in (y, weights)):
        raise _Misaligned

    def work() -> T | None:
        rows = read_chunk(X, y, weights, None) if _length(X) else None
        return None if rows is None else function(rows)

    return layout.run(index, X, work)


def _merge(function: Callable[[list[T]], T], *results: T | None) -> T | None:
    present = [result for result in results if result is not None]
    with threads(1):
        return function(present) if present else None


# Statistics travel as `ClassStatistics`, since a bare sample does not pickle.


def _measure(per_class: bool, rows: Rows) -> ClassStatistics:
    return ClassStatistics._of(observe(rows, per_class, lean=True).retained, per_class)


def _combine(parts: list[ClassStatistics]) -> ClassStatistics:
    samples = [part._seen() for part in parts]
    return ClassStatistics._of(combine(samples), parts[0].per_class)


def _bytes_in(statistics: ClassStatistics) -> int:
    """Tells workers when to spill, and the scheduler what a transfer costs."""
    sample = statistics._sample
    samples = () if sample is None else (sample, *sample.parts)
    return sum(
        each.moments.scatter.nbytes
        + 2 * each.moments.anchors.nbytes
        + sum(
            8 * math.prod(chunk.table.shape) for chunk in each.chunks if not chunk.table.is_sparse
        )
        for each in samples
    )


_sizeof.register(ClassStatistics, _bytes_in)


class _Chunks:
    """X, y and the weights, cut alike: the `Remote` rows of a sample."""

    def __init__(self, X: Any, y: Any, sample_weight: Any) -> None:
        self._X = _by_rows(X)
        if _is_scalar(y):
            raise InvalidInputError(f"y must hold one label for each row, not {y!r:.40}")
        self._given = {
            "labels in y": _checked(y, "y"),
            "sample weights": _checked(sample_weight, "sample_weight"),
        }
        self._align(_known_sizes(self._X))

    def _align(self, sizes: tuple[int, ...] | None) -> None:
        def matches(values: Any) -> bool:
            if not is_dask_collection(values):
                return _is_scalar(values)
            return values.npartitions == self._X.npartitions and _known_sizes(values) == sizes

        if sizes is None and not all(map(matches, self._given.values())):
            return self._align(_sizes(self._X))
        self._layout = _Layout.of(self._X, sizes)
        self._graph = graph = _Graph()
        self._blocks = [graph.blocks(self._X)]
        for subject, values in self._given.items():
            if _is_scalar(values):
                self._blocks.append([values] * self._layout.count)
            elif matches(values):
                self._blocks.append(graph.blocks(values))
            else:
                self._blocks.append(_recut(graph, values, sizes or (), subject))

    def _reduce(self, function: Callable[[Rows], T], merge: Callable[[list[T]], T]) -> T | None:
        graph = self._graph.copy()
        results = visits = [
            graph.add("visit", _visit, function, self._layout, index, *chunk)
            for index, chunk in enumerate(zip(*self._blocks, strict=True))
        ]
        while len(results) > 1:
            groups = (results[i : i + FAN_IN] for i in range(0, len(results), FAN_IN))
            results = [graph.add("merge", _merge, merge, *group) for group in groups]
        return graph.compute(results[0], visits)  # type: ignore[no-any-return]

    def statistics(self, per_class: bool) -> ClassStatistics:
        measure = partial(_measure, per_class)
        try:
            result = self._reduce(measure, _combine)
        except _Misaligned:
            self._align(_sizes(self._X))
            result = self._reduce(measure, _combine)
        return ClassStatistics(per_class) if result is None else result

    def total(self, function: Callable[[Rows], Floats]) -> Floats:
        total: Floats | None = self._reduce(function, partial(reduce, operator.add))
        if total is None:
            raise InvalidInputError("X gave no rows when it was computed again; persist it")
        return total


def _is_scalar(values: Any) -> bool:
    """Whether this is None, or one weight for every row."""
    return values is None or np.isscalar(values) or getattr(values, "ndim", None) == 0


def _checked(values: Any, name: str) -> Any:
    if is_dask_collection(values):
        if not hasattr(values, "npartitions") or values.ndim not in (1, 2):
            raise InvalidInputError(f"{name} must be a Dask array or series with one column")
        if _is_array(values) and values.ndim == 2:
            return _whole_rows(values)
    elif not (_is_scalar(values) or hasattr(values, "__len__")):
        raise InvalidInputError(f"{name} must be a sequence, not {type(values).__name__}")
    return values


# Prediction.


def _lazily(model: Classifier[Any], method: str, X: Any, options: dict[str, Any]) -> Any:
    _require_model(model)
    X = _by_rows(X)
    # A later fit of the model must not change the result, and its statistics need not travel.
    frozen = copy.copy(model)
    frozen._state = State(model._fitted(), None)
    # One row, here and now, checks the options and gives the result's type.
    empty = getattr(frozen, method)(frozen.means_[:1], **options)[:0]
    layout = _Layout.of(X, _known_sizes(X))
    if not _is_array(X):  # The optimiser may join partitions before they are numbered.
        layout = layout._replace(accessor="optimize().partitions")
    answer = _delayed(_Answer(frozen, method, options, empty, layout), traverse=False)
    if not _is_array(X):
        read_features(X._meta, frozen._columns(), allow_empty=True)
        names = None
        if method != "predict":
            axes = [f"LD{j + 1}" for j in range(empty.shape[1])]
            names = axes if method == "transform" else frozen.classes_.tolist()
        meta = _labelled(empty, X._meta.index, names)
        return X.map_partitions(_answer_frame, answer, names, meta=meta)
    if not math.isnan(X.shape[1]) and X.shape[1] != frozen.n_features_in_:
        raise DimensionMismatchError(frozen.n_features_in_, X.shape[1], "columns in X")
    return _map_blocks(
        _answer_array, X, answer, chunks=(X.chunks[0], *[(size,) for size in empty.shape[1:]]),
        drop_axis=[1] if empty.ndim == 1 else None, meta=empty,
    )  # fmt: skip


class _Answer:
    """A model's method with its options. It is one key of the graph, sent to a worker once."""

    def __init__(
        self, model: Any, method: str, options: dict[str, Any], empty: Any, layout: _Layout
    ) -> None:
        self.model, self.method, self.options = model, method, options
        self.empty, self.layout = empty, layout

    def of(self, block: Any, index: int) -> Any:
        if not _length(block):
            return self.empty
        method = getattr(self.model, self.method)
        return self.layout.run(index, block, partial(method, block, **self.options))


def _answer_array(block: Any, answer: _Answer, block_id: Any = None) -> Any:
    return answer.of(block, block_id[0])


def _answer_frame(block: Any, answer: _Answer, names: Any, partition_info: Any = None) -> Any:
    return _labelled(answer.of(block, partition_info["number"]), block.index, names)


def _labelled(values: Any, index: Any, names: Any) -> Any:
    import pandas as pd  # type: ignore[import-untyped, unused-ignore]

    if names is None:
        return pd.Series(
            values, index, dtype=values.dtype if values.dtype.kind in "iufb" else object
        )
    return pd.DataFrame(values, index, names, copy=False)
