"""Advice in words. Every sentence follows from the values in the Advice, so that the two cannot disagree."""

import math

from hearts_agents.advice import Advice, Choice, Option
from hearts_env.cards import card_names
from hearts_env.rules import Rules

_NOTABLE_MOON = 0.2  # the share of play-outs from which a moon shot is worth naming


def option_of(advice: Advice, played: Choice) -> Option:
    return next(option for option in advice.options if option.cards == tuple(sorted(played)))


def difference(played: Option, best: Option) -> tuple[Choice, Choice]:
    """The cards that only the one has, and those that only the other has. A pass's common cards are not to blame."""
    return tuple(sorted(set(played.cards) - set(best.cards))), tuple(sorted(set(best.cards) - set(played.cards)))


def recommendation(advice: Advice, rules: Rules) -> str:
    best = advice.best
    if len(advice.options) == 1:
        return f"{card_names(best.cards)} is the only choice."
    rivals = [option for option in advice.options[1:] if not option.is_mistake]
    if not rivals:
        standing = "No other choice is as good."
    elif len(rivals) == len(advice.options) - 1:
        standing = "No choice is clearly better than another."
    else:
        named = f"{len(rivals)} other passes" if advice.passing else card_names(option.card for option in rivals)
        standing = f"About as good: {card_names(rivals[0].cards) if len(rivals) == 1 else named}."
    verb = "Pass" if advice.passing else "Play"
    return f"{verb} {card_names(best.cards)}. {standing}{_about_moons(advice, best, rules)}"


def short_recommendation(advice: Advice) -> str:
    """For a hint, which has two lines on a phone."""
    best, rivals = advice.best, sum(not option.is_mistake for option in advice.options[1:])
    if len(advice.options) == 1:
        return f"{card_names(best.cards)} is the only choice."
    choice = f"{'Pass' if advice.passing else 'Play'} {card_names(best.cards)}"
    if best.moon >= _NOTABLE_MOON:
        return f"{choice}, for a moon shot."
    if _defends(advice, best):
        return f"{choice}, to stop a moon shot."
    return f"{choice}." + ("" if not rivals else " Another is close." if rivals == 1 else " Others are close.")


def verdict(advice: Advice, played: Choice, rules: Rules) -> str:
    option, best = option_of(advice, played), advice.best
    if len(advice.options) == 1:
        return "There was no choice."
    wrong, right = map(card_names, difference(option, best))
    if option.is_mistake:
        instead = f"passing {right} instead of {wrong}" if advice.passing else right
        cost = f"{option.cost:.1f} ± {option.cost_ci[1] - option.cost:.1f}"
        return f"A mistake: {instead} is better by {cost} points.{_about_moons(advice, best, rules, 'That')}"
    if option is best or option.cost == 0:
        judged = "The best choice." if option is best else f"As good as {card_names(best.cards)}."
    else:
        few = "these are too few deals to tell" if math.isinf(option.cost_ci[1]) else "not clearly so"
        judged = f"No clear mistake: {card_names(best.cards)} rates higher, but {few}."
    return judged + _about_moons(advice, option, rules)


def moon_reward(rules: Rules) -> str:
    return "scores 0 and gives everyone else 26" if rules.moon == "add" else "scores -26"


def _defends(advice: Advice, option: Option) -> bool:
    return any(other.moon_against - option.moon_against >= _NOTABLE_MOON for other in advice.options)


def _about_moons(advice: Advice, option: Option, rules: Rules, subject: str = "This") -> str:
    if option.moon >= _NOTABLE_MOON:
        return (
            f" {subject} plays for a moon shot, which comes off in {option.moon:.0%} of the deals. "
            f"Taking points is right here, because whoever takes them all {moon_reward(rules)}."
        )
    if _defends(advice, option):
        worst = max(other.moon_against for other in advice.options)
        return (
            f" {subject} defends against a moon shot, which is worth taking points for: it comes off in "
            f"{option.moon_against:.0%} of the deals, against {worst:.0%} after the worst choice."
        )
    return ""
