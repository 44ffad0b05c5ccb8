"""Hearts players, and the arena that measures them."""

from hearts_agents.agent import Agent, AgentError
from hearts_agents.arena.evaluation import evaluate
from hearts_agents.arena.round_robin import ladder
from hearts_agents.loading import load

__all__ = ["Agent", "AgentError", "evaluate", "ladder", "load"]
