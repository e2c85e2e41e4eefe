"""One module for each family of cases."""

import importlib
import pkgutil


def all_cases():
    """Return every case by name, as a function that makes its `Contest`."""
    cases = {}
    for module in pkgutil.iter_modules(__path__):
        cases |= importlib.import_module(f"{__name__}.{module.name}").CASES
    return cases
