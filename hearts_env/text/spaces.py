"""observation="text" in the envs: prompts as observations, and replies as actions."""

import string
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import DTypeLike, NDArray

from hearts_env.cards import CARDS, SUIT_SYMBOLS, card_name
from hearts_env.encoding import Encoding
from hearts_env.engine.state import Seats, State
from hearts_env.game_batch import GameBatch
from hearts_env.rules import Rules
from hearts_env.text.prompts import prompt
from hearts_env.text.replies import MAX_REPLY_LENGTH
from hearts_env.view import SeatView
from hearts_env.view_batch import Encoder
from hearts_env.view_state import view_of

_CHARACTERS = string.printable + SUIT_SYMBOLS
_MAX_PROMPT_LENGTH = 4096


class _Prompt(str):
    __slots__ = ()
    dtype = np.dtype(str)  # PettingZoo's api_test compares it with the space's


class Replies(spaces.Text):
    """Any text. A sample is a card's name, and takes the action mask as `Discrete` does."""

    def __init__(self) -> None:
        super().__init__(MAX_REPLY_LENGTH, min_length=0, charset=_CHARACTERS)

    def contains(self, x: Any) -> bool:
        return isinstance(x, str) and len(x) <= self.max_length

    def sample(self, mask: Any = None, probability: Any = None) -> str:
        return card_name(int(spaces.Discrete(CARDS, seed=self.np_random).sample(mask, probability)))


class TextEncoding:
    """What the envs need of an `Encoding`, with a prompt in place of each array."""

    name = "text"

    def __init__(self, rules: Rules) -> None:
        self.rules = rules

    def __call__(self, view: SeatView) -> str:
        return _Prompt(prompt(view))

    def space(self) -> spaces.Text:
        return spaces.Text(_MAX_PROMPT_LENGTH, charset=_CHARACTERS)

    def observe(self, games: GameBatch, seats: Seats) -> tuple[tuple[str, ...], NDArray[np.int8]]:
        views = games.views(seats)
        return tuple(map(self, views)), views.legal.astype(np.int8)

    def _of_state(self, state: State, seat: int) -> str:
        return self(view_of(state, self.rules, seat))


def encoding_of(observation: str | Encoder, rules: Rules, dtype: DTypeLike = "float32") -> Encoding | TextEncoding:
    is_text = isinstance(observation, str) and observation == TextEncoding.name
    return TextEncoding(rules) if is_text else Encoding(observation, rules, dtype)


def observation_space(encoding: Encoding | TextEncoding, flat: bool) -> spaces.Space[Any]:
    if flat:
        return encoding.space()
    return spaces.Dict(observation=encoding.space(), action_mask=spaces.Box(0, 1, (CARDS,), np.int8))


def action_space(encoding: Encoding | TextEncoding) -> spaces.Space[Any]:
    return Replies() if isinstance(encoding, TextEncoding) else spaces.Discrete(CARDS)
