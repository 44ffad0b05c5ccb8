"""Results laid out as tables of text, for the terminal and the HTML report alike."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from hearts_agents.arena.statistics import Interval

if TYPE_CHECKING:
    from hearts_agents.arena.results import Evaluation
    from hearts_agents.arena.round_robin import Ladder


@dataclass(frozen=True)
class Sheet:
    title: str
    headings: list[str]
    rows: list[list[str]]
    note: str = ""


def _within(value: float, interval: Interval, form: str = "+.2f") -> str:
    return f"{value:{form}} ± {interval[1] - value:{form.lstrip('+')}}"


def evaluation_sheets(evaluation: "Evaluation") -> list[Sheet]:
    """The margins first, then the details."""
    results = evaluation.results
    directions = list(dict.fromkeys(name for result in results for name in result.by_pass_direction))
    sheets = [
        Sheet(
            f"{evaluation.agent}: {evaluation.lineup}, {evaluation.rules} rules, seed {evaluation.seed}",
            ["opponent", "deals", "points", "their points", "margin"],
            [
                [
                    r.opponent,
                    f"{r.deals:,}",
                    f"{r.points:.2f}",
                    f"{r.opponent_points:.2f}",
                    _within(r.margin, r.margin_ci),
                ]
                for r in results
            ],
            "Margin: their points per hand minus ours, ± its 95% interval. Higher is better.",
        ),
        Sheet(
            "Paired comparison on the same deals",
            ["opponent", "other agent", "its margin", "our lead"],
            [
                [r.opponent, c.agent, _within(c.margin, c.margin_ci), _within(c.difference, c.difference_ci)]
                for r in results
                if (c := r.comparison)
            ],
        ),
        Sheet(
            "Whole games",
            ["opponent", "win rate", "if even", "mean rank", "places, first to last"],
            [
                [
                    r.opponent,
                    _within(g.win_rate, g.win_rate_ci, ".1%"),
                    f"{g.even_win_rate:.0%}",
                    _within(g.mean_rank, g.mean_rank_ci, ".2f"),
                    " ".join(f"{share:.0%}" for share in g.rank_distribution),
                ]
                for r in results
                if (g := r.games)
            ],
        ),
        Sheet(
            "Margin by pass direction",
            ["opponent", *directions],
            [
                [r.opponent]
                + [
                    _within(s.margin, s.margin_ci) if (s := r.by_pass_direction.get(name)) else ""
                    for name in directions
                ]
                for r in results
            ],
        ),
        Sheet(
            "Behaviour, per seat and 100 hands: ours / theirs",
            ["opponent", "moons shot", "moons conceded", "Q♠ taken", "avoidable Q♠"],
            [
                [r.opponent]
                + [f"{100 * rate:.1f} / {100 * r.opponent_behaviour[name]:.1f}" for name, rate in r.behaviour.items()]
                for r in results
            ],
        ),
        Sheet(
            "Time per move",
            ["agent", "ms"],
            [[name, f"{ms:.4f}"] for name, ms in evaluation.ms_per_move.items()],
            "Built-in agents move at many tables at once, so a single move takes longer.",
        ),
    ]
    return [sheet for sheet in sheets if sheet.rows]


def ladder_sheets(ladder: "Ladder") -> list[Sheet]:
    numbers = [str(place) for place in range(1, len(ladder.ratings) + 1)]
    return [
        Sheet(
            f"Ratings: {ladder.deals:,} deals per pairing, {ladder.lineup}, {ladder.rules} rules, seed {ladder.seed}",
            ["agent", "hands trained", "rating"],
            [
                [f"{number}. {r.agent}", "" if r.hands is None else f"{r.hands:,}", _within(r.rating, r.rating_ci)]
                for number, r in zip(numbers, ladder.ratings, strict=True)
            ],
            f"In points per hand, with {ladder.anchor} at 0, ± the 95% interval.",
        ),
        Sheet(
            "Margin of each row against each column",
            ["", *numbers],
            [
                [number]
                + ["" if other == number else f"{margin:+.2f}" for other, margin in zip(numbers, row, strict=True)]
                for number, row in zip(numbers, ladder.margins, strict=True)
            ],
            f"The widest 95% interval is ± {max(map(max, ladder.margin_half_widths)):.2f}.",
        ),
    ]
