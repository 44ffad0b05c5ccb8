"""A policy trained elsewhere, as an agent."""

from collections.abc import Callable
from typing import Any

import numpy as np

from hearts_agents.agent import BatchedAgent, Cards, LoadedAgent, checked_card, failure
from hearts_env.encoding import Encoding
from hearts_env.errors import HeartsError, one_of
from hearts_env.observations import ENCODINGS
from hearts_env.rules import Rules
from hearts_env.view_batch import Encoder, ViewBatch


class _PolicyAgent(BatchedAgent):
    portable = False  # the function may hold random state, or what cannot be pickled
    rowwise = False

    def __init__(self, policy: Callable[..., Any], observation: str | Encoder, batched: bool, name: str) -> None:
        super().__init__()
        self.policy, self.observation, self.batched, self.name = policy, observation, batched, name
        self._encodings: dict[Rules, Encoding] = {}

    def _choose_cards(self, views: ViewBatch) -> Cards:
        if views.rules not in self._encodings:
            self._encodings[views.rules] = Encoding(self.observation, views.rules)
        observations, masks = self._encodings[views.rules](views), views.legal.view(np.int8)
        row = 0
        try:
            if self.batched:
                chosen = np.asarray(self.policy(observations, masks)).reshape(len(views)).tolist()
            else:
                chosen = []
                for row in range(len(views)):
                    chosen.append(np.asarray(self.policy(observations[row], masks[row])).item())
        except Exception as error:
            raise failure(self.name, error, views[row]) from error
        for row, card in enumerate(chosen):
            if not (type(card) is int and abs(card) < 1 << 62):
                checked_card(card, views[row], self.name)
        return np.array(chosen, np.int64)


def from_policy(
    policy: Callable[..., Any], observation: str | Encoder = "compact", *, batched: bool = False, name: str = "policy"
) -> LoadedAgent:
    """An agent from a function `policy(observation, action_mask)` that returns a card.

    Args:
        policy: It gets float32 [size] and int8 [52], as the envs give them.
        observation: The name of the observation that it reads, or an encoder.
        batched: It gets [n, size] and [n, 52] instead, and returns int [n]. That is much faster in an evaluation.
        name: In results and messages.
    """
    if not callable(policy):
        raise HeartsError("A policy must be a function from an observation and an action mask to an action.")
    if not callable(observation):
        one_of("observation", observation, ENCODINGS)
    return _PolicyAgent(policy, observation, batched, name)
