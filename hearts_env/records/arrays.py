"""Records as training data for imitation learning."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from hearts_env.encoding import Encoding
from hearts_env.errors import HeartsError
from hearts_env.game_batch import GameBatch
from hearts_env.records.record import Record
from hearts_env.view_batch import Encoder


def to_arrays(
    records: Iterable[Record], observation: str | Encoder = "compact", dtype: DTypeLike = "float32"
) -> dict[str, NDArray[Any]]:
    """One row per move: "observation" and "action_mask" as the env gives them, "action", "seat" and "record"."""
    parts, players = [], None
    for index, record in enumerate(records):
        if players not in (None, record.rules.players):
            raise HeartsError(f"Record {index + 1} has {record.rules.players} players, and those before it {players}.")
        players = record.rules.players
        moves = [(GameBatch.of([game]), card) for game, card in record.steps() if card is not None]
        if moves:
            games, actions = GameBatch.of(before for before, _ in moves), np.array([card for _, card in moves])
            observations, masks = Encoding(observation, record.rules, dtype).observe(games, games.turn)
            parts.append((observations, masks, actions, games.turn, np.full(len(games), index)))
    if not parts:
        raise HeartsError("There are no moves in these records.")
    names = "observation", "action_mask", "action", "seat", "record"
    return dict(zip(names, map(np.concatenate, zip(*parts, strict=True)), strict=True))
