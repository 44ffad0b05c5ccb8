"""Each script runs for real, and what reaches its library's loss is checked against the referee."""

import importlib
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import hearts_env
from hearts_agents.gym.single_seat import SingleSeatGames
from hearts_env import HeartsError
from hearts_env.records import HandRecord
from helpers import refereed

SCRIPTS = Path(__file__).parents[2] / "train" / "integrations"
pytestmark = pytest.mark.integration


def spy(monkeypatch, owner, method, extract):
    """Collect `extract(*arguments)`, a triple of observations, actions and returns, from each call."""
    calls, original = [], getattr(owner, method)

    def spying(*arguments, **options):
        calls.append([np.array(part.tolist()) for part in extract(*arguments, **options)])
        return original(*arguments, **options)

    monkeypatch.setattr(owner, method, spying)
    return calls


def spy_on_sb3(monkeypatch):
    from sb3_contrib import MaskablePPO

    def extract(model):
        buffer = model.rollout_buffer
        return buffer.observations.reshape(buffer.actions.size, -1), buffer.actions.ravel(), buffer.returns.ravel()

    return spy(monkeypatch, MaskablePPO, "train", extract)


def spy_on_rllib(monkeypatch):
    from ray.rllib.algorithms.ppo.torch.ppo_torch_learner import PPOTorchLearner

    def extract(learner, *, batch, **_):
        real = batch["loss_mask"]
        return batch["obs"]["observation"][real], batch["actions"][real], batch["value_targets"][real]

    return spy(monkeypatch, PPOTorchLearner, "compute_loss_for_module", extract)


def spy_on_tianshou(monkeypatch):
    from tianshou.algorithm import PPO

    return spy(
        monkeypatch, PPO, "_update_with_batch", lambda _, batch, **__: (batch.obs.observation, batch.act, batch.returns)
    )


def spy_on_torchrl(monkeypatch):
    from torchrl.objectives import ClipPPOLoss

    return spy(
        monkeypatch,
        ClipPPOLoss,
        "__call__",
        lambda _, rows: (rows["observation"], rows["action"], rows["value_target"][:, 0]),
    )


SPIES = {
    "sb3_ppo": spy_on_sb3,
    "sb3_selfplay": spy_on_sb3,
    "rllib_ppo": spy_on_rllib,
    "rllib_selfplay": spy_on_rllib,
    "tianshou_ppo": spy_on_tianshou,
    "torchrl_ppo": spy_on_torchrl,
}


@pytest.fixture
def truth(monkeypatch):
    """By observation: the legal cards, and the reward still to come by the referee, once the hand has ended."""
    legal, returns, under_way = {}, {}, {}
    single_seat_step, aec_step = SingleSeatGames.step, hearts_env.raw_env.step

    def before(episode, encoding, game):
        key, referee = encoding(game.view()).astype(np.float32).tobytes(), refereed(game)
        legal[key] = referee.legal()
        under_way.setdefault(episode, []).append((key, game.turn, referee.points()[game.turn]))

    def after(episode, game):
        if game.hand_over:
            scores = refereed(game).score()
            returns.update({key: paid - scores[seat] for key, seat, paid in under_way.pop(episode)})

    def watch_single_seat(env, cards):
        playing = np.flatnonzero(~env.done)
        for row in playing:
            before((id(env), row), env.encoding, env.games.game(row))
        rewards = single_seat_step(env, cards)
        for row in playing:
            after((id(env), row), env.games.game(row))
        return rewards

    def watch_aec(env, card):
        episode = id(env), HandRecord.of(env.game).deal
        before(episode, env.encoding, env.game)
        aec_step(env, card)
        after(episode, env.game)

    monkeypatch.setattr(SingleSeatGames, "step", watch_single_seat)
    monkeypatch.setattr(hearts_env.raw_env, "step", watch_aec)
    return legal, returns


@pytest.mark.parametrize("library", SPIES)
def test_the_learner_is_given_the_true_returns_and_makes_no_illegal_move(library, truth, monkeypatch):
    monkeypatch.syspath_prepend(SCRIPTS)
    script = importlib.import_module(library)
    if library == "sb3_selfplay":  # the referee is slow
        monkeypatch.setattr(script, "NUM_ENVS", 192)
    calls, (legal, true_returns) = SPIES[library](monkeypatch), truth
    script.train(
        minutes=0, seed=0, gae_lambda=1.0
    )  # with lambda 1, a finished hand's returns owe nothing to the critic
    checked = set()
    for observations, actions, returns in calls:
        for observation, action, given in zip(observations, actions, returns, strict=True):
            key = observation.astype(np.float32).tobytes()
            assert action in legal[key]
            if key in true_returns:
                assert given == pytest.approx(true_returns[key], abs=1e-3)
                checked.add(key)
    assert len(checked) > 2000
    assert "ray" not in sys.modules or not sys.modules["ray"].is_initialized()


