"""A pytest plugin for emulators, whose arithmetic is slow: it drops the tests of large matrices."""

import math

LARGEST_SIDE = 130


def is_large(value):
    if isinstance(value, tuple):
        return math.prod(side for side in value if isinstance(side, int)) > LARGEST_SIDE**2
    return isinstance(value, int) and value > LARGEST_SIDE


def pytest_collection_modifyitems(config, items):
    def has_large_size(item):
        parameters = item.callspec.params if hasattr(item, "callspec") else {}
        return any(is_large(parameters.get(name)) for name in ("n", "p", "size", "shape"))

    config.hook.pytest_deselected(items=list(filter(has_large_size, items)))
    items[:] = [item for item in items if not has_large_size(item)]
