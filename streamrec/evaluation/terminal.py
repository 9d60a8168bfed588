"""Figures as plain text."""

from rich.cells import cell_len

from streamrec.errors import printable
from streamrec.evaluation import tables
from streamrec.evaluation.figures import Figures

CONFUSIONS_SHOWN = 5


def as_text(figures: Figures) -> str:
    blocks = []
    if figures.l1 and (misses := tables.miss_table(figures.l1)).rows:  # first, as it may be long
        blocks.append(["Why gestures were missed", *aligned(misses)])
    for title, level, section in tables.sections(figures):
        blocks.append([title, *(f"  {value} {what}" for value, what in tables.headlines(section))])
        for of, scores in ((tables.NOUNS[level], section.gestures), ("Person", section.people)):
            if scores and (section.overall.made or of == "Person"):
                blocks.append(aligned(tables.score_table(section, of, scores)))
        for heading, rates in tables.rate_tables(section, level):
            blocks.append([f"  {heading}", *aligned(rates)])
        if section.calibration and section.overall.made:
            blocks.append(aligned(tables.calibration_table(section)))
        confused = [
            f"{truth} repeated ({times})" if label == truth else f"{truth} as {label} ({times})"
            for truth, label, times in tables.confusions(section)[:CONFUSIONS_SHOWN]
        ]
        if confused:
            blocks.append([f"  Most often mistaken: {', '.join(confused)}"])
    if figures.l1 or figures.l2 or figures.l3:
        blocks.append([tables.BURSTS])
    blocks += [[note] for note in figures.notes]
    return "\n\n".join("\n".join(map(printable, block)) for block in blocks)


def aligned(table: tables.TextTable) -> list[str]:
    """Return a table as indented lines."""
    rows = [table.heads, *table.rows]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    lines = []
    for row in rows:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        cells = [
            cell + gap if column < table.words else gap + cell
            for column, (cell, gap) in enumerate(zip(row, gaps, strict=True))
        ]
        lines.append("  " + "  ".join(cells).rstrip())
    return lines
