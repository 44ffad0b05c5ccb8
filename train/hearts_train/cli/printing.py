"""Results, printed in the terminal."""

from rich import box
from rich.console import Console
from rich.table import Table

from hearts_agents.arena.reports.sections import Section, evaluation_sections, ladder_sections
from hearts_agents.arena.results import EvaluationFigures, LadderFigures


def print_sections(sections: list[Section]) -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 1000  # a file has no edge to wrap at
    for section in sections:
        grid = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
        for place, heading in enumerate(section.headings):
            grid.add_column(heading, justify="right" if place else "left", overflow="fold")
        for row in section.rows:
            grid.add_row(*row)
        console.print(f"\n{section.title}", style="bold")
        console.print(grid)
        if section.note:
            console.print(section.note, style="dim")


def print_evaluation(evaluation: EvaluationFigures, details: bool) -> None:
    print_sections(evaluation_sections(evaluation)[: None if details else 1])


def print_ladder(ladder: LadderFigures) -> None:
    print_sections(ladder_sections(ladder))
