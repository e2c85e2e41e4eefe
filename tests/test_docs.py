"""The examples in the README, the manual and the docstrings run, and links lead somewhere."""

import doctest
import re
import runpy
from pathlib import Path

import pytest

import discrim.lda

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def code_of(page):
    return "\n".join(re.findall(r"^```python\n(.*?)^```", page.read_text(), re.M | re.S))


@pytest.mark.parametrize("page", list(filter(code_of, PAGES)), ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "Agg")
    exec(compile(code_of(page), page.name, "exec"), {"__name__": "__main__"})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_iris_example(capsys):
    runpy.run_path(str(ROOT / "docs" / "examples" / "iris.py"))
    assert "leave-one-out accuracy: 0.98" in capsys.readouterr().out


def test_docstring_example():
    result = doctest.testmod(discrim.lda)
    assert result.attempted
    assert not result.failed
