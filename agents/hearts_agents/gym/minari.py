"""Records as a Minari dataset of the episodes that `Hearts-v0` gives one seat. It needs the `minari` extra."""

import itertools
import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

from hearts_env.encoding import Encoding
from hearts_env.envs.rewards import Reward
from hearts_env.errors import HeartsError, brief, one_of, whole_number
from hearts_env.files import atomically, cannot_write, claimed
from hearts_env.observations import ENCODINGS
from hearts_env.records.arrays import Replay
from hearts_env.records.record import Record

# Minari takes any folder that holds one called "data" for a dataset, and then lists nothing else in it.
_DATASET_ID = re.compile(r"((?!data/)[-\w]{2,}/)*[-\w]+-v\d+")

__all__ = ["save_minari"]


def save_minari(
    dataset_id: str,
    records: Iterable[Record],
    observation: str = "compact",
    reward: str | None = None,
    *,
    seats: Collection[int] | None = None,
    player: str | None = None,
    flat: bool = False,
) -> Any:
    """Add a dataset to Minari's folder, whole or not at all, and return it.

    It has an episode for each record and each of `seats` in which `player` sat. By default that is seat 0, or any seat
    if a player is named. `observation`, `reward` and `flat` are as in `hearts_env.env`.
    """
    try:
        import h5py  # noqa: F401  (Minari's storage needs it)
        import minari
        from minari.dataset.minari_storage import MinariStorage
        from minari.namespace import create_namespace, list_local_namespaces
        from minari.storage import get_dataset_path
    except ImportError as error:
        raise HeartsError(f"A Minari dataset needs {error.name}. Install the extra: pip install '.[minari]'") from error

    if not _DATASET_ID.fullmatch(dataset_id):
        raise HeartsError(f"{brief(dataset_id)} is no id for a Minari dataset. Write one like hearts/expert-v0.")
    if (first := next(records := iter(records), None)) is None:
        raise HeartsError("There are no records.")
    players, observation = first.rules.players, one_of("observation", observation, ENCODINGS)
    if seats is None:
        seats = [0] if player is None else range(players)
    seats = sorted({whole_number("seat", seat, 0, players - 1) for seat in seats})
    options: dict[str, Any] = {"episode": first.episode, "reward": reward, "observation": observation, "flat": flat}
    # The env has no opponents from the records: a name in a file must not decide what is loaded.
    with gymnasium.make("hearts_agents:Hearts-v0", rules=first.rules.describe(), dtype="int8", **options) as env:
        described = env.observation_space, env.action_space, env.spec
    episodes = _episodes(first, records, observation, reward, seats, player, flat)
    try:
        folder, namespace = get_dataset_path(dataset_id), dataset_id.rpartition("/")[0]
        if folder.exists():
            raise HeartsError(f"{folder} already exists, and a dataset is never replaced. Give it another version.")
        if namespace and namespace not in list_local_namespaces():
            create_namespace(namespace)
    except OSError as error:
        raise cannot_write(Path(error.filename), error) from error
    with claimed(folder), atomically(folder) as partial:
        partial.mkdir()
        storage = MinariStorage.new(partial / "data", *described)
        description = f"Recorded {first.episode}s of Hearts under {first.rules.describe()} rules, as one seat saw them."
        storage.update_metadata(
            {"dataset_id": dataset_id, "minari_version": minari.__version__, "description": description}
        )
        storage.update_episodes(minari.data_collector.EpisodeBuffer(**episode) for episode in episodes)
    return minari.load_dataset(dataset_id)


def _episodes(
    first: Record,
    others: Iterable[Record],
    observation: str,
    reward: str | None,
    seats: Collection[int],
    player: str | None,
    flat: bool,
) -> Iterator[dict[str, Any]]:
    encoding, paying = Encoding(observation, first.rules, "int8"), Reward(first.rules, first.episode, reward)
    found = False
    for index, record in enumerate(itertools.chain([first], others)):
        if (record.rules, record.episode) != (first.rules, first.episode):
            raise HeartsError(
                f"A dataset is of one env, but record {index + 1} is a {record.episode} under "
                f"{record.rules.describe()} rules, and the first a {first.episode} under {first.rules.describe()}."
            )
        positions, cards, paid, finished = Replay.of(record, paying)
        terminated = finished and (record.episode == "hand" or positions.winners[-1].any())
        for seat in (seat for seat in seats if player in (None, record.players[seat])):
            if not len(moves := np.flatnonzero(positions.turn[:-1] == seat)):
                continue
            rows, is_last, found = np.append(moves, len(cards)), moves == moves[-1], True
            seat_of_row = np.full(len(rows), seat)
            features, masks = encoding.observe(positions[rows], seat_of_row)
            yield {
                "observations": features if flat else {"observation": features, "action_mask": masks},
                "actions": cards[moves],
                "rewards": np.diff(paid[rows, seat]),
                "terminations": is_last & terminated,
                "truncations": is_last & (not terminated),
                "infos": {"action_mask": masks, "seat": seat_of_row, "record": np.full(len(rows), index)},
            }
    if not found:
        named = "" if player is None else f" of a player called {brief(player)}"
        raise HeartsError(f"These records have no moves{named} in seat {' or '.join(map(str, seats))}.")
