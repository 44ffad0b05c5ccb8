"""A diagnosis and a rating as sections of text, and a suite's result as Markdown or LaTeX."""

import re
from collections.abc import Sequence

from hearts_agents.arena.reports.sections import Section, usage_section, versions_note, within
from hearts_agents.measures.figures import DiagnosisFigures, GapPart, LossPart, RatingFigures, SuiteFigures
from hearts_agents.usage import NO_USAGE

_FEW = 100  # most costs are 0 and a few are large, so an interval needs more samples than a match's does
_SITUATIONS = (
    "A decision counts in the first row that fits it. Moon to make: no other seat has a point card, and this one has "
    "three, counting those taken and J♥ to A♥ in its hand. Moon to stop: one other seat has taken four or more, and "
    "the rest none. Queen at stake: Q♠ lies in the trick, or she is still out and the seat may play Q♠, K♠ or A♠."
)
_LATEX_SIGNS = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_LATEX_SIGNS |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}"}
_LATEX_SIGNS |= {sign: "\\" + sign for sign in "&%$#_{}"}


def _cautions(samples: int, of: str, illegal: int, calls: int) -> str:
    few = f" With under {_FEW} {of}, even the intervals are not to be trusted." if samples < _FEW else ""
    return few + (f" {illegal:,} of {calls:,} cards were illegal, and random ones replaced them." if illegal else "")


def diagnosis_finding(diagnosis: DiagnosisFigures) -> str:
    agent, reference, gap = diagnosis.agent, diagnosis.reference, within(diagnosis.gap, diagnosis.gap_ci)
    if not any(part.disagreements for part in diagnosis.parts):
        return f"{agent} chose as {reference} does in every decision."
    verb = (
        "is behind"
        if diagnosis.gap_ci[1] < 0
        else "is ahead of"
        if diagnosis.gap_ci[0] > 0
        else "is not clearly apart from"
    )
    finding = f"{agent} {verb} {reference}: the gap is {gap} points a hand."
    if losing := [part for part in diagnosis.parts if part.gap_ci[1] < 0]:
        worst = min(losing, key=lambda part: part.gap)
        finding += f" Its largest measured loss is in {worst.name}: {within(worst.gap, worst.gap_ci)}."
    return finding


def diagnosis_sections(diagnosis: DiagnosisFigures) -> list[Section]:
    agent, reference = diagnosis.agent, diagnosis.reference

    def rows(parts: Sequence[GapPart]) -> list[list[str]]:
        decisions, others = sum(part.decisions for part in parts), sum(part.disagreements for part in parts)
        return [
            [p.name, within(p.gap, p.gap_ci), f"{p.decisions:.2f}", f"{p.disagreements / p.decisions:.0%}"]
            if p.decisions
            else [p.name, "", "0", ""]
            for p in (*parts, GapPart("total", diagnosis.gap, diagnosis.gap_ci, decisions, others))
        ]

    headings = ["gap", "decisions a hand", "chosen otherwise"]
    sections = [
        Section(
            f"{agent} against {reference}: {diagnosis.deals:,} deals, {diagnosis.rules} rules, seed {diagnosis.seed}",
            ["decision", *headings],
            rows(diagnosis.parts),
            f"With {reference} in the other seats, {agent} takes {diagnosis.points:.2f} points a hand where "
            f"{reference} takes {diagnosis.reference_points:.2f}. The gap is the difference, so below 0 {agent} is "
            "weaker; ± gives its 95% interval."
            + _cautions(diagnosis.deals, "deals", diagnosis.illegal_moves, diagnosis.calls)
            + versions_note([(agent, diagnosis.agent_version), (reference, diagnosis.reference_version)]),
        ),
        Section("The same gap by situation", ["situation", *headings], rows(diagnosis.situations), _SITUATIONS),
        Section(
            "Over training",
            ["hands trained", "deals", "gap", *(part.name for part in diagnosis.parts)],
            [
                [
                    step.agent if step.hands is None else f"{step.hands:,}",
                    f"{step.deals:,}",
                    within(step.gap, step.gap_ci),
                    *(within(part.gap, part.gap_ci) for part in step.parts),
                ]
                for step in diagnosis.history
            ],
        ),
        usage_section([(agent, diagnosis.usage), (reference, diagnosis.reference_usage)]),
    ]
    return [section for section in sections if section.rows]


