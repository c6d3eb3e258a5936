"""Blocks as LaTeX, for the body of a document."""

from collections.abc import Iterable, Iterator, Sequence

from bnql.display import tex
from bnql.display.blocks import Block, Drawing, Grid, Line

# A tabular cannot break across pages, so a long one is cut into several.
_ROWS_A_TABLE = 40
# The characters that an article's line holds at each size. A table takes the first that fits.
_SIZES = {60: "", 80: r"\small", 88: r"\footnotesize", 102: r"\scriptsize", 120: r"\tiny"}
_LEAST_WRAPPED = 30


def latex_of(blocks: Iterable[Block]) -> str:
    parts = [_table(block) if isinstance(block, Grid) else _line(block) for block in blocks]
    return "\n\n".join(filter(None, parts))


def _set(text: str) -> str:
    return f"${text.source}$" if isinstance(text, tex.Formula) else tex.text(text)


def _line(line: Line) -> str:
    if not line.text:
        return ""
    if isinstance(line.text, Drawing):
        return line.text.latex
    if line.style == "heading":
        return rf"\medskip\noindent\textbf{{{_set(line.text)}}}\par\nopagebreak"
    if line.style == "verbatim" and "\n" in line.text:
        lines = [rf"\mbox{{}}{tex.text(one)}" for one in line.text.split("\n")]
        return (
            "\\begin{flushleft}\\ttfamily\\scriptsize\n"
            + "\\\\\n".join(lines)
            + "\n\\end{flushleft}"
        )
    return rf"\smallskip{{\raggedright\noindent {_set(line.text)}\par}}"


def _table(grid: Grid) -> str:
    every = [grid.header, *grid.rows] if grid.header else grid.rows
    if not every:
        return ""
    widths = [max(map(len, column)) + 2 for column in zip(*every)]
    before = sum(widths[:-1])
    needed = before + (min(widths[-1], _LEAST_WRAPPED) if grid.wraps else widths[-1])
    line = min([length for length in _SIZES if length >= needed], default=max(_SIZES))
    share = max(0.2, 0.95 - before / line) if grid.wraps and sum(widths) > line else None
    opening = r"\begin{flushleft}\renewcommand{\arraystretch}{1.15}"
    if _SIZES[line]:
        opening += _SIZES[line] + r"\setlength{\tabcolsep}{0.4em}"
    # A blank first cell continues the row above, and then rules part the groups.
    is_grouped = not grid.wraps and not all(row[0] for row in grid.rows)
    lines = []
    for start in range(0, len(grid.rows) or 1, _ROWS_A_TABLE):
        lines += [opening, rf"\begin{{tabular}}{{{'l' * len(widths)}}}", r"\hline"]
        if grid.header:
            lines += [_row(grid.header, None), r"\hline"]
        lines += _rows(grid.rows[start : start + _ROWS_A_TABLE], share, is_grouped)
        lines += [r"\hline", r"\end{tabular}", r"\end{flushleft}"]
    return "\n".join(lines)


def _rows(rows: Sequence[Sequence[str]], share: float | None, is_grouped: bool) -> Iterator[str]:
    for number, row in enumerate(rows):
        if number and is_grouped and row[0]:
            yield r"\hline"
        yield _row(row, share)


def _row(row: Sequence[str], share: float | None) -> str:
    """Lay out a row. With a `share` of the line's width, the last cell wraps."""
    cells = list(map(_set, row))
    if share:
        cells[-1] = rf"\parbox[t]{{{share:.2f}\linewidth}}{{\raggedright {cells[-1]}\strut}}"
    return " & ".join(cells) + r" \\"
