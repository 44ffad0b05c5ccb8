"""A record as text for people."""

from collections.abc import Iterator

from hearts_env.cards import card_name, card_names
from hearts_env.game import Game
from hearts_env.records.record import HandRecord, Record


def _printable(name: str) -> str:
    """A name cannot steer the terminal."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in name)


def transcript(record: Record) -> Iterator[str]:
    names = [_printable(name) for name in record.players]
    yield f"A {record.episode} under {record.rules.describe()} rules: " + ", ".join(
        f"{name} ({seat})" for seat, name in enumerate(names)
    )
    for hand, game in zip(record.hands, record.hand_ends(), strict=True):
        yield from _hand_lines(hand, game, names)
    if record.episode == "game" and game.winners:
        yield "Won by " + " and ".join(f"{names[seat]} ({seat})" for seat in game.winners)


def _hand_lines(hand: HandRecord, game: Game, names: list[str]) -> Iterator[str]:
    yield f"Hand {game.hand_number + 1}, pass: {hand.pass_direction}"
    for seat, (dealt, passed) in enumerate(zip(hand.deal, hand.passes, strict=True)):
        yield f"  {seat}: {card_names(sorted(dealt))}" + (f"  passes {card_names(passed)}" if passed else "")
    plays, players = game.view().plays, game.rules.players
    for start in range(0, len(plays), players):
        trick = "  ".join(f"{seat}:{card_name(card):<3}" for seat, card in plays[start : start + players])
        winner = plays[start + players][0] if start + players < len(plays) else game.turn
        yield f"  trick {start // players + 1:>2}  {trick}" + (
            f"  to {winner}" if start + players <= len(plays) else ""
        )
    if not game.hand_over:
        yield "  unfinished"
        return
    moon = "" if game.moon_shooter is None else f"  {names[game.moon_shooter]} ({game.moon_shooter}) shot the moon"
    yield f"  points {' '.join(map(str, game.hand_points))}  scores {' '.join(map(str, game.scores))}{moon}"
