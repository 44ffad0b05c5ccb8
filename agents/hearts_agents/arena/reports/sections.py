"""Results laid out as sections of text in columns, for the terminal and the HTML report alike."""

import dataclasses
import math
from collections.abc import Iterable
from dataclasses import dataclass

from hearts_agents.arena.results import EvaluationFigures, LadderFigures
from hearts_agents.arena.statistics import Interval
from hearts_agents.usage import Usage

_FEW_DEALS = 30


@dataclass(frozen=True)
class Section:
    title: str
    headings: list[str]
    rows: list[list[str]]
    note: str = ""


def within(value: float, interval: Interval) -> str:
    return f"{value:+.2f} ± {interval[1] - value:.2f}" if math.isfinite(interval[1]) else f"{value:+.2f}"


def _between(value: float, interval: Interval, form: str) -> str:
    return f"{value:{form}} ({interval[0]:{form}} to {interval[1]:{form}})"


def _few_deals(deals: int) -> str:
    if deals == 1:
        return " One deal is too few for an interval."
    return f" {deals} deals are too few to trust even the interval; play some hundreds." if deals < _FEW_DEALS else ""


def _lead(first: str, second: str, value: float, interval: Interval) -> str:
    size = f"{abs(value):.2f} points a hand"
    if not math.isfinite(interval[1]):
        return f"{first} was {size} {'ahead of' if value >= 0 else 'behind'} {second}."
    if interval[0] <= 0 <= interval[1]:
        margin = f"the margin is {within(value, interval)} points a hand"
        return f"No clear difference was found between {first} and {second}: {margin}."
    return f"{first} is {'stronger' if value > 0 else 'weaker'} than {second}, by {size} (± {interval[1] - value:.2f})."


def findings(evaluation: EvaluationFigures) -> list[str]:
    """A sentence for each opponent, and one for each comparison."""
    sentences = []
    for result in evaluation.results:
        sentences.append(
            _lead(evaluation.agent, result.opponent, result.margin, result.margin_ci) + _few_deals(result.deals)
        )
        if paired := result.comparison:
            lead = _lead(evaluation.agent, paired.agent, paired.difference, paired.difference_ci)
            sentences.append(f"Both against {result.opponent}: {lead}")
    return sentences


def _lineup_in_words(evaluation: EvaluationFigures) -> str:
    if evaluation.lineup == "all":
        seats = "In the lineup all, the agent holds every possible share of the seats in turn"
    else:
        ours, theirs = evaluation.lineup.split("v")
        seats = f"In the lineup {evaluation.lineup}, the agent holds {ours} of the seats and the opponent {theirs}"
    deal = "A deal is a whole game's sequence of deals. It is" if evaluation.episode == "game" else "Each deal is"
    return f"{seats}; every seat plays for itself. {deal} replayed in every such seating, so both get the same cards."


def versions_note(names: list[tuple[str, str]]) -> str:
    """Which version each bare name stood for."""
    stated = [f"{name} is {version}" for name, version in dict.fromkeys(names) if version not in ("", name)]
    return f" Here {', '.join(stated)}." if stated else ""


def usage_section(spent: Iterable[tuple[str, Usage | None]]) -> Section:
    return Section(
        "Calls to language models",
        ["agent", "calls", "prompt tokens", "completion tokens", "illegal replies", "of those, cut off"],
        [[name, *(f"{count:,}" for count in dataclasses.astuple(usage))] for name, usage in spent if usage],
        "An illegal reply is empty, cut off, ambiguous or against the rules. Tokens are as the server counts them.",
    )


