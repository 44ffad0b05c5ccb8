"""The card game Hearts as a reinforcement-learning environment."""

import pettingzoo

from hearts_env.batching import batched
from hearts_env.cards import card_name, parse_card
from hearts_env.encoding import Encoding
from hearts_env.envs.aec import HeartsEnv as raw_env
from hearts_env.envs.aec import env
from hearts_env.envs.batch import BatchEnv, BatchStep
from hearts_env.envs.parallel import ParallelHeartsEnv as parallel_env
from hearts_env.errors import HeartsError, IllegalMoveError
from hearts_env.game import Game
from hearts_env.game_batch import GameBatch, sample_games
from hearts_env.positions import position
from hearts_env.rules import Rules
from hearts_env.trajectories import SeatTrajectories
from hearts_env.view import SeatView
from hearts_env.view_batch import ViewBatch

__all__ = [
    "BatchEnv",
    "BatchStep",
    "Encoding",
    "Game",
    "GameBatch",
    "HeartsError",
    "IllegalMoveError",
    "Rules",
    "SeatTrajectories",
    "SeatView",
    "ViewBatch",
    "batched",
    "card_name",
    "env",
    "parallel_env",
    "parse_card",
    "position",
    "raw_env",
    "sample_games",
]

if hasattr(pettingzoo, "register"):  # older releases have no registry
    pettingzoo.register("aec", "hearts_env/hearts-v0", entry_point="hearts_env:env")
    pettingzoo.register("parallel", "hearts_env/hearts-v0", entry_point="hearts_env:parallel_env")
