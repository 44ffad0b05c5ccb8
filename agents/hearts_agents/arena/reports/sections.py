"""Results laid out as sections of text in columns, for the terminal and the HTML report alike."""

from dataclasses import dataclass

from hearts_agents.arena.results import EvaluationFigures, LadderFigures
from hearts_agents.arena.statistics import Interval


@dataclass(frozen=True)
class Section:
    title: str
    headings: list[str]
    rows: list[list[str]]
    note: str = ""


def within(value: float, interval: Interval, form: str = "+.2f") -> str:
    return f"{value:{form}} ± {interval[1] - value:{form.lstrip('+')}}"


def versions_note(names: list[tuple[str, str]]) -> str:
    """Which version each bare name stood for."""
    stated = [f"{name} is {version}" for name, version in dict.fromkeys(names) if version not in ("", name)]
    return f" Here {', '.join(stated)}." if stated else ""


def evaluation_sections(evaluation: EvaluationFigures) -> list[Section]:
    """The margins first, then the details."""
    results = evaluation.results
    directions = list(dict.fromkeys(name for result in results for name in result.by_pass_direction))
    sections = [
        Section(
            f"{evaluation.agent}: {evaluation.lineup}, {evaluation.rules} rules, seed {evaluation.seed}",
            ["opponent", "deals", "points", "their points", "margin"],
            [
                [
                    r.opponent,
                    f"{r.deals:,}",
                    f"{r.points:.2f}",
                    f"{r.opponent_points:.2f}",
                    within(r.margin, r.margin_ci),
                ]
                for r in results
            ],
            "Margin: their points per hand minus ours, ± its 95% interval. Higher is better."
            + versions_note(
                [(evaluation.agent, evaluation.agent_version)]
                + [(r.opponent, r.opponent_version) for r in results]
                + [(c.agent, c.agent_version) for r in results if (c := r.comparison)]
            ),
        ),
        Section(
            "Paired comparison on the same deals",
            ["opponent", "other agent", "its margin", "our lead"],
            [
                [r.opponent, c.agent, within(c.margin, c.margin_ci), within(c.difference, c.difference_ci)]
                for r in results
                if (c := r.comparison)
            ],
        ),
        Section(
            "Whole games",
            ["opponent", "win rate", "if even", "mean rank", "places, first to last"],
            [
                [
                    r.opponent,
                    within(g.win_rate, g.win_rate_ci, ".1%"),
                    f"{g.even_win_rate:.0%}",
                    within(g.mean_rank, g.mean_rank_ci, ".2f"),
                    " ".join(f"{share:.0%}" for share in g.rank_distribution),
                ]
                for r in results
                if (g := r.games)
            ],
        ),
        Section(
            "Margin by pass direction",
            ["opponent", *directions],
            [
                [r.opponent]
                + [within(s.margin, s.margin_ci) if (s := r.by_pass_direction.get(name)) else "" for name in directions]
                for r in results
            ],
        ),
        Section(
            "Behaviour, per seat and 100 hands: ours / theirs",
            ["opponent", "moons shot", "moons conceded", "Q♠ taken", "avoidable Q♠"],
            [
                [r.opponent]
                + [f"{100 * rate:.1f} / {100 * r.opponent_behaviour[name]:.1f}" for name, rate in r.behaviour.items()]
                for r in results
            ],
        ),
        Section(
            "Illegal cards, replaced by random legal ones",
            ["opponent", evaluation.agent, "share of its moves", "by the opponent", "share of its moves"],
            [
                [r.opponent, f"{i.count:,}", f"{i.rate:.1%}", f"{i.opponent_count:,}", f"{i.opponent_rate:.1%}"]
                for r in results
                if (i := r.illegal_moves)
            ],
        ),
        Section(
            "Time per move",
            ["agent", "ms"],
            [[name, f"{ms:.4f}"] for name, ms in evaluation.ms_per_move.items()],
            "Built-in agents move in many games at once, so a single move takes longer.",
        ),
    ]
    return [section for section in sections if section.rows]


def ladder_sections(ladder: LadderFigures) -> list[Section]:
    numbers = [str(place) for place in range(1, len(ladder.ratings) + 1)]
    return [
        Section(
            f"Ratings: {ladder.deals:,} deals per pairing, {ladder.lineup}, {ladder.rules} rules, seed {ladder.seed}",
            ["agent", "hands trained", "rating"],
            [
                [f"{number}. {r.agent}", "" if r.hands is None else f"{r.hands:,}", within(r.rating, r.rating_ci)]
                for number, r in zip(numbers, ladder.ratings, strict=True)
            ],
            f"In points per hand, with {ladder.anchor} at 0, ± the 95% interval."
            + versions_note([(r.agent, r.agent_version) for r in ladder.ratings]),
        ),
        Section(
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
