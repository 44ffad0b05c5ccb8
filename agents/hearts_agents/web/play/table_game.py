"""One game at the table, played by a person in seat 0 or only watched."""

import copy
import secrets
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from hearts_agents.agent import LoadedAgent
from hearts_agents.web.seats import COMPASS
from hearts_env.cards import card_name, card_number
from hearts_env.errors import HeartsError
from hearts_env.game import Game
from hearts_env.illegal import why_illegal
from hearts_env.records import Record
from hearts_env.rules import PASS_SIZE, Rules

PERSON = 0
PERSONS_NAME = "you"


def seat_names(players: int, watching: bool) -> tuple[str, ...]:
    return COMPASS[players] if watching else ("You", *COMPASS[players][1:])


class TableGame:
    def __init__(self, rules: Rules, watching: bool, seed: int | None = None, name: str | None = None) -> None:
        self.watching = watching
        self.seed = secrets.randbits(63) if seed is None else seed
        self.name = name or f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{secrets.token_hex(3)}"
        self.game = Game(rules, self.seed)
        self.earlier_hands: list[Game] = []
        self.played_by: tuple[tuple[str, ...], ...] = ((),) * rules.players  # the agents that have moved in each seat

    @classmethod
    def of_record(cls, record: Record, watching: bool, seed: int, name: str) -> "TableGame":
        table_game = cls(record.rules, watching, seed, name)
        *table_game.earlier_hands, table_game.game = record.hand_ends(seed)
        return table_game

    def copy(self) -> "TableGame":
        copied = copy.copy(self)
        copied.game, copied.earlier_hands = self.game.clone(), self.earlier_hands.copy()
        return copied

    def with_rules_if_unbegun(self, rules: Rules) -> "TableGame":
        """The seed stays, so another target or preset keeps the deal."""
        return self if self.begun or rules == self.game.rules else TableGame(rules, self.watching, self.seed)

    def record(self, agents: Sequence[str]) -> Record:
        """A seat is named after those who played it; `agents` name the seats that have not moved yet."""
        players = [", then ".join(names) or agent for names, agent in zip(self.played_by, agents, strict=True)]
        players[PERSON] = players[PERSON] if self.watching else PERSONS_NAME
        return Record.of([*self.earlier_hands, self.game], players, "game")

    @property
    def persons_turn(self) -> bool:
        return not self.watching and not self.game.hand_over and self.game.turn == PERSON

    @property
    def begun(self) -> bool:
        return bool(self.earlier_hands) or self.can_undo or self.game.over

    @property
    def can_undo(self) -> bool:
        """Within this hand. A finished game has gone into the statistics, so it stays."""
        view = self.game.view(PERSON)
        moved = view.passed or any(self.watching or seat == PERSON for seat, _ in view.plays)
        return bool(moved) and not self.game.over

    def play(self, cards: Any) -> None:
        """The person's whole pass, or one card."""
        if not self.persons_turn:
            raise HeartsError("It is not your turn.")
        wanted = self._cards_wanted()
        if not isinstance(cards, list) or len(cards) != wanted:
            raise HeartsError(f"Choose {wanted} card{'s' * (wanted > 1)}.")
        for card in map(card_number, cards):
            if card not in self.game.legal:
                raise HeartsError(f"Not {card_name(card)}: {why_illegal(self.game.view(), card)}.")
            self.game.play(card)

    def advance(self, agent: LoadedAgent, name: str) -> None:
        """The agent on turn makes its whole pass, or plays one card."""
        if self.persons_turn or self.game.hand_over:
            raise HeartsError("No agent is on turn.")
        turn = self.game.turn
        for _ in range(self._cards_wanted()):
            self.game.play(agent.act(self.game.view()))
        self.played_by = tuple(
            (*names, name) if seat == turn and name not in names else names for seat, names in enumerate(self.played_by)
        )

    def next_hand(self) -> None:
        finished = self.game.clone()
        self.game.next_hand()
        self.earlier_hands.append(finished)

    def undo(self) -> None:
        """Back to the person's last decision; when watching, one card or pass."""
        if not self.can_undo:
            raise HeartsError("There is nothing to undo.")
        self.game.undo()
        while not (self.watching or self.persons_turn) or (self.game.view().passing and self.game.view().passed):
            self.game.undo()

    def replay_hand(self) -> None:
        self.undo()
        while self.can_undo:
            self.undo()

    def _cards_wanted(self) -> int:
        view = self.game.view()
        return PASS_SIZE - len(view.passed) if view.passing else 1
