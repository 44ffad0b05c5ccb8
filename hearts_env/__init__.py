"""The card game Hearts as a reinforcement-learning environment."""

import pettingzoo

from hearts_env.aec import HeartsEnv as raw_env
from hearts_env.aec import env
from hearts_env.batch import BatchEnv, BatchStep
from hearts_env.cards import card_name, parse_card
from hearts_env.errors import HeartsError, IllegalMoveError
from hearts_env.game import Game, sample_games
from hearts_env.observations import Encoding
from hearts_env.parallel import ParallelHeartsEnv as parallel_env
from hearts_env.rules import Rules
from hearts_env.view import SeatView

__all__ = [
    "BatchEnv",
    "BatchStep",
    "Encoding",
    "Game",
    "HeartsError",
    "IllegalMoveError",
    "Rules",
    "SeatView",
    "card_name",
    "env",
    "parallel_env",
    "parse_card",
    "raw_env",
    "sample_games",
]

if hasattr(pettingzoo, "register"):  # older releases have no registry
    pettingzoo.register("aec", "hearts_env/hearts-v0", entry_point="hearts_env:env")
    pettingzoo.register("parallel", "hearts_env/hearts-v0", entry_point="hearts_env:parallel_env")