def rating_sections(rating: RatingFigures) -> list[Section]:
    agent, other = rating.agent, rating.comparison

    def rows(parts: Sequence[LossPart]) -> list[list[str]]:
        return [
            [part.name, within(part.loss, part.loss_ci).removeprefix("+"), f"{part.positions:,}"]
            for part in (*parts, LossPart("total", rating.loss, rating.loss_ci, rating.positions))
        ]

    sections = [
        Section(
            f"{agent}: {rating.positions:,} positions of set {rating.position_set}, {rating.part} part",
            ["decision", "loss", "positions"],
            rows(rating.parts),
            f"The loss is in points a hand against the best card of each position, so 0 is best; ± gives its 95% "
            f"interval. The cards' values are model-labelled, by play-outs of {rating.judge}."
            + _cautions(rating.positions, "positions", rating.illegal_moves, rating.calls)
            + versions_note([(agent, rating.agent_version), (other.agent, other.agent_version)]),
        ),
        Section("The same loss by situation", ["situation", "loss", "positions"], rows(rating.situations), _SITUATIONS),
        Section(
            "On the same positions",
            ["other agent", "its loss", "difference"],
            [
                [
                    other.agent,
                    within(other.loss, other.loss_ci).removeprefix("+"),
                    within(other.difference, other.difference_ci),
                ]
            ],
            f"Above 0, {agent} is ahead. Noise in the values adds to both losses alike, and not to their difference.",
        ),
        usage_section([(agent, rating.usage), (other.agent, other.usage)]),
    ]
    return [section for section in sections if section.rows]


def _suite_caption(suite: SuiteFigures) -> str:
    caption = (
        f"hearts-env suite {suite.suite}: margins in points per hand with 95% intervals, "
        f"over {suite.results[0].deals:,} duplicate deals each. Higher is better."
    )
    illegal = sum(match.illegal_moves.count for match in suite.results if match.illegal_moves)
    if usage := sum((match.usage for match in suite.results if match.usage), NO_USAGE):
        tokens = f"{usage.prompt_tokens:,} prompt and {usage.completion_tokens:,} completion tokens"
        caption += f" The model took {usage.calls:,} calls, with {tokens}."
    return caption + (f" {illegal:,} illegal cards were replaced by random ones." if illegal else "")


def _suite_headings(suite: SuiteFigures) -> list[str]:
    return ["agent", *(f"{match.opponent}, {match.lineup}" for match in suite.results)]


def suite_markdown(suite: SuiteFigures) -> str:
    """One row, so that the rows of several agents can be pasted together."""
    name = re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", " ".join(suite.agent_version.split()))
    rows = [
        _suite_headings(suite),
        ["---", *["---:"] * len(suite.results)],
        [name, *(within(match.margin, match.margin_ci) for match in suite.results)],
    ]
    return "\n".join([*(f"| {' | '.join(row)} |" for row in rows), "", _suite_caption(suite)])


def suite_latex(suite: SuiteFigures) -> str:
    """It needs no package."""

    def text(words: str) -> str:
        return "".join(_LATEX_SIGNS.get(sign, sign) for sign in " ".join(words.split()))

    margins = ["$" + within(match.margin, match.margin_ci).replace("±", r"\pm") + "$" for match in suite.results]
    return "\n".join(
        [
            r"\begin{table}",
            r"\centering",
            rf"\begin{{tabular}}{{l{'r' * len(margins)}}}",
            r"\hline",
            " & ".join(map(text, _suite_headings(suite))) + r" \\",
            r"\hline",
            " & ".join([text(suite.agent_version), *margins]) + r" \\",
            r"\hline",
            r"\end{tabular}",
            rf"\caption{{{text(_suite_caption(suite))}}}",
            r"\end{table}",
        ]
    )
