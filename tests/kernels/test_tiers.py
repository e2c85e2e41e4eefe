"""Run the kernels' tests on each lower instruction set that this CPU has."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from discrim._kernels.runtime import dispatch

LOWER = dispatch.supported[: dispatch.supported.index(dispatch.active)]


def python(tier, *arguments):
    environment = os.environ | {"DISCRIM_SIMD": tier}
    return subprocess.run(
        [sys.executable, *arguments], env=environment, capture_output=True, text=True
    )


@pytest.mark.parametrize("tier", LOWER)
def test_kernels_on_a_lower_tier(tier):
    shown = python(tier, "-c", "import discrim; discrim.show_config()").stdout
    assert f"instruction set: {tier} " in shown
    here = Path(__file__)
    result = python(tier, "-m", "pytest", "-qx", str(here.parent), "--ignore", str(here))
    assert result.returncode == 0, result.stdout[-3000:]


def test_an_unknown_tier_is_refused():
    assert "invalid DISCRIM_SIMD" in python("sse9", "-c", "import discrim").stderr
