"""Words for why a card cannot have fallen. The engine decides that it cannot; this finds the rule behind it."""

from collections.abc import Sequence
from typing import NamedTuple

from hearts_agents.web.advice.entries import YOU
from hearts_env.cards import (
    ALL_CLUBS,
    ALL_HEARTS,
    FULL_DECK,
    POINT_CARDS,
    QUEEN,
    RANKS,
    SUIT_NAMES,
    card_name,
    card_set,
    cards_in,
)
from hearts_env.illegal import why_illegal
from hearts_env.rules import PASS_STEPS, Rules
from hearts_env.view import SeatView


class _Excuse(NamedTuple):
    """A card that breaks a rule is allowed only from a hand that lacks certain cards."""

    lacking: int
    rule: str
    deed: str  # such as "did not follow clubs"
    holding: str  # such as "no clubs"

    @property
    def is_rare(self) -> bool:
        """It takes more than the lack of one suit."""
        return self.lacking.bit_count() > RANKS


def _excuses(rules: Rules, earlier: Sequence[tuple[int, int]], card: int) -> list[_Excuse]:
    """What playing `card` after `earlier` shows of a hand. Failing to follow suit comes last."""
    bit, excuses = 1 << card, []
    trick = earlier[len(earlier) - len(earlier) % rules.players :]
    if trick and len(earlier) < rules.players and bit & POINT_CARDS and not rules.points_on_first_trick:
        rule = "no heart or Q♠ may be played on the first trick"
        excuses.append(_Excuse(FULL_DECK & ~POINT_CARDS, rule, f"played {card_name(card)}", "only hearts and Q♠"))
    waiting = ALL_HEARTS if rules.queen_leads_unbroken else POINT_CARDS
    broken = card_set(played for _, played in earlier) & (POINT_CARDS if rules.queen_breaks_hearts else ALL_HEARTS)
    if earlier and not trick and bit & waiting and rules.must_break_hearts and not broken:
        allowed = waiting | (QUEEN if rules.hearts_instead_of_queen else 0)
        rule = f"{'Q♠' if bit == QUEEN else 'hearts'} cannot be led until hearts are broken"
        holding = "only hearts and Q♠" if allowed & QUEEN else "only hearts"
        excuses.append(_Excuse(FULL_DECK & ~allowed, rule, f"led {card_name(card)} before hearts were broken", holding))
    if trick and (led := trick[0][1] // RANKS) != card // RANKS:
        suit = SUIT_NAMES[led]
        rule = f"a player must follow suit, and {suit} were led"
        excuses.append(_Excuse(ALL_CLUBS << RANKS * led, rule, f"did not follow {suit}", f"no {suit}"))
    return excuses


def why_impossible(view: SeatView, seat: int, card: int, names: Sequence[str]) -> str:
    """For a card that `seat`, who is on turn after the plays of `view`, cannot have played."""
    rules, name = view.rules, names[seat]
    receiver = PASS_STEPS[view.pass_direction] % rules.players
    if not rules.deck >> card & 1:
        return f"with {rules.players} players it is out of the deck"
    for index, (by, played) in enumerate(view.plays):
        if played == card:
            who, trick = "you" if by == YOU else names[by], index // rules.players + 1
            return f"{who} played it in trick {trick}. If that is wrong, tap it under “So far”"
    if card in view.passed and seat != receiver:
        return f"you passed it to {names[receiver]}, and it is {'your' if seat == YOU else f'{name}’s'} turn"
    if seat == YOU:
        return why_illegal(view, card) if card in view.hand else "it is your turn, and it is not in your hand"
    if card in view.hand:
        return f"it is in your hand, and it is {name}’s turn"
    opener = cards_in(rules.deck)[0]
    if not view.plays:
        return f"the first trick must open with {'a club' if rules.open_with_any_club else card_name(opener)}"
    if card == opener:
        return f"its holder leads the first trick, and that was {names[view.plays[0][0]]}"
    for index, (by, played) in enumerate(view.plays):
        for shown in _excuses(rules, view.plays[:index], played) if by == seat else ():
            if shown.lacking >> card & 1:
                return f"{name} {shown.deed} in trick {index // rules.players + 1}, and so has {shown.holding}"
    if not (needed := _excuses(rules, view.plays, card)):
        return f"if {name} had it, the others could not all have followed the rules so far"
    if needed[0].is_rare:
        return f"{needed[0].rule}. If your table allows it, change the rules under “Game”"
    gone = card_set(played for _, played in view.plays)
    given = card_set(view.passed) & ~gone if seat == receiver else 0
    if kept := cards_in(given & needed[0].lacking):
        return f"{needed[0].rule}. {name} still has the {card_name(kept[0])} that you passed"
    return f"{needed[0].rule}. By the cards seen so far, {name} has one"


def caution(view: SeatView, names: Sequence[str]) -> str | None:
    """For a last card that is possible, but far more likely a slip or a house rule."""
    if not view.plays or view.plays[-1][0] == YOU:
        return None
    *earlier, (seat, card) = view.plays
    rare = [excuse for excuse in _excuses(view.rules, earlier, card) if excuse.is_rare]
    if not rare:
        return None
    return f"Check {card_name(card)}: {rare[0].rule}, unless {names[seat]} has {rare[0].holding}."
