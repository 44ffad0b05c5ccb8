"""Follows the entries as far as they are possible, and says what is wanted next."""

import bisect
import dataclasses
import functools
from dataclasses import dataclass
from typing import Any

from hearts_agents.web.advice.entries import YOU, Entries
from hearts_agents.web.advice.reasons import caution, why_impossible
from hearts_env.cards import RANKS, card_name, card_names, cards_in
from hearts_env.deals import checked_scores
from hearts_env.errors import HeartsError
from hearts_env.game import Game
from hearts_env.positions import position
from hearts_env.rules import PASS_SIZE, PASS_STEPS, as_rules
from hearts_env.view import SeatView


@dataclass(frozen=True)
class Problem:
    """The first impossible card. Those after it are kept, and count again once it is corrected."""

    part: str
    index: int
    text: str


class Following:
    """`stage` is "dealt", "passed", "received", "leader" or "plays", whichever is being entered, and then "over"."""

    def __init__(self, entries: Entries) -> None:
        self.entries, self.rules = entries, as_rules(entries.rules)
        players, cycle = self.rules.players, self.rules.pass_cycle
        self.names, self.deck = entries.seat_names(players), cards_in(self.rules.deck)
        self.scores = checked_scores(entries.scores or [0] * players, players)
        self.direction = entries.direction or cycle[(entries.hand_number - 1) % len(cycle)]
        self.rules.direction_code(self.direction)
        self.receiver, self.giver = (PASS_STEPS[self.direction] * way % players for way in (1, -1))
        self.passed, self.received = ((), ()) if self.direction == "hold" else (entries.passed, entries.received)
        self.hand = tuple(sorted({*entries.dealt, *self.received} - set(self.passed)))  # as the play begins
        self.problem: Problem | None = None
        self.view: SeatView | None = None
        self.stage = self._stage_before_play() or self._follow_plays()

    def _stage_before_play(self) -> str | None:
        exchanged = 0 if self.direction == "hold" else PASS_SIZE
        parts = {"dealt": self.entries.dealt, "passed": self.passed, "received": self.received}
        for (part, cards), wanted in zip(parts.items(), (self.rules.hand_size, exchanged, exchanged), strict=True):
            for index, card in enumerate(cards):
                if reason := self._why_not(part, card, cards[:index], wanted):
                    self.problem = Problem(part, index, f"Not {card_name(card)}: {reason}.")
                    return part
            if len(cards) < wanted:
                return part
        return "leader" if self.leader is None else None

    def _why_not(self, part: str, card: int, earlier: tuple[int, ...], wanted: int) -> str | None:
        if card not in self.deck:
            return f"with {self.rules.players} players it is out of the deck"
        if card in earlier:
            return "it is entered twice"
        if len(earlier) == wanted:
            return f"{wanted} cards are entered already"
        if part == "passed" and card not in self.entries.dealt:
            return "it is not in your hand"
        return "it was dealt to you" if part == "received" and card in self.entries.dealt else None

    @property
    def possible_leaders(self) -> list[int]:
        """The holder of the lowest club leads, and the person may know who that is."""
        if self.deck[0] in self.hand:
            return [YOU]
        return [self.receiver] if self.deck[0] in self.passed else list(range(1, self.rules.players))

    @property
    def leader(self) -> int | None:
        possible = self.possible_leaders
        return possible[0] if len(possible) == 1 else self.entries.leader if self.entries.leader in possible else None

    def _follow_plays(self) -> str:
        plays = self.entries.plays
        self.view = self._view_after(plays)
        if self.view is None:  # what is impossible stays so, which lets us bisect
            count = bisect.bisect(range(1, len(plays) + 1), False, key=lambda n: self._view_after(plays[:n]) is None)
            self.view = self._view_after(plays[:count])
            assert self.view is not None
            reason = why_impossible(self.view, self.turn, plays[count], self.names)
            self.problem = Problem("plays", count, f"Not {card_name(plays[count])}: {reason}.")
        return "over" if len(self.view.plays) == len(self.deck) and not self.problem else "plays"

    def _view_after(self, plays: tuple[int, ...]) -> SeatView | None:
        try:
            view = position(
                [card for card in self.hand if card not in plays],
                plays,
                leader=self.leader,
                passed=self.passed,
                received=self.received,
                pass_direction=self.direction,
                scores=self.scores,
                rules=self.rules,
            )
        except HeartsError:
            return None
        return view if all((seat == YOU) == (card in self.hand) for seat, card in view.plays) else None

    @property
    def plays(self) -> tuple[tuple[int, int], ...]:
        return self.view.plays if self.view else ()

    @property
    def winners(self) -> list[int]:
        """Of each finished trick."""
        players = self.rules.players
        tricks = [self.plays[end - players : end] for end in range(players, len(self.plays) + 1, players)]
        return [
            max((card, seat) for seat, card in trick if card // RANKS == trick[0][1] // RANKS)[1] for trick in tricks
        ]

    @property
    def turn(self) -> int:
        if len(self.plays) % self.rules.players:
            return (self.plays[-1][0] + 1) % self.rules.players
        return self.winners[-1] if self.plays else self.leader or YOU

    def decision(self) -> SeatView | None:
        """The person's view, if the next choice is theirs. A pass is advised as a whole, whatever is picked."""
        if self.problem:
            return None
        if self.stage == "passed":
            return position(self.entries.dealt, pass_direction=self.direction, scores=self.scores, rules=self.rules)
        return self.view if self.view and self.view.legal else None

    @functools.cached_property
    def _finished(self) -> Game:
        """All cards are known at the end, so the engine can score the hand."""
        deal = [[card for by, card in self.plays if by == seat] for seat in range(self.rules.players)]
        game = Game(self.rules, 0, deal=deal, pass_direction="hold", scores=self.scores)
        for _, card in self.plays:
            game.play(card)
        return game

    def prompt(self) -> str:
        if self.problem:
            return self.problem.text
        size, names = self.rules.hand_size, self.names
        if self.stage == "over":
            return self._ending()
        if self.stage == "plays":
            return self._whose_turn()
        return {
            "dealt": f"Tap your {size} cards as dealt: {size - len(self.entries.dealt)} to go.",
            "passed": f"Tap the three cards that you pass to {names[self.receiver]}.",
            "received": f"Tap the three cards that you got from {names[self.giver]}.",
            "leader": f"Who has {card_name(self.deck[0])}, and leads?",
        }[self.stage]

    def _whose_turn(self) -> str:
        name, yours = self.names[self.turn], self.turn == YOU
        if len(self.plays) % self.rules.players:
            return "Your turn." if yours else f"{name}’s turn. Tap the card that falls."
        if self.plays:
            return "You took the trick. Your lead." if yours else f"{name} took the trick, and leads. Tap that card."
        news = f"You received {card_names(sorted(self.received))}. " if self.received else ""
        opening = "a club" if self.rules.open_with_any_club else card_name(self.deck[0])
        return news + ("Your lead." if yours else f"{name} leads {opening}. Tap each card as it falls.")

    def _ending(self) -> str:
        game = self._finished
        moon = "" if game.moon_shooter is None else f"{self.names[game.moon_shooter]} shot the moon. "
        if not game.winners:
            return f"{moon}The hand is over."
        return f"{moon}The game is over. {' and '.join(self.names[seat] for seat in game.winners)} won."

    def displayed(self) -> dict[str, Any]:
        playing, over = self.stage == "plays", self.stage == "over"
        points = self._finished.hand_points if over else self.view.points if self.view else (0,) * self.rules.players
        decision = self.decision()
        return {
            "stage": self.stage,
            "prompt": self.prompt(),
            "problem": self.problem and dataclasses.asdict(self.problem),
            "caution": caution(self.view, self.names) if self.view and not self.problem else None,
            "rules": self.rules.to_dict(),
            "preset": self.rules.describe().partition(":")[0],
            "names": self.names,
            "deck": self.deck,
            "direction": self.direction,
            "hand": self.view.hand
            if self.view
            else sorted(self.entries.dealt)
            if self.stage == "passed"
            else self.hand,
            "legal": decision.legal if decision else (),
            "possible_leaders": self.possible_leaders if self.view or self.stage == "leader" else [],
            "leader": self.leader,
            "seats": [seat for seat, _ in self.plays],
            "winners": self.winners,
            "turn": self.turn if playing else None,
            "points": points,
            "scores": self.scores,
            "game_over": over and bool(self._finished.winners),
        }
