"""Hearts players, the arena that measures them, and the Gymnasium view of one seat."""

import gymnasium

from hearts_agents.advice import action_values, advise
from hearts_agents.agent import Agent, AgentError
from hearts_agents.arena.evaluation import evaluate
from hearts_agents.arena.recording import play_records
from hearts_agents.arena.round_robin import ladder
from hearts_agents.chat.agent import from_text
from hearts_agents.loading import load
from hearts_agents.measures.diagnosis import diagnose
from hearts_agents.measures.position_sets import rated_positions
from hearts_agents.measures.rating import rate
from hearts_agents.measures.suites import evaluate_suite
from hearts_agents.play_out import Seating, play_out
from hearts_agents.policies import from_policy

__all__ = [
    "Agent",
    "AgentError",
    "Seating",
    "action_values",
    "advise",
    "diagnose",
    "evaluate",
    "evaluate_suite",
    "from_policy",
    "from_text",
    "ladder",
    "load",
    "play_out",
    "play_records",
    "rate",
    "rated_positions",
]

gymnasium.register(
    "Hearts-v0",
    entry_point="hearts_agents.gym.single:SingleSeatEnv",
    vector_entry_point="hearts_agents.gym.vector:SingleSeatVectorEnv",
)
