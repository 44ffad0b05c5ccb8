"""Where an agent loses its points: its gap to a reference, split by kind of decision and by situation."""

import contextlib
import dataclasses
import functools
import itertools
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from hearts_agents.arena.duplicate import BLOCK, FIRST_BLOCK, Match, blocks
from hearts_agents.arena.entrants import Milestone, Side, chosen_on_illegal, entered, milestones
from hearts_agents.arena.evaluation import MAX_DEALS
from hearts_agents.arena.slow.asking import JournalPath, asking
from hearts_agents.arena.statistics import Mean
from hearts_agents.arena.workers import map_blocks, worker_count
from hearts_agents.loading import AgentLike, is_name, name_of
from hearts_agents.measures.branching import Branches, play_branches
from hearts_agents.measures.decisions import KINDS, SITUATIONS, Groups
from hearts_agents.measures.figures import CheckpointGap, DiagnosisFigures, GapPart
from hearts_agents.measures.mistakes import SUSPECTS, Mistake, Suspect, costliest, suspects_in
from hearts_agents.usage import NO_USAGE
from hearts_env.errors import HeartsError, real_number, switch, whole_number
from hearts_env.files import write_atomically
from hearts_env.rules import RulesLike, as_rules

DEFAULT_REFERENCE = "champion"
DEFAULT_PRECISION = 0.1
_LEAST_DEALS_FOR_PRECISION = 1000  # a flaw may show in few hands, and the interval is narrow until it has
_EARLIER_CHECKPOINTS, _EARLIER_DEALS = 8, 500  # the most
_BLOCKS_AT_ONCE = 3


@dataclass(frozen=True, kw_only=True)
class Diagnosis(DiagnosisFigures):
    """What `diagnose` returns."""

    _suspects: Sequence[Suspect] = dataclasses.field(compare=False, repr=False)
    _reviewer: AgentLike = dataclasses.field(compare=False, repr=False)

    def costliest(self, count: int = 6) -> list[Mistake]:
        """The agent's clearest large mistakes, as the reference values them from the seat's view. It takes seconds."""
        names = self.agent, self.reference
        return costliest(self._suspects, self._reviewer, names, whole_number("count", count, 1, SUSPECTS))

    def write_plot(self, path: str | os.PathLike[str]) -> None:
        """Draw the parts as a PNG."""
        from hearts_agents.arena.reports.plots import save_figure  # matplotlib is slow to import
        from hearts_agents.measures.plots import overview_figure

        save_figure(overview_figure(self), Path(path), "Hearts diagnosis")

    def write_html(self, path: str | os.PathLike[str]) -> None:
        """Write a self-contained page with the tables, the plots and the costliest positions."""
        from hearts_agents.measures.page import diagnosis_page

        write_atomically(Path(path), diagnosis_page(self, self.costliest(), self._reviewer))


def diagnose(
    agent: AgentLike,
    reference: AgentLike = DEFAULT_REFERENCE,
    *,
    deals: int | None = None,
    precision: float | None = None,
    rules: RulesLike = "standard",
    seed: int = 0,
    history: bool = True,
    workers: int | None = None,
    on_progress: Callable[[str, int], None] | None = None,
    skip_forced: bool = False,
    on_illegal: str | None = None,
    concurrency: int = 1,
    journal: JournalPath = None,
) -> Diagnosis:
    """Split the points that `agent` loses to `reference` by kind of decision, and again by situation.

    The arguments that are not listed are those of `evaluate`.

    Args:
        agent: It plays one seat, and each deal is played with it in every seat.
        reference: It plays the other seats, and every play-out.
        deals: How many to play. With `precision`, the most.
        precision: Play until each kind of decision is known to ± this, and at least 1,000 deals. With neither, 0.1.
        history: For a run, also diagnose its earlier checkpoints, on fewer deals.
        on_progress: Called with the name of the agent or checkpoint, and its deals done.
    """
    rules, seed = as_rules(rules), whole_number("seed", seed, 0)
    if precision is not None or deals is None:
        precision = real_number("precision", DEFAULT_PRECISION if precision is None else precision, 1e-4, 100)
    deals = whole_number("deals", MAX_DEALS if deals is None else deals, 1, MAX_DEALS)
    worker_count(workers)
    steps = _spread(milestones(agent)) if switch("history", history) else [Milestone(agent)]
    with contextlib.ExitStack() as stack:
        entrants = [stack.enter_context(entered(step.agent, rules, seed)) for step in steps]
        other = stack.enter_context(entered(reference, rules, seed))
        if other.remembers:
            raise HeartsError(
                f"{other.name} cannot be the reference: it remembers (for_seat), and a reference has to take over "
                "in the middle of a hand. It can be the agent that is diagnosed."
            )
        task = {"command": "diagnose", "rules": rules.describe(), "seed": seed}
        *entrants, other = stack.enter_context(asking(entrants, concurrency, journal, task, [other]))
        on_illegal = chosen_on_illegal(on_illegal, entrants)
        options = Side.of(other), rules, f"1v{rules.players - 1}", False, seed, False, skip_forced, on_illegal
        *earlier, newest = [Match(entrant, *options) for entrant in entrants]
        tally = _play(newest, deals, precision, workers, on_progress)
        tallies = [_play(match, min(deals, _EARLIER_DEALS), None, workers, on_progress) for match in earlier]
    return Diagnosis(
        agent=name_of(agent),
        agent_version=newest.agent.version,
        agent_checksum=newest.agent.checksum,
        seed=seed,
        reference=other.name,
        reference_version=other.version,
        rules=rules.describe(),
        points=tally.points.value,
        reference_points=tally.points.value + tally.gap.value,
        **tally.figures(),
        calls=tally.calls,
        illegal_moves=tally.illegal,
        usage=tally.usage or None,
        reference_usage=tally.reference_usage or None,
        history=[
            CheckpointGap(name_of(step.agent), step.hands, **own.figures())
            for step, own in zip(steps, [*tallies, tally], strict=True)
            if step.run
        ],
        _suspects=tally.suspects,
        _reviewer=other.version if is_name(reference) else reference,
    )


