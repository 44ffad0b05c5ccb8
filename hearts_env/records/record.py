"""A hand or a game as it was played, and its replay through the engine."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from hearts_env.errors import HeartsError
from hearts_env.game import Game
from hearts_env.rules import PASS_SIZE, Rules

Cards = tuple[int, ...]


@dataclass(frozen=True)
class HandRecord:
    """One hand of a Record."""

    pass_direction: str
    """"left", "right", "across" or "hold"."""
    deal: tuple[Cards, ...]
    """Each seat's cards before the pass."""
    passes: tuple[Cards, ...]
    """The cards that each seat passed."""
    plays: Cards
    """The cards played, in order."""
    points: tuple[int, ...] | None = None
    """What each seat scored. If they are given, the replay must arrive at them."""

    @classmethod
    def of(cls, game: Game) -> "HandRecord":
        """The game's current hand, as far as it has got."""
        views = [game.view(seat) for seat in range(game.rules.players)]
        plays = views[0].plays
        held = [{*view.hand, *view.passed, *(card for seat, card in plays if seat == view.seat)} for view in views]
        return cls(
            game.pass_direction,
            tuple(tuple(sorted(cards - set(view.received))) for cards, view in zip(held, views, strict=True)),
            tuple(view.passed for view in views),
            tuple(card for _, card in plays),
            game.hand_points if game.hand_over else None,
        )

    @property
    def moves(self) -> Cards:
        """The passes, seat by seat, and then the plays."""
        return sum(self.passes, ()) + self.plays


@dataclass(frozen=True)
class Record:
    """A hand or a game, with all that it takes to replay it."""

    rules: Rules
    """The rules that it was played under."""
    episode: str
    """"hand" or "game"."""
    players: tuple[str, ...]
    """A name for each seat."""
    hands: tuple[HandRecord, ...]
    """Its hands, in order."""
    start_scores: tuple[int, ...] | None = None
    """Each seat's total before the first hand, or None for zeros."""
    unfinished: bool = False
    """Whether it stops early on purpose, as a saved game does. Otherwise stopping early is an error."""

    @classmethod
    def of(cls, hands: Sequence[Game], players: Sequence[str], episode: str = "hand") -> "Record":
        """A record from a Game at the end of each of its hands, and a name for each seat."""
        start, last = hands[0].view().scores, hands[-1]
        unfinished = not (last.over if episode == "game" else last.hand_over)
        played = tuple(map(HandRecord.of, hands))
        return cls(last.rules, episode, tuple(players), played, start if any(start) else None, unfinished)

    def steps(self, seed: int = 0) -> Iterator[tuple[Game, int | None]]:
        """Replay and check every move. Yields the game and the card about to be played, or None at a hand's end.

        It is one Game throughout, so clone what you keep. `seed` only decides deals after the record's last.
        """
        if not self.hands or (self.episode == "hand" and len(self.hands) > 1):
            raise HeartsError(f"A record of a {self.episode} cannot have {len(self.hands)} hands.")
        if len(self.players) != self.rules.players:
            raise HeartsError(f"The record names {len(self.players)} players, but its rules seat {self.rules.players}.")
        for number, hand in enumerate(self.hands, 1):
            where = f"hand {number}"
            try:
                if number == 1:
                    game = Game(
                        self.rules, seed, deal=hand.deal, pass_direction=hand.pass_direction, scores=self.start_scores
                    )
                else:
                    game.next_hand(deal=hand.deal, pass_direction=hand.pass_direction)
                may_stop = self.unfinished and number == len(self.hands)
                _check_passes(hand, game, may_stop)
                for move, card in enumerate(hand.moves, 1):
                    where = f"hand {number}, move {move}"
                    yield game, game.check(card)
                    game.play(card)
                where = f"hand {number}, move {len(hand.moves) + 1}"
                if not game.hand_over and not may_stop:
                    raise HeartsError(f"The hand is cut off, with seat {game.turn} on turn.")
                where = f"hand {number}"
                if hand.points is not None and hand.points != game.hand_points:
                    raise HeartsError(
                        f"The record gives {list(hand.points)} points, the rules {list(game.hand_points)}."
                    )
            except HeartsError as error:
                raise HeartsError(f"{where}: {error}") from None
            yield game, None
        if self.episode == "game" and not game.over and not self.unfinished:
            raise HeartsError(f"The game is cut off after hand {len(self.hands)}, at the scores {list(game.scores)}.")

    def hand_ends(self, seed: int = 0) -> list[Game]:
        """The position where each hand's record stops, with every move checked."""
        return [game.clone() for game, card in self.steps(seed) if card is None]

    def replay(self, seed: int = 0) -> Game:
        """The final position, with every move checked."""
        *_, (game, _) = self.steps(seed)
        return game


def _check_passes(hand: HandRecord, game: Game, may_stop: bool) -> None:
    wanted, players = 0 if hand.pass_direction == "hold" else PASS_SIZE, game.rules.players
    if len(hand.passes) != players:
        raise HeartsError(f"There are {len(hand.passes)} passes for {players} seats.")
    for seat, cards in enumerate(hand.passes):
        stops_here = may_stop and len(cards) < wanted and not hand.plays and not any(hand.passes[seat + 1 :])
        if len(cards) != wanted and not stops_here:
            raise HeartsError(f"Seat {seat} passes {len(cards)} cards, but {hand.pass_direction!r} takes {wanted}.")