@pytest.mark.parametrize("library", SPIES)
def test_the_script_trains_and_evaluates(library):
    command = [sys.executable, SCRIPTS / f"{library}.py", "--minutes", "0.05", "--deals", "24"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    assert re.search(r"random +24 .* ± ", done.stdout)


@pytest.mark.filterwarnings("ignore:.*forfeited")
@pytest.mark.parametrize("flat", [False, True])
def test_sb3_accepts_the_env(flat):
    import gymnasium
    from stable_baselines3.common.env_checker import check_env

    check_env(gymnasium.make("hearts_agents:Hearts-v0", flat=flat).unwrapped)


def test_sb3_vec_env_reports_episode_ends_and_swaps_opponents():
    from sb3_contrib.common.maskable.utils import get_action_masks
    from stable_baselines3.common.vec_env import VecMonitor

    from hearts_agents.sb3 import HeartsVecEnv

    env, ends = VecMonitor(HeartsVecEnv(4)), 0
    env.seed(0)
    observation = env.reset()
    env.env_method("set_opponents", "duck")
    for _ in range(40):
        np.testing.assert_equal(get_action_masks(env), observation["action_mask"] == 1)
        observation, _, dones, infos = env.step(observation["action_mask"].argmax(1))
        for info in (infos[row] for row in np.flatnonzero(dones)):
            assert info["episode"]["r"] == -info["scores"][info["seat"]]
            assert not info["terminal_observation"]["action_mask"].any()
            ends += 1
    assert ends >= 8


def test_sb3_selfplay_meets_only_its_own_policy_and_learns(monkeypatch):
    from hearts_agents import evaluate

    monkeypatch.syspath_prepend(SCRIPTS)
    script, policies, seated = importlib.import_module("sb3_selfplay"), [], set()
    as_agent, step = script.as_agent, SingleSeatGames.step

    def noting_the_players(env, cards):
        seated.update(player.name for player in env._table.players)
        return step(env, cards)

    def noting_the_policy(policy, *arguments, **options):
        policies.append(policy)
        return as_agent(policy, *arguments, **options)

    monkeypatch.setattr(SingleSeatGames, "step", noting_the_players)
    monkeypatch.setattr(script, "as_agent", noting_the_policy)
    monkeypatch.setattr(script, "updates", lambda minutes: np.arange(12) / 12)
    agent = script.train(0, 0)
    assert (seated, len(policies), len(set(policies))) == ({"itself"}, 2, 1)
    assert evaluate(agent, "random", deals=200).results[0].margin_ci[0] > 4


def test_sb3_vec_env_gives_tokens_as_integers():
    from hearts_agents.sb3 import HeartsVecEnv

    env = HeartsVecEnv(2, observation="tokens", flat=True)
    observations, ends = [*env.reset()], 0
    while not ends:
        stepped, _, dones, infos = env.step(np.argmax(env.env_method("action_masks"), 1))
        observations += [*stepped, *(infos[row]["terminal_observation"] for row in np.flatnonzero(dones))]
        ends = dones.sum()
    assert all(tokens.dtype == np.int64 and tokens in env.observation_space for tokens in observations)


def test_sb3_vec_env_honours_indices_or_refuses_them():
    from hearts_agents.sb3 import HeartsVecEnv

    env = HeartsVecEnv(3, render_mode="ansi")
    env.reset()
    shown = env.vector.render()
    assert env.env_method("render", indices=[2, 0]) == [shown[2], shown[0]]
    np.testing.assert_equal(env.env_method("action_masks", indices=1), [env.vector.action_masks()[1]])
    env.set_options({})
    env.set_attr("note", 1, indices=[2, 1, 0])
    for partial in (
        lambda: env.env_method("set_opponents", "duck", indices=[0]),
        lambda: env.set_attr("note", 2, indices=1),
        lambda: env.set_options([{}, {"pass_direction": "hold"}, {}]),
        lambda: env.get_attr("note", indices=[3]),
    ):
        with pytest.raises(HeartsError):
            partial()
    assert env.get_attr("note") == [1] * 3


def test_torchrl_wraps_the_aec_env():
    wrapper = pytest.importorskip("torchrl.envs").PettingZooWrapper
    steps = wrapper(hearts_env.env(), use_mask=True, categorical_actions=True, seed=0).rollout(100)
    points = steps["next", "player_0", "info", "hand_points"][-1, 0].tolist()
    assert (len(steps), sum(points) % 26) == (64, 0)
    assert [-steps["next", f"player_{seat}", "reward"].sum() for seat in range(4)] == points != [0] * 4


def test_supersuit_stacks_the_frames_of_the_flat_env():
    import supersuit

    stacked, plain = supersuit.frame_stack_v2(hearts_env.env(flat=True), 3), hearts_env.env()
    for env in (stacked, plain):
        env.reset(seed=0)
    seen = {agent: [] for agent in plain.agents}
    for agent in stacked.agent_iter():
        (frames, reward, done, _, info), (observation, wanted, *_) = stacked.last(), plain.last()
        assert (agent, reward) == (plain.agent_selection, wanted)
        if not done:
            seen[agent].append(observation["observation"])
            assert np.array_equal(info["action_mask"], observation["action_mask"])
            assert len(seen[agent]) < 3 or np.array_equal(frames, np.concatenate(seen[agent][-3:]))
        for env in (stacked, plain):
            env.step(None if done else int(info["action_mask"].argmax()))
    assert [len(frames) for frames in seen.values()] == [16] * 4
