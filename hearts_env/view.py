"""What one seat knows."""

from dataclasses import dataclass

from hearts_env.cards import RANKS, card_name, card_names
from hearts_env.rules import PASS_SIZE, PASS_STEPS, Rules, as_rules


@dataclass(frozen=True, slots=True)
class SeatView:
    """What one seat knows, and all that an agent ever gets. It is immutable.

    Cards are numbers from 0 to 51 in rising order. Seats have their real numbers, not numbers counted from this seat.
    """

    rules: Rules
    """The rules of the game."""
    seat: int
    """Whose view this is."""
    passing: bool
    """Whether the seats are still choosing their passes."""
    pass_direction: str
    """"left", "right", "across" or "hold"."""
    hand: tuple[int, ...]
    """The cards that the seat holds. A card leaves as soon as it is chosen for the pass."""
    legal: tuple[int, ...]
    """The cards that it may choose. Empty when it is not on turn."""
    passed: tuple[int, ...]
    """The cards that it has chosen to pass."""
    received: tuple[int, ...]
    """The cards that it was passed. Empty until all seats have passed."""
    plays: tuple[tuple[int, int], ...]
    """This hand's plays as (seat, card), in order."""
    points: tuple[int, ...]
    """Each seat's points in this hand's finished tricks."""
    scores: tuple[int, ...]
    """Each seat's total before this hand."""

    @property
    def trick(self) -> tuple[tuple[int, int], ...]:
        """The plays of the unfinished trick."""
        return self.plays[len(self.plays) - len(self.plays) % self.rules.players :]

    def describe(self, rules: bool = True) -> str:
        """The view as plain text, enough for a person or a language model to choose from. The rules come first.

        It is part of a versioned prompt: see `hearts_env.text`.
        """
        lines = [as_rules(self.rules).explain(), ""] if rules else []
        lines += [
            f"You are seat {self.seat}.",
            f"Scores before this hand: {_per_seat(self.scores)}.",
            f"Points taken in this hand: {_per_seat(self.points)}.",
            self._pass_line(),
            f"Your hand: {card_names(self.hand) or 'empty'}",
            f"The plays: {len(self.plays) or 'none'} so far.",
            *self._trick_lines(),
        ]
        if not self.legal:
            return "\n".join([*lines, "It is not your turn." if self.hand else "You have no cards left."])
        if self.passing:
            task = f"Choose card {len(self.passed) + 1} of the {PASS_SIZE} that you pass."
        else:
            task = "Choose a card to play to this trick." if self.trick else "Choose a card to lead."
        return "\n".join([*lines, task, f"Legal cards: {card_names(self.legal)}"])

    def _pass_line(self) -> str:
        if self.pass_direction == "hold":
            return "No cards are passed in this hand (hold)."
        players, step = len(self.scores), PASS_STEPS[self.pass_direction]
        line = f"The pass goes {self.pass_direction}, to seat {(self.seat + step) % players}."
        if self.passed:
            line += f" You {'have chosen' if self.passing else 'passed'} {card_names(self.passed)}."
        if self.received:
            line += f" You received {card_names(self.received)} from seat {(self.seat - step) % players}."
        return line

    def _trick_lines(self) -> list[str]:
        players, lines = len(self.scores), []
        for number, start in enumerate(range(0, len(self.plays), players), 1):
            trick = self.plays[start : start + players]
            _, winner = max((card, seat) for seat, card in trick if card // RANKS == trick[0][1] // RANKS)
            standing = f"seat {winner} {'took it' if len(trick) == players else 'is winning it'}"
            cards = ", ".join(f"seat {seat} {card_name(card)}" for seat, card in trick)
            lines.append(f"Trick {number}: {cards}; {standing}.")
        return lines


def _per_seat(numbers: tuple[int, ...]) -> str:
    return ", ".join(f"seat {seat} has {number}" for seat, number in enumerate(numbers))
