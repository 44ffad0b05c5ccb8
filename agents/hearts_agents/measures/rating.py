"""An agent's rating: one card in each of a fixed set of positions, and what that card costs there."""

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hearts_agents.arena.entrants import Entrant, chosen_on_illegal, entered
from hearts_agents.arena.slow.asking import JournalPath, asking
from hearts_agents.arena.statistics import Interval, Mean
from hearts_agents.loading import AgentLike
from hearts_agents.measures.decisions import KINDS, SITUATIONS, Groups, kinds_of, situations_of
from hearts_agents.measures.figures import LossComparison, LossPart, RatingFigures
from hearts_agents.measures.position_sets import VERSIONS, RatedPositions, rated_positions
from hearts_agents.play_out import Seating
from hearts_agents.usage import NO_USAGE, Usage
from hearts_env.errors import whole_number
from hearts_env.seeds import derive_seed

_AGENT_STREAM, _REPLACEMENTS_STREAM = 111, 112
_POSITIONS_AT_ONCE = 512


@dataclass(frozen=True)
class _Answers:
    losses: NDArray[np.float64]  # [positions]: weight * cost, whose mean is in points a hand
    calls: int
    illegal: int
    usage: Usage | None


def rate(
    agent: AgentLike,
    positions: int | None = None,
    *,
    compare: AgentLike | None = None,
    part: str = "test",
    version: str = VERSIONS[-1],
    seed: int = 0,
    on_progress: Callable[[float], None] | None = None,
    on_illegal: str | None = None,
    concurrency: int = 1,
    journal: JournalPath = None,
) -> RatingFigures:
    """The points per hand that `agent` loses against the best cards, from one call for each of a fixed set of
    positions.

    The arguments that are not listed are those of `evaluate`.

    Args:
        positions: Use only so many of the 2,000. The same number gives the same ones, and the loss keeps its scale.
        compare: A second agent to rate on the same positions. By default it is the one that labelled them.
        part: Tune on "train", and report "test".
        version: Of the positions. A released set never changes.
        seed: Fixes the agent's chance, not the positions.
        on_progress: Called with the share that is done.
    """
    rated, seed = rated_positions(part, positions, version), whole_number("seed", seed, 0)
    with contextlib.ExitStack() as stack:
        first, second = (
            stack.enter_context(entered(named, rated.games.rules, seed))
            for named in (agent, rated.judge if compare is None else compare)
        )
        task = {"command": "rate", "position set": version, "part": part, "seed": seed}
        first, second = stack.enter_context(asking([first], concurrency, journal, task, [second]))
        on_illegal = chosen_on_illegal(on_illegal, [first, second])
        ours = _ask(first, rated, seed, on_illegal, on_progress)
        theirs = _ask(second, rated, seed, on_illegal, None)
    (loss, loss_ci), views = _mean(ours.losses), rated.views
    return RatingFigures(
        agent=first.name,
        agent_version=first.version,
        agent_checksum=first.checksum,
        seed=seed,
        position_set=version,
        part=part,
        judge=rated.judge,
        positions=len(rated),
        loss=loss,
        loss_ci=loss_ci,
        parts=_split(ours.losses, kinds_of(views), KINDS),
        situations=_split(ours.losses, situations_of(views), SITUATIONS),
        comparison=LossComparison(
            second.name,
            second.version,
            *_mean(theirs.losses),
            *_mean(theirs.losses - ours.losses),
            theirs.illegal,
            theirs.usage,
        ),
        calls=ours.calls,
        illegal_moves=ours.illegal,
        usage=ours.usage,
    )


def _ask(
    entrant: Entrant, rated: RatedPositions, seed: int, on_illegal: str, on_progress: Callable[[float], None] | None
) -> _Answers:
    cards, calls, illegal, usage = np.empty(len(rated), np.int64), 0, 0, NO_USAGE
    with entrant.seeded(derive_seed(seed, _AGENT_STREAM)) as agent:
        for start in range(0, len(rated), _POSITIONS_AT_ONCE):
            games = rated.games[rows := slice(start, start + _POSITIONS_AT_ONCE)]
            seats = np.zeros((len(games), games.rules.players), np.int64)
            seating = Seating(
                [agent], seats, seed=derive_seed(seed, _REPLACEMENTS_STREAM, start), on_illegal=on_illegal
            )
            cards[rows] = seating.choose(games)
            (player,) = seating.players
            calls, illegal, usage = calls + player.moves, illegal + player.illegal, usage + player.usage
            if on_progress:
                on_progress(calls / len(rated))
    return _Answers(rated.weights * rated.costs[np.arange(len(rated)), cards], calls, illegal, usage or None)


def _mean(samples: NDArray[np.float64]) -> tuple[float, Interval]:
    mean = Mean()
    mean.add(samples)
    return mean.value, mean.interval


def _split(losses: NDArray[np.float64], groups: Groups, names: Sequence[str]) -> list[LossPart]:
    return [
        LossPart(name, *_mean(losses * (groups == group)), int(np.count_nonzero(groups == group)))
        for group, name in enumerate(names)
    ]
