"""Only a library that is absent draws the advice to install it."""

from importlib import import_module

import pytest

from discrim._optional import needing


def test_an_absent_library_names_its_extra():
    with pytest.raises(ModuleNotFoundError, match=r"discrim\[extra\]"), needing("absent", "extra"):
        import_module("absent.part")


@pytest.mark.parametrize("code", ["from json import Alias", "import json.Alias", "import Alias"])
def test_a_library_that_is_too_old_or_broken_keeps_its_own_error(code):
    with pytest.raises(ImportError, match="Alias"), needing("json", "extra"):
        exec(code)
