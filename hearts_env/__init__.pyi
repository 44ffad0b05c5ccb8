from . import jax as jax
from .batching import batched as batched
from .cards import card_name as card_name
from .cards import parse_card as parse_card
from .encoding import Encoding as Encoding
from .envs.aec import HeartsEnv
from .envs.aec import env as env
from .envs.batch import BatchEnv as BatchEnv
from .envs.batch import BatchStep as BatchStep
from .envs.parallel import ParallelHeartsEnv
from .errors import HeartsError as HeartsError
from .errors import IllegalMoveError as IllegalMoveError
from .game import Game as Game
from .game_batch import GameBatch as GameBatch
from .game_batch import sample_games as sample_games
from .positions import position as position
from .rules import Rules as Rules
from .trajectories import SeatTrajectories as SeatTrajectories
from .view import SeatView as SeatView
from .view_batch import ViewBatch as ViewBatch

raw_env = HeartsEnv
parallel_env = ParallelHeartsEnv
