"""The options of `reset`: the deals, the pass direction and the scores that an episode starts from."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from hearts_env.cards import cards_in
from hearts_env.deals import Deal, checked_deal, checked_scores
from hearts_env.errors import HeartsError, brief, nearest, unknown
from hearts_env.rules import Rules

_KEYS = ("deal", "deals", "pass_direction", "scores")


@dataclass(frozen=True)
class ResetOptions:
    deals: tuple[Deal | None, ...] = ()  # of the episode's first hands
    pass_direction: str | None = None
    scores: list[int] | None = None

    @classmethod
    def read(cls, options: Mapping[str, Any] | None, rules: Rules, whole_games: bool) -> "ResetOptions":
        """Checks all of it now, so that no later hand can fail."""
        if options is None:
            return cls()
        if not isinstance(options, Mapping):
            raise HeartsError(f"reset options must be a dict, not {brief(options)}.")
        for key in options:
            # Other libraries pass keys of their own, so only what looks like a misspelling is refused.
            if key not in _KEYS and nearest(key, _KEYS):
                raise unknown("reset option", key, _KEYS)
        deal, deals, direction, scores = map(options.get, _KEYS)
        if direction is not None:
            rules.direction_code(direction)
        if deal is not None and deals is not None:
            raise HeartsError("Give the reset option deal or deals, not both.")
        fixed = (_copied(deal, rules),) if deals is None else _copied_deals(deals, rules, whole_games)
        return cls(fixed, direction, None if scores is None else checked_scores(scores, rules.players))

    def deal(self, hand_number: int) -> Deal | None:
        return self.deals[hand_number] if hand_number < len(self.deals) else None


def _copied(deal: Deal | None, rules: Rules) -> Deal | None:
    return None if deal is None else tuple(map(cards_in, checked_deal(deal, rules)))


def _copied_deals(deals: Any, rules: Rules, whole_games: bool) -> tuple[Deal | None, ...]:
    listed, copies = deals.tolist() if isinstance(deals, np.ndarray) else deals, []
    if not isinstance(listed, list | tuple):
        raise HeartsError(f"deals must be a list with one deal for each hand, not {brief(deals)}.")
    if len(listed) > 1 and not whole_games:
        raise HeartsError(f"An episode of one hand cannot take {len(listed)} deals: use episode='game'.")
    for number, deal in enumerate(listed, 1):
        try:
            copies.append(_copied(deal, rules))
        except HeartsError as error:
            raise HeartsError(f"The deal of hand {number}: {error}") from None
    return tuple(copies)
