"""Records as training data for imitation and offline learning."""

import contextlib
import gzip
import pickle
import tempfile
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from hearts_env.encoding import Encoding
from hearts_env.envs.rewards import Reward, RewardFunction
from hearts_env.errors import HeartsError
from hearts_env.files import atomically
from hearts_env.game_batch import GameBatch
from hearts_env.records.record import Record
from hearts_env.view_batch import Encoder, Integers

Arrays = dict[str, NDArray[Any]]


def to_arrays(
    records: Iterable[Record],
    observation: str | Encoder = "compact",
    dtype: DTypeLike = "float32",
    *,
    reward: str | RewardFunction | None = None,
    hidden: bool = False,
) -> Arrays:
    """The moves of `records` as a dict of arrays, with one row for each of the `n` moves.

    | key | dtype and shape | holds |
    |---|---|---|
    | `observation` | `dtype` [n, size] | what the mover saw; "tokens" are always int64 |
    | `action_mask` | int8 [n, 52] | its legal cards |
    | `action` | int64 [n] | its card |
    | `record`, `seat` | int64 [n] | the record's index, and the mover's seat |
    | `player` | str [n] | the mover's name |
    | `return` | float32 [n] | what `reward` paid the mover from then on; NaN in an unfinished record |
    | `forced` | bool [n] | only one card was legal |
    | `hidden_hands` | int8 [n, seats - 1, 52] | only with `hidden`: the other seats' cards, clockwise, as targets |

    `observation` and `reward` are as in `hearts_env.env`.
    """
    parts = list(_by_record(records, observation, dtype, reward, hidden))
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def save_arrays(
    path: Path, records: Iterable[Record], observation: str = "compact", reward: str | None = None, hidden: bool = False
) -> None:
    """`to_arrays` as a compressed .npz with int8 features, with only one record in memory at a time."""
    with atomically(path) as partial, contextlib.ExitStack() as stack:
        # An .npy begins with its length, so each array's pieces wait in a temporary file of their own.
        spools: dict[str, Any] = {}
        kinds: dict[str, NDArray[Any]] = {}
        pieces = rows = 0
        for part in _by_record(records, observation, "int8", reward, hidden):
            pieces, rows = pieces + 1, rows + len(part["action"])
            for name, array in part.items():
                if name not in spools:
                    spools[name] = stack.enter_context(tempfile.TemporaryFile(dir=partial.parent))
                kinds[name] = np.concatenate([kinds.get(name, array)[:0], array[:0]])  # a longer name widens "player"
                pickle.dump(gzip.compress(pickle.dumps(array), 1), spools[name])
        with zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, spool in spools.items():
                header = np.lib.format.header_data_from_array_1_0(kinds[name])
                spool.seek(0)
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.lib.format.write_array_header_1_0(member, header | {"shape": (rows, *header["shape"][1:])})
                    for _ in range(pieces):
                        member.write(
                            pickle.loads(gzip.decompress(pickle.load(spool))).astype(kinds[name].dtype).tobytes()
                        )


def _by_record(
    records: Iterable[Record],
    observation: str | Encoder,
    dtype: DTypeLike,
    reward: str | RewardFunction | None,
    hidden: bool,
) -> Iterator[Arrays]:
    encoding, found = None, False
    for index, record in enumerate(records):
        if encoding is not None and encoding.rules.players != record.rules.players:
            before = encoding.rules.players
            raise HeartsError(f"Record {index + 1} has {record.rules.players} players, and those before it {before}.")
        if encoding is None or encoding.rules != record.rules:
            encoding = Encoding(observation, record.rules, dtype)
        if any(hand.moves for hand in record.hands):
            found = True
            yield _arrays_of(record, index, encoding, Reward(record.rules, record.episode, reward), hidden)
    if not found:
        raise HeartsError("There are no moves in these records.")


class Replay(NamedTuple):
    """The position before each move of a record, and then the one where it stops."""

    positions: GameBatch
    cards: Integers  # one fewer
    paid: NDArray[np.float64]  # [positions, seats]: each seat's rewards so far
    finished: bool

    @classmethod
    def of(cls, record: Record, reward: Reward) -> "Replay":
        copies, cards = zip(*((game.clone(), card) for game, card in record.steps()), strict=True)
        steps = GameBatch.of(copies)
        ended = steps.hand_over
        of_hands = np.zeros((len(steps), record.rules.players))
        of_hands[ended] = reward.of_hands(steps[ended])
        paid = of_hands.cumsum(0) + reward.so_far(steps) * ~ended[:, None]
        moves = [row for row, card in enumerate(cards) if card is not None]
        kept, finished = np.array([*moves, len(steps) - 1]), steps.over if reward.whole_games else ended
        return cls(steps[kept], np.array([cards[row] for row in moves], np.int64), paid[kept], bool(finished[-1]))


def _arrays_of(record: Record, index: int, encoding: Encoding, reward: Reward, hidden: bool) -> Arrays:
    positions, cards, paid, finished = Replay.of(record, reward)
    games = positions[:-1]
    seats, rows = games.turn, np.arange(len(games))
    returns = (paid[-1] - paid)[rows, seats] if finished else np.full(len(games), np.nan)
    observations, masks = encoding.observe(games, seats)
    arrays = {
        "observation": observations,
        "action_mask": masks,
        "action": cards,
        "seat": seats,
        "record": np.full(len(games), index),
        "return": returns.astype(np.float32),
        "forced": masks.sum(1) == 1,
        "player": np.array(record.players)[seats],
    }
    if hidden:
        others = (seats[:, None] + np.arange(1, record.rules.players)) % record.rules.players
        held = games.hands | games.passed & games.passing[:, None, None]
        arrays["hidden_hands"] = held[rows[:, None], others].astype(np.int8)
    return arrays