def evaluation_sections(evaluation: EvaluationFigures) -> list[Section]:
    """The margins first, then the details."""
    results, played = evaluation.results, evaluation.agent_version or evaluation.agent
    other = next((r.comparison.agent for r in results if r.comparison), "")
    directions = list(dict.fromkeys(name for result in results for name in result.by_pass_direction))
    versions = [(r.opponent, r.opponent_version) for r in results]
    versions += [(c.agent, c.agent_version) for r in results if (c := r.comparison)]
    sections = [
        Section(
            f"{played}: {evaluation.lineup}, {evaluation.rules} rules, seed {evaluation.seed}",
            ["opponent", "deals", "margin", "agent's points", "opponent's points"],
            [
                [
                    r.opponent,
                    f"{r.deals:,}",
                    within(r.margin, r.margin_ci),
                    f"{r.points:.2f}",
                    f"{r.opponent_points:.2f}",
                ]
                for r in results
            ],
            "Points are per seat and hand, and fewer are better. The margin is the opponent's less the agent's, "
            f"so above 0 the agent is ahead; ± gives its 95% interval.{_few_deals(min(r.deals for r in results))} "
            f"{_lineup_in_words(evaluation)}{versions_note(versions)}",
        ),
        Section(
            f"The agent and {other} on the same deals",
            ["opponent", "difference", "agent's margin", "other's margin"],
            [
                [
                    r.opponent,
                    within(c.difference, c.difference_ci),
                    within(r.margin, r.margin_ci),
                    within(c.margin, c.margin_ci),
                ]
                for r in results
                if (c := r.comparison)
            ],
            "The difference is the agent's margin less the other's. The same deals take luck out of it.",
        ),
        Section(
            "Whole games",
            ["opponent", "won by the agent", "expected of equals", "mean place", "places, first to last"],
            [
                [
                    r.opponent,
                    _between(g.win_rate, g.win_rate_ci, ".1%"),
                    f"{g.even_win_rate:.0%}",
                    _between(g.mean_rank, g.mean_rank_ci, ".2f"),
                    " ".join(f"{share:.0%}" for share in g.rank_distribution),
                ]
                for r in results
                if (g := r.games)
            ],
            "A game is won if one of the agent's seats ends lowest, and ties are split. Two equally strong agents "
            "would win in proportion to their seats. Places are those of the agent's seats; "
            "brackets hold 95% intervals.",
        ),
        Section(
            "Margin by pass direction",
            ["opponent", *directions],
            [
                [r.opponent]
                + [within(s.margin, s.margin_ci) if (s := r.by_pass_direction.get(name)) else "" for name in directions]
                for r in results
            ],
            "The same margin, over only the hands that pass that way. In a hold hand nobody passes.",
        ),
        Section(
            "Behaviour, per seat and 100 hands: agent / opponent",
            ["opponent", "moons shot", "moons conceded", "Q♠ taken", "avoidable Q♠"],
            [
                [r.opponent]
                + [f"{100 * rate:.1f} / {100 * r.opponent_behaviour[name]:.1f}" for name, rate in r.behaviour.items()]
                for r in results
            ],
            "A seat shoots the moon by taking every heart and Q♠, and the others then concede it. Q♠ was avoidable if "
            "its taker could have ducked her or played another card, and did not shoot the moon.",
        ),
        Section(
            "Illegal cards, replaced by random legal ones",
            ["opponent", "by the agent", "share of its moves", "by the opponent", "share of its moves"],
            [
                [r.opponent, f"{i.count:,}", f"{i.rate:.1%}", f"{i.opponent_count:,}", f"{i.opponent_rate:.1%}"]
                for r in results
                if (i := r.illegal_moves)
            ],
        ),
        usage_section(
            row
            for r in results
            for row in (
                (f"the agent, against {r.opponent}", r.usage),
                (f"{other}, against {r.opponent}", r.comparison_usage),
                (r.opponent, r.opponent_usage),
            )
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
            f"In points per hand, with {ladder.anchor} at 0, ± the 95% interval.{_few_deals(ladder.deals)}"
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
            f"The widest 95% interval is ± {max(map(max, ladder.margin_half_widths)):.2f}." if ladder.deals > 1 else "",
        ),
    ]
