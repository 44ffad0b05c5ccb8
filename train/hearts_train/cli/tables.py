"""Results as tables in the terminal."""

from rich import box
from rich.console import Console
from rich.table import Table

from hearts_agents.arena.results import Evaluation
from hearts_agents.arena.round_robin import Ladder
from hearts_agents.arena.sheets import Sheet, evaluation_sheets, ladder_sheets


def print_sheets(sheets: list[Sheet]) -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 1000  # a file has no edge to wrap at
    for sheet in sheets:
        table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
        for place, heading in enumerate(sheet.headings):
            table.add_column(heading, justify="right" if place else "left", overflow="fold")
        for row in sheet.rows:
            table.add_row(*row)
        console.print(f"\n{sheet.title}", style="bold")
        console.print(table)
        if sheet.note:
            console.print(sheet.note, style="dim")


def print_evaluation(evaluation: Evaluation, details: bool) -> None:
    print_sheets(evaluation_sheets(evaluation)[: None if details else 1])


def print_ladder(ladder: Ladder) -> None:
    print_sheets(ladder_sheets(ladder))
