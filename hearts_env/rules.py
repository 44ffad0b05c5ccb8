"""The rule options and their presets."""

import dataclasses
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

from hearts_env.cards import FULL_DECK, TWO_OF_CLUBS, TWO_OF_DIAMONDS
from hearts_env.errors import HeartsError, brief, one_of, real_number, switch, whole_number

# In the order of the engine's direction codes.
DIRECTIONS = ("hold", "left", "across", "right")
PASS_STEPS = {"hold": 0, "left": 1, "across": 2, "right": -1}  # seats clockwise
PASS_SIZE = 3
MAX_CYCLE_LENGTH = 24
MAX_TARGET_SCORE = 10**9
_SPARE_HANDS = 200


class _PresetCycle(tuple[str, ...]):
    """A cycle that nobody asked for by name, so it may lose "across" when the player count changes."""

    def for_players(self, players: int) -> "_PresetCycle":
        full = getattr(self, "full", tuple(self))
        cycle = _PresetCycle(word for word in full if players == 4 or word != "across")
        vars(cycle)["full"] = full
        return cycle


@dataclass(frozen=True)
class Rules:
    """One variant of Hearts. It is immutable, and its defaults are the preset `standard`."""

    players: int = 4
    """3, 4 or 5. With 3, 2♦ is out and each gets 17 cards. With 5, 2♦ and 2♣ are out, each gets 10, and 3♣ opens."""
    pass_cycle: tuple[str, ...] = dataclasses.field(default=_PresetCycle(("left", "right", "across", "hold")))
    """The pass directions, hand after hand. With 3 or 5 players a preset drops "across", and naming it is an error."""
    points_on_first_trick: bool = False
    """If False, no heart or Q♠ may be played to the first trick, unless the hand holds nothing else."""
    must_break_hearts: bool = True
    """No heart may be led until one has been played, unless nothing else may be led."""
    queen_breaks_hearts: bool = True
    """Playing Q♠ breaks hearts too."""
    queen_leads_unbroken: bool = True
    """If False, Q♠ may not be led until hearts are broken, and a hand of only hearts and Q♠ may lead any of them."""
    hearts_instead_of_queen: bool = False
    """A leader whose only other card is Q♠ may lead a heart before hearts are broken."""
    open_with_any_club: bool = False
    """The holder of the lowest club may open with any club."""
    jack_bonus: bool = False
    """J♦ is worth -10 to its taker, also in a hand with a moon shot. Shooting the moon does not need it."""
    no_trick_bonus: bool = False
    """Taking no trick is worth -5, unless someone shot the moon."""
    moon: str = "add"
    """What taking all hearts and Q♠ scores.

    "add" gives that seat 0 and the others 26. "subtract" gives it -26. With "off" it gets its 26 points.
    """
    target_score: float = 100
    """The game ends after the hand in which a seat reaches it."""
    tie: str = "share"
    """With "share", seats that tie for the lowest score share the win. With "play_on", the game goes on."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "players", whole_number("players", self.players, 3, 5))
        object.__setattr__(self, "pass_cycle", self._checked_cycle())
        object.__setattr__(self, "target_score", self._checked_target())
        one_of("moon rule", self.moon, ("add", "subtract", "off"))
        one_of("tie rule", self.tie, ("share", "play_on"))
        for name in (field.name for field in dataclasses.fields(self) if field.type is bool):
            object.__setattr__(self, name, switch(name, getattr(self, name)))

    def _checked_cycle(self) -> tuple[str, ...]:
        cycle = self.pass_cycle
        if isinstance(cycle, _PresetCycle):
            return cycle.for_players(self.players)
        if not isinstance(cycle, tuple | list) or not 1 <= len(cycle) <= MAX_CYCLE_LENGTH:
            raise HeartsError(
                f"pass_cycle must be a list of 1 to {MAX_CYCLE_LENGTH} directions, such as ['left', 'hold'], "
                f"not {brief(cycle)}."
            )
        return tuple(DIRECTIONS[self.direction_code(word)] for word in cycle)

    def _checked_target(self) -> float:
        target = real_number("target_score", self.target_score, 0, MAX_TARGET_SCORE)
        if target == 0:
            raise HeartsError("target_score must be positive, not 0.")
        return int(target) if target.is_integer() else target

    def direction_code(self, direction: object) -> int:
        """The engine's code for a pass direction, if these players can pass that way."""
        word = one_of("pass direction", direction, DIRECTIONS)
        if word == "across" and self.players != 4:
            raise HeartsError(f"With {self.players} players nobody sits across, so cards cannot be passed 'across'.")
        return DIRECTIONS.index(word)

    @property
    def deck(self) -> int:
        """The set of cards in play."""
        removed = {3: 1 << TWO_OF_DIAMONDS, 4: 0, 5: 1 << TWO_OF_DIAMONDS | 1 << TWO_OF_CLUBS}
        return FULL_DECK & ~removed[self.players]

    @property
    def hand_size(self) -> int:
        """The number of cards that each seat is dealt."""
        return self.deck.bit_count() // self.players

    @property
    def hand_limit(self) -> int:
        """A game is truncated after this many hands, with no winner: 200 + `target_score`.

        Negative scores and "play_on" need never end it.
        """
        return _SPARE_HANDS + math.ceil(self.target_score)

    def explain(self) -> str:
        """The rules in full sentences, for someone who does not know this variant. It is part of a versioned prompt."""
        queen = "the queen of spades"
        waiting = "Hearts" if self.queen_leads_unbroken else f"Hearts and {queen}"
        opener = "any club" if self.open_with_any_club else "it"
        removed = {3: "The two of diamonds is", 5: "The twos of diamonds and clubs are"}.get(self.players)
        moons = {
            "add": f"Whoever takes all hearts and {queen} shoots the moon: they score 0, and every other seat 26.",
            "subtract": f"Whoever takes all hearts and {queen} shoots the moon, and scores -26 instead of 26.",
            "off": "There is no shooting the moon.",
        }
        sentences = [
            f"Hearts for {self.players} players, with {self.hand_size} cards each; seats play in rising order.",
            "Score as few points as you can.",
            removed and f"{removed} out of the deck.",
            f"In a hand with a pass, each seat first gives {PASS_SIZE} cards to another, and then sees those it gets.",
            f"The holder of the lowest club leads {opener} to the first trick.",
            "Follow suit if you can, and otherwise play any card. There are no trumps.",
            "The highest card of the suit led (aces are high) takes the trick, and its seat leads next.",
            f"Each heart taken costs 1 point and {queen} 13.",
            self.jack_bonus and "The jack of diamonds is worth -10 to its taker, on top of all other scoring.",
            self.no_trick_bonus
            and f"Taking no trick is worth -5{', unless someone shoots the moon' * (self.moon != 'off')}.",
            moons[self.moon],
            not self.points_on_first_trick
            and f"Hearts and {queen} may not be played to the first trick, unless you hold nothing else.",
            self.must_break_hearts
            and f"{waiting} may not be led before a heart{f' or {queen}' * self.queen_breaks_hearts} has been played, "
            "unless you hold nothing else.",
            self.must_break_hearts
            and self.hearts_instead_of_queen
            and f"With only hearts and {queen} in your hand, you may lead any of them.",
            f"The game ends after the hand in which a score reaches {self.target_score}, and the lowest score wins.",
            self.tie == "play_on" and "A tie for the lowest is played on.",
        ]
        return " ".join(sentence for sentence in sentences if sentence)

    def to_dict(self) -> dict[str, Any]:
        """Every field by name."""
        return {**dataclasses.asdict(self), "pass_cycle": list(self.pass_cycle)}

    def describe(self) -> str:
        """The name of these rules, such as "classic:players=3": the nearest preset, and what differs from it."""
        descriptions = []
        for name, preset in PRESETS.items():
            base = dataclasses.replace(preset, players=self.players).to_dict() | {"players": preset.players}
            changes = [f"{key}={_as_text(value)}" for key, value in self.to_dict().items() if value != base[key]]
            descriptions.append((len(changes), f"{name}:{','.join(changes)}" if changes else name))
        return min(descriptions, key=lambda pair: pair[0])[1]


