"""Results in a terminal. Imports nothing heavy, so that a quick command stays quick."""

from rich import box
from rich.console import Console
from rich.table import Table as Grid
from rich.text import Text

from dmlc.report.tables import Table, marked, tables
from dmlc.report.text import plain, shown
from dmlc.results import Result

ROWS = 20


def show(result: Result, console: Console) -> None:
    """Print the headline and the tables, cutting long ones."""
    console.print(_text(result.headline(), console, "bold"), soft_wrap=True)
    for table in tables(result):
        console.print()
        if table.title:
            console.print(_text(table.title, console, "bold"))
        console.print(_grid(table, console))
        for note in table.notes(ROWS):
            console.print(_text(note, console, "dim"))


def _grid(table: Table, console: Console) -> Grid:
    grid = Grid(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for name, numeric in zip(table.columns, table.numeric(), strict=True):
        grid.add_column(
            _text(name, console), justify="right" if numeric else "left", overflow="fold"
        )
    for row in table.cut(ROWS):
        grid.add_row(*(_text(shown(x), console, "bold" if marked(x) else "") for x in row))
    return grid


def _text(text: str, console: Console, style: str = "") -> Text:
    """Text that Rich does not read as markup, and that the terminal's encoding can hold."""
    if console.options.ascii_only:
        text = text.replace(" ± ", " +-")
    encoding = console.encoding
    return Text(plain(text).encode(encoding, "backslashreplace").decode(encoding), style)
