"""`hearts convert --minari`, read back by the real Minari and held to the envs."""

import dataclasses
import sys

import numpy as np
import pytest

import hearts_env
from hearts_agents import play_records
from hearts_agents.gym.minari import save_minari
from hearts_env.records import Record, record_writer
from helpers import hearts

pytestmark = pytest.mark.integration
PLAYERS = ["expert", "random", "duck", "random", "shooter"]


@pytest.fixture(autouse=True)
def root(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "datasets"))
    return tmp_path / "datasets"


def saved(records, name="in.jsonl"):
    with record_writer(name) as write:
        for record in records:
            write(record)
    return name


def in_the_aec_env(record, seat, **options):
    """The seat's observations, actions and rewards, by PettingZoo's own loop."""
    env = hearts_env.env(record.rules, record.episode, **options)
    deals, moves = [hand.deal for hand in record.hands], (card for hand in record.hands for card in hand.moves)
    env.reset(options={"deals": deals, "pass_direction": record.hands[0].pass_direction})
    observations, actions, rewards = [], [], []
    for agent in env.agent_iter():
        observation, reward, terminated, truncated, _ = env.last()
        card = None if terminated or truncated else next(moves)
        if agent == f"player_{seat}":
            observations.append(observation), actions.append(card), rewards.append(reward)
        env.step(card)
    return observations, actions[:-1], rewards[1:]


@pytest.mark.parametrize(
    ("rules", "episode", "reward", "observation"),
    [
        ("standard", "hand", None, "compact"),
        ("omnibus:players=3", "hand", "trick", "tokens"),
        ("strict:players=5,target_score=20", "game", None, "clues"),
        ("classic:target_score=30,pass_cycle=hold+left", "game", "trick", "tokens"),
        ("standard:target_score=30", "game", "relative", "history"),
    ],
)
def test_minari_loads_the_episodes_that_the_env_gives(rules, episode, reward, observation):
    import minari

    players = hearts_env.Game(rules).rules.players
    records = list(play_records(PLAYERS[:players], 4, episode, rules, seed=1))
    flags = ["--observation", observation, "--seat", 2, "--seat", 0, *(["--reward", reward] if reward else [])]
    done = hearts("convert", saved(records), "hearts/mixed-v0", "--minari", *flags)
    assert "Wrote 8 episodes" in done.stdout, done.output
    dataset = minari.load_dataset("hearts/mixed-v0")
    assert list(minari.list_local_datasets()) == ["hearts/mixed-v0"]
    for found, (index, seat) in zip(dataset, [(index, seat) for index in range(4) for seat in (0, 2)], strict=True):
        observations, actions, rewards = in_the_aec_env(records[index], seat, reward=reward, observation=observation)
        for key, space in dataset.observation_space.items():
            np.testing.assert_array_equal(found.observations[key], [each[key] for each in observations])
            assert found.observations[key].dtype == space.dtype
            assert all(row in space for row in found.observations[key])
        assert (found.actions.tolist(), found.rewards.tolist()) == (actions, pytest.approx(rewards))
        assert (found.terminations.tolist(), found.truncations.any()) == ([False] * (len(actions) - 1) + [True], False)
        assert (set(found.infos["record"]), set(found.infos["seat"])) == ({index}, {seat})
    assert dataset.total_steps == sum(len(found.actions) for found in dataset)
    env = dataset.recover_environment(opponents="duck")
    assert (env.unwrapped.rules, env.observation_space) == (records[0].rules, dataset.observation_space)
    assert env.reset(seed=0)[0] in dataset.observation_space


def test_a_player_is_followed_through_the_seats_and_flat_leaves_the_mask_in_the_infos():
    records = [*play_records(PLAYERS[:4], 1), *play_records(PLAYERS[3::-1], 1), *play_records(["duck"] * 4, 1)]
    dataset = save_minari("expert-v3", records, player="expert", flat=True)
    assert [(found.infos["record"][0], found.infos["seat"][0]) for found in dataset] == [(0, 0), (1, 3)]
    for found in dataset:
        assert found.observations.shape == (len(found.actions) + 1, 586)
        assert found.infos["action_mask"][np.arange(len(found.actions)), found.actions].all()


def test_an_unfinished_record_is_truncated_and_a_seat_that_never_moved_has_no_episode():
    game = hearts_env.Game(seed=0, pass_direction="left")
    for _ in range(4):
        game.play(game.legal[0])
    dataset = save_minari("cut-v0", [Record.of([game], PLAYERS[:4])], seats=range(4))
    assert [found.truncations.tolist() for found in dataset] == [[False, False, True], [True]]
    assert not any(found.terminations.any() or found.rewards.any() for found in dataset)


def test_a_game_that_reaches_the_hand_limit_is_truncated(monkeypatch):
    monkeypatch.setattr(hearts_env.Rules, "hand_limit", 2)
    (found,) = save_minari("long-v0", play_records(PLAYERS[:4], 1, "game", "standard:target_score=987"))
    assert (len(found.actions), found.truncations[-1], found.terminations.any()) == (32, True, False)


def test_nothing_is_replaced_and_a_failure_leaves_no_dataset(root):
    import minari

    records = list(play_records(PLAYERS[:4], 2))
    assert hearts("convert", saved(records), "hearts/first-v0", "--minari").exit_code == 0
    (root / "hearts/mine-v0").mkdir()
    (root / "hearts/mine-v0/thesis.txt").write_text("mine")
    (root / "file").write_text("mine")
    saved([records[0], dataclasses.replace(records[1], rules=hearts_env.Rules(tie="play_on"))], "mixed.jsonl")
    with open(saved(records, "cut.jsonl"), "a") as file:  # noqa: PTH123
        file.write('{"format": "hearts-rec')
    before = {path: path.is_file() and path.read_bytes() for path in root.rglob("*")}
    for arguments, cause in [
        ("in.jsonl hearts/first-v0 --force", "never replaced"),
        ("in.jsonl hearts/mine-v0 --force", "never replaced"),
        ("in.jsonl file/new-v0", "Cannot write"),
        (f"in.jsonl {'x' * 300}-v0", "Cannot write"),
        ("in.jsonl hearts/new", "is no id"),
        ("in.jsonl ../new-v0", "is no id"),
        ("in.jsonl hearts/data/new-v0", "is no id"),
        ("in.jsonl new-v0 --seat 4", "seat"),
        ("in.jsonl new-v0 --player nobody", "nobody"),
        ("in.jsonl new-v0 --reward win", "needs episode"),
        ("in.jsonl new-v0 --observation text", "observation"),
        ("in.jsonl new-v0 --hidden", "only what the seat saw"),
        ("mixed.jsonl hearts/new-v0", "record 2"),
        ("cut.jsonl hearts/new-v0", "line 3"),
    ]:
        done = hearts("convert", *arguments.split(), "--minari")
        assert done.exit_code != 0
        assert cause in done.stderr
        assert {path: path.is_file() and path.read_bytes() for path in root.rglob("*")} == before
    assert minari.load_dataset("hearts/first-v0").total_episodes == 2
    assert "add --minari" in hearts("convert", "in.jsonl", "out.npz", "--seat", 1).stderr


def test_without_minari_the_error_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "minari", None)
    assert "[minari]" in hearts("convert", saved(play_records(PLAYERS[:4], 1)), "new-v0", "--minari").stderr
