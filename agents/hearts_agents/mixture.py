"""Opponents with weights, of which one is drawn for each seat of each episode."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from hearts_agents.loading import AgentLike, is_agent_like
from hearts_env.errors import HeartsError, real_number

# One agent, a list of them, or weights for them as a dict or as (agent, weight) pairs.
Opponents: TypeAlias = AgentLike | Sequence[AgentLike | tuple[AgentLike, float]] | Mapping[Any, float]
Shares = NDArray[np.float64]


def is_weighted(entry: object) -> bool:
    """Whether it is an (agent, weight) pair."""
    return isinstance(entry, tuple | list) and len(entry) == 2 and not is_agent_like(entry[1])


def with_shares(opponents: Opponents) -> tuple[list[AgentLike], Shares]:
    """The agents, and how often each is drawn. One without a weight has the weight 1."""
    many = isinstance(opponents, Mapping | Sequence) and not is_agent_like(opponents)
    listed: Any = opponents if many else [opponents]
    if isinstance(listed, Mapping):
        pairs = list(listed.items())
    else:
        pairs = [entry if is_weighted(entry) else (entry, 1.0) for entry in listed]
    weights = np.array([real_number("An opponent's weight", weight, 0, 1e12) for _, weight in pairs])
    if not weights.sum() > 0:
        raise HeartsError("The pool needs at least one opponent with a weight above 0.")
    return [agent for agent, _ in pairs], weights / weights.sum()
