"""Tables of strings, as plain text or as HTML."""

from __future__ import annotations

import html
import textwrap
import unicodedata
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from discrim._data.names import printable

WIDTH = 100
MAX_ROWS = 30
LABEL_WIDTH = 40  # A longer row label wraps.
GAP = "  "
# Styles are inline, since notebook viewers and mail programs drop style sheets.
TABLE_STYLE = "border-collapse:collapse;font-variant-numeric:tabular-nums"
CELL_STYLE = "padding:0.15em 0.6em;white-space:nowrap"
HEADER_STYLE = "border-bottom:1px solid"


class Block(NamedTuple):
    """A titled table whose first column labels the rows, with notes. Any part may be empty."""

    title: str
    header: Sequence[str] = ()
    rows: Sequence[Sequence[str]] = ()
    notes: Sequence[str] = ()


def as_text(blocks: Sequence[Block], width: int) -> str:
    return "\n\n".join("\n".join(_lines(block, width)) for block in blocks)


def _lines(block: Block, width: int) -> Iterator[str]:
    yield from textwrap.wrap(block.title, width)
    if block.rows:
        yield from _table(
            [[printable(c) for c in row] for row in (block.header, *block.rows)], width
        )
    for note in block.notes:
        yield from textwrap.wrap(printable(note), width, break_on_hyphens=False)


def _table(rows: list[list[str]], width: int) -> Iterator[str]:
    """Columns that do not fit follow in further panels, which repeat the row labels."""
    room = max(8, min(LABEL_WIDTH, width // 2))
    labels = [
        textwrap.wrap(row[0], room, subsequent_indent=GAP, break_on_hyphens=False) or [""]
        for row in rows
    ]
    margin = max(_span(line) for label in labels for line in label)
    spans = [max(map(_span, column)) + len(GAP) for column in zip(*rows, strict=True)]
    panels: list[list[int]] = [[]]
    for j in range(1, len(spans)):
        if panels[-1] and margin + sum(spans[i] for i in panels[-1]) + spans[j] > width:
            panels.append([])
        panels[-1].append(j)

    for panel in panels:
        rule = "-" * (margin + sum(spans[j] for j in panel))
        yield rule if panel is panels[0] else ""
        for row, (first, *rest) in zip(rows, labels, strict=True):
            cells = "".join(" " * (spans[j] - _span(row[j])) + row[j] for j in panel)
            yield (first + " " * (margin - _span(first)) + cells).rstrip()
            yield from rest


def _span(text: str) -> int:
    """The width in a terminal, where East Asian characters take two cells and accents none."""
    if text.isascii():
        return len(text)
    return sum(
        1 + (unicodedata.east_asian_width(c) in "WF") for c in text if not unicodedata.combining(c)
    )


def as_html(blocks: Sequence[Block]) -> str:
    parts = ['<div class="discrim tex2jax_ignore mathjax_ignore">']
    for block in blocks:
        parts.append(f"<h4>{_escaped(block.title)}</h4>")
        if block.rows:
            parts.append(f'<div style="overflow-x:auto"><table style="{TABLE_STYLE}">')
            header = _html_row(block.header, "th")
            parts.append(f'<thead style="{HEADER_STYLE}">{header}</thead><tbody>')
            parts.extend(_html_row(row, "td") for row in block.rows)
            parts.append("</tbody></table></div>")
        parts.extend(f"<p>{_escaped(note)}</p>" for note in block.notes)
    return "\n".join([*parts, "</div>"])


def _html_row(row: Sequence[str], tag: str) -> str:
    label, *cells = map(_escaped, row)
    values = "".join(
        f'<{tag} style="text-align:right;{CELL_STYLE}">{cell}</{tag}>' for cell in cells
    )
    return f'<tr><th style="text-align:left;{CELL_STYLE}">{label}</th>{values}</tr>'


def _escaped(text: str) -> str:
    # For viewers that drop the classes above: MathJax does not pair dollars across elements.
    return html.escape(printable(text)).replace("$", "<span>$</span>")