def _spread(steps: list[Milestone]) -> list[Milestone]:
    """The first, the last, and some evenly between them."""
    places = np.linspace(0, len(steps) - 1, min(len(steps), _EARLIER_CHECKPOINTS + 1))
    return [steps[round(place)] for place in places]


class _Split:
    """Adds up one way to sort the decisions. A deal's mean over its seats is one sample."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names, self.gaps = names, [Mean() for _ in names]
        self.hands, self.decisions, self.disagreements = 0, np.zeros(len(names)), np.zeros(len(names))

    def add(self, branches: Branches, groups: Groups) -> None:
        self.hands += len(groups)
        for group, gap in enumerate(self.gaps):
            gap.add(_per_deal(branches, (branches.gaps * (groups == group)).sum(1)))
            self.decisions[group] += np.count_nonzero(groups == group)
            self.disagreements[group] += np.count_nonzero(branches.differs[groups == group])

    def parts(self) -> list[GapPart]:
        counts = (self.decisions / self.hands).tolist(), (self.disagreements / self.hands).tolist()
        return [
            GapPart(name, gap.value, gap.interval, *per_hand)
            for name, gap, *per_hand in zip(self.names, self.gaps, *counts, strict=True)
        ]


class _Tally:
    def __init__(self) -> None:
        self.gap, self.points, self.kinds, self.situations = Mean(), Mean(), _Split(KINDS), _Split(SITUATIONS)
        self.calls = self.illegal = 0
        self.usage = self.reference_usage = NO_USAGE
        self.suspects: list[Suspect] = []

    def add(self, branches: Branches) -> None:
        self.gap.add(_per_deal(branches, branches.gaps.sum(1)))
        self.points.add(_per_deal(branches, branches.finished.hand_points[range(len(branches.seats)), branches.seats]))
        self.kinds.add(branches, branches.kinds)
        self.situations.add(branches, branches.situations)
        self.calls, self.illegal = self.calls + branches.calls, self.illegal + branches.illegal
        self.usage, self.reference_usage = self.usage + branches.usage, self.reference_usage + branches.reference_usage
        self.suspects = sorted(self.suspects + suspects_in(branches), key=lambda suspect: -suspect.loss)[:SUSPECTS]

    def figures(self) -> dict[str, Any]:
        total = {"deals": self.gap.count, "gap": self.gap.value, "gap_ci": self.gap.interval}
        return total | {"parts": self.kinds.parts(), "situations": self.situations.parts()}


def _per_deal(branches: Branches, per_hand: Any) -> Any:
    return per_hand.reshape(-1, branches.finished.rules.players).mean(1)


def _play(
    match: Match,
    deals: int,
    precision: float | None,
    workers: int | None,
    on_progress: Callable[[str, int], None] | None,
) -> _Tally:
    tally, portable = _Tally(), all(entrant.portable for entrant in match.entrants)
    first = range(deals)[: FIRST_BLOCK + BLOCK]  # the small first block alone would leave a slow agent's threads idle
    parts = itertools.chain([first], blocks(range(first.stop, deals), _BLOCKS_AT_ONCE))
    for branches in map_blocks(functools.partial(play_branches, match), parts, deals, portable, workers):
        tally.add(branches)
        if on_progress:
            on_progress(match.agent.name, tally.gap.count)
        widest = max(gap.half_width for gap in tally.kinds.gaps)
        if precision is not None and tally.gap.count >= _LEAST_DEALS_FOR_PRECISION and widest <= precision:
            break
    return tally