PRESETS = {
    "standard": Rules(),
    "classic": Rules(points_on_first_trick=True, queen_breaks_hearts=False),
    "strict": Rules(pass_cycle=_PresetCycle(("left", "across", "right", "hold")), queen_leads_unbroken=False),
    "omnibus": Rules(jack_bonus=True),
}

RulesLike: TypeAlias = Rules | str | Mapping[str, Any]


def as_rules(rules: RulesLike) -> Rules:
    """Rules from a `Rules`, a preset's name, text such as "classic:players=3,moon=off", or a mapping of fields."""
    if isinstance(rules, Rules):
        return rules
    if isinstance(rules, str):
        preset, _, options = rules.lower().partition(":")
        rules = {"preset": preset.strip(), **parse_options(options)}
        if isinstance(rules.get("pass_cycle"), str):
            rules = {**rules, "pass_cycle": rules["pass_cycle"].split("+")}
    if not isinstance(rules, Mapping):
        raise HeartsError(f"rules must be a Rules or a preset's name ({', '.join(PRESETS)}), not {brief(rules)}.")
    changes = dict(rules)
    base = PRESETS[one_of("rules preset", changes.pop("preset", "standard"), PRESETS)]
    for name in changes:
        one_of("rule", name, (field.name for field in dataclasses.fields(Rules)))
    return dataclasses.replace(base, **changes)


def parse_options(text: str) -> dict[str, Any]:
    """The options in "a=1,b=true,c=word", as they follow the name of a preset or an agent."""
    options: dict[str, Any] = {}
    for item in filter(None, map(str.strip, text.split(","))):
        key, equals, value = map(str.strip, item.partition("="))
        if not equals or not key or not value:
            raise HeartsError(f"Cannot read the option {brief(item)}: write it as name=value.")
        if key in options:
            raise HeartsError(f"The option {brief(key)} is given twice.")
        options[key] = _from_text(value)
    return options


def _from_text(text: str) -> Any:
    for convert in (int, float):
        try:
            return convert(text)
        except ValueError:
            continue
    return {"true": True, "false": False}.get(text.lower(), text)


def _as_text(value: object) -> str:
    return "+".join(value) if isinstance(value, list) else str(value).lower()
