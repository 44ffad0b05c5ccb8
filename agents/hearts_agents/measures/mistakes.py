"""The costliest decisions of a diagnosis.

A large loss in the true deal may be bad luck, so such decisions are only suspects. They are judged as the review judges
them: from the seat's view, over many deals of the unseen cards.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hearts_agents.advice import Adviser, Option
from hearts_agents.loading import AgentLike, opened
from hearts_agents.measures.branching import Branches
from hearts_agents.measures.decisions import KINDS, SITUATIONS
from hearts_agents.verdicts import option_of
from hearts_env.game import Game
from hearts_env.records import Record
from hearts_env.rules import PASS_SIZE

SUSPECTS = 96
_QUICK_SAMPLES = 24  # for the first look at each


@dataclass(frozen=True)
class Suspect:
    finished: Game
    seat: int
    trick: int  # from 1, and 0 for the pass
    kind: str
    situation: str
    loss: int  # in the true deal


@dataclass(frozen=True)
class Mistake:
    """One costly decision of a diagnosed agent."""

    record: Record
    """The whole hand."""
    move: int
    """An index into the hand's `moves`."""
    seat: int
    """The agent's seat."""
    trick: int
    """From 1, and 0 for the pass."""
    kind: str
    """The kind of decision, such as "leading"."""
    situation: str
    """Such as "queen at stake"."""
    played: Option
    """What the agent chose. Its `cost` is the mistake's."""
    best: Option
    """What the reference values highest."""


def suspects_in(branches: Branches) -> list[Suspect]:
    order = np.argsort(branches.gaps, axis=None, kind="stable")[: min(SUSPECTS, np.count_nonzero(branches.gaps < 0))]
    return [
        Suspect(
            branches.finished.game(row),
            branches.seats.item(row),
            trick,
            KINDS[branches.kinds[row, trick]],
            SITUATIONS[branches.situations[row, trick]],
            -branches.gaps.item(row, trick),
        )
        for row, trick in (divmod(cell, branches.gaps.shape[1]) for cell in order.tolist())
    ]


def costliest(suspects: Sequence[Suspect], reference: AgentLike, names: tuple[str, str], count: int) -> list[Mistake]:
    """Up to `count` clear mistakes, the costliest first. `names` are the agent's and the reference's."""
    with opened(reference, 0) as loaded:
        thorough = Adviser(loaded)
        # Other deals than the final ones, or the luck that put a decision first would count twice.
        quick = Adviser(loaded, min(_QUICK_SAMPLES, thorough.samples), seed=1)
        likely = sorted(suspects, key=lambda suspect: -_judged(suspect, quick, names).played.cost)[: 2 * count]
        judged = [_judged(suspect, thorough, names) for suspect in likely]
    clear = [mistake for mistake in judged if mistake.played.is_mistake]
    return sorted(clear, key=lambda mistake: -mistake.played.cost)[:count]


def _judged(suspect: Suspect, adviser: Adviser, names: tuple[str, str]) -> Mistake:
    seat, players = suspect.seat, suspect.finished.rules.players
    record = Record.of([suspect.finished], [names[place != seat] for place in range(players)])
    (hand,) = record.hands
    own_moves = [(move, game.view()) for move, (game, _) in enumerate(record.steps()) if game.turn == seat]
    move, view = own_moves[len(hand.passes[seat]) + suspect.trick - 1 if suspect.trick else 0]
    played = hand.moves[move : move + (PASS_SIZE if view.passing else 1)]
    advice = adviser.advise(view, played if view.passing else ())
    return Mistake(
        record, move, seat, suspect.trick, suspect.kind, suspect.situation, option_of(advice, played), advice.best
    )
