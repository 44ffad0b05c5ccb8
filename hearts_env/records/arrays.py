"""Records as training data for imitation learning."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from hearts_env.engine.table import TURN
from hearts_env.errors import HeartsError
from hearts_env.observations.encoding import Encoder, Encoding
from hearts_env.records.record import Record


def to_arrays(
    records: Iterable[Record], observation: str | Encoder = "compact", dtype: DTypeLike = "float32"
) -> dict[str, NDArray[Any]]:
    """One row per move: "observation" and "action_mask" as the env gives them, "action", "seat" and "record"."""
    parts, players = [], None
    for index, record in enumerate(records):
        if players not in (None, record.rules.players):
            raise HeartsError(f"Record {index + 1} has {record.rules.players} players, and those before it {players}.")
        players = record.rules.players
        moves = [(game.table.copy(), card) for game, card in record.steps() if card is not None]
        if moves:
            tables, actions = map(np.array, zip(*moves, strict=True))
            seats = tables[:, TURN].copy()
            observations, masks = Encoding(observation, record.rules, dtype).of_tables(tables, seats)
            parts.append((observations, masks, actions, seats, np.full(len(seats), index)))
    if not parts:
        raise HeartsError("There are no moves in these records.")
    names = "observation", "action_mask", "action", "seat", "record"
    return dict(zip(names, map(np.concatenate, zip(*parts, strict=True)), strict=True))
