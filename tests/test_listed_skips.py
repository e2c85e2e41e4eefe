"""The plugin that keeps CI from passing by skipping."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

LISTED_REASON = "the khan data is not part of the project"


@pytest.mark.parametrize(
    ("file", "code", "status"),
    [
        ("test_reference.py", f"def test_a(): pytest.skip({LISTED_REASON!r})", 0),
        ("test_other.py", f"def test_a(): pytest.skip({LISTED_REASON!r})", 1),
        ("test_reference.py", "def test_a(): pytest.importorskip('absent')", 1),
        ("test_reference.py", "pytest.importorskip('absent')", 1),
    ],
)
def test_only_a_listed_skip_passes(tmp_path, file, code, status):
    (tmp_path / file).write_text(f"import pytest\n{code}\n")
    (tmp_path / "test_passing.py").write_text("def test_b(): pass\n")
    result = subprocess.run(
        [sys.executable, "-m", "pytest", "-p", "listed_skips"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(Path(__file__).parent)},
        capture_output=True,
        text=True,
    )
    assert "1 passed, 1 skipped" in result.stdout
    assert (result.returncode, "does not list" in result.stdout) == (status, bool(status))
