"""Results, printed in the terminal."""

import click
from rich import box
from rich.console import Console
from rich.table import Table

from hearts_agents.advice import Advice
from hearts_agents.arena.reports.sections import Section, evaluation_sections, ladder_sections, within
from hearts_agents.arena.results import EvaluationFigures, LadderFigures
from hearts_agents.measures.figures import DiagnosisFigures, RatingFigures
from hearts_agents.measures.tables import diagnosis_finding, diagnosis_sections, rating_sections
from hearts_agents.verdicts import recommendation
from hearts_env.cards import card_names
from hearts_env.view import SeatView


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


def print_diagnosis(diagnosis: DiagnosisFigures) -> None:
    click.echo(diagnosis_finding(diagnosis))
    print_sections(diagnosis_sections(diagnosis))


def print_rating(rating: RatingFigures) -> None:
    print_sections(rating_sections(rating))


def advice_section(advice: Advice, view: SeatView) -> Section:
    rows = [
        [
            card_names(option.cards),
            f"{option.cost:.1f} worse" if option.is_mistake else "close" if option.cost else "best",
            within(option.value, option.value_ci),
            "" if option.points is None else f"{option.points:.1f}",
            f"{option.moon:.0%}",
            *([] if advice.passing else [f"{option.probability:.0%}"]),
        ]
        for option in advice.options
    ]
    headings = ["pass" if advice.passing else "card", "verdict", "value", "points", "own moon", "probability"]
    note = (
        f"{advice.agent} played each choice out in {advice.samples:,} deals of the unseen cards. Value is the points "
        "ahead of the average seat, ± its 95% interval; points are your own when nobody shoots the moon."
    )
    note += " This hand can end the game, so winning it counts too." * advice.game_at_stake
    return Section(recommendation(advice, view.rules), headings[: len(rows[0])], rows, note)
