import json
import os
import shutil
import signal
import subprocess
import sys
import threading

import numpy as np
import pytest

from hearts_agents import evaluate
from hearts_agents.arena.evaluation import deal_margins
from hearts_agents.neural.checkpoint import open_checkpoint, run_checkpoints
from hearts_env import HeartsError
from hearts_train import Config, compare, read_metrics, sweep, train
from hearts_train.experiments.significance import difference_interval, margin_interval
from hearts_train.experiments.sweeps import planned_runs
from hearts_train.runs.folder import saved_config
from helpers import hearts, wait_until


def test_the_grid_is_planned_seed_by_seed_under_names_that_any_system_allows(tiny_config, tmp_path):
    vary = {"ent_coef": [0.01, 0.1], "network_options.width": [4], "rules": ["classic:moon=off", "classic:moon=add"]}
    runs = planned_runs(tiny_config.updated({"seed": 7}), vary, 2, tmp_path)
    assert [config.seed for config in runs.values()] == [7] * 4 + [8] * 4
    assert len({(config.ent_coef, config.rules.moon) for config in runs.values()}) == 4
    assert {json.dumps(config.network_options) for config in runs.values()} == {
        '{"width": 4, "depth": 2, "card_width": 4}'
    }
    assert len({path.name.lower() for path in runs}) == 8
    assert not set("".join(path.name for path in runs)) & set('<>:"/\\|?*= ')
    assert (
        runs.keys()
        < planned_runs(tiny_config.updated({"seed": 7}), vary | {"ent_coef": [1, 0.1, 0.01]}, 3, tmp_path).keys()
    )


@pytest.mark.parametrize(
    ("vary", "cause"),
    [
        ("ent_cof=1,2", "Did you mean 'ent_coef'"),
        ("ent_coef=0.1,99", "from 0 to 10"),
        ("ent_coef=1,1.0", "twice"),
        ("ent_coef", "KEY=A,B"),
        ("seed=1,2", "varies the seed"),
        ("network=mlp,mpl", "Did you mean 'mlp'"),
        ("reward=penalty,nowhere:pay", "Cannot import"),
        ("eval_opponents=[duck,expert],[[duck]]", "list of agents"),
    ],
)
def test_a_bad_grid_is_refused_before_any_run(tmp_path, vary, cause):
    failed = hearts("sweep", "--vary", vary, "--out", tmp_path / "sweep")
    assert failed.exit_code != 0
    assert cause in failed.stderr
    assert not (tmp_path / "sweep").exists()


@pytest.fixture(scope="module")
def swept(tiny_config, tmp_path_factory):
    """What a sweep leaves, trained in this process to save time."""
    folder = tmp_path_factory.mktemp("sweep")
    config = tiny_config.updated({"hands": 3200, "num_envs": 64, "minibatches": 4, "learning_rate": 0.02})
    for path, planned in planned_runs(config, {"learning_rate": [0.0, 0.02]}, 3, folder).items():
        train(planned, path)
    return folder


@pytest.mark.slow
def test_compare_gives_the_figures_of_its_runs(swept, tmp_path):
    done = hearts("compare", swept, "--vs", "random", "--deals", 60, "--json", "--plot", tmp_path / "c.png")
    printed, margins, by_deal = json.loads(done.stdout), [], []
    assert [(group["name"], group["seeds"]) for group in printed["groups"]] == [
        ("learning_rate=0.02", 3),
        ("learning_rate=0.0", 3),
    ]
    for group in printed["groups"]:
        margins.append([evaluate(run["path"], "random", deals=60).results[0].margin for run in group["runs"]])
        assert group["margin"] == pytest.approx(np.mean(margins[-1]))
        by_deal.append(np.array([deal_margins(run["path"], "random", deals=60) for run in group["runs"]]))
        assert group["margin_ci"] == pytest.approx(margin_interval(by_deal[-1]))
        assert (group["curve"]["opponent"], group["curve"]["points"][-1]) == ("duck", 3200)
    (difference,) = printed["differences"]
    assert difference["difference_ci"] == pytest.approx(difference_interval(*by_deal, 2))
    assert difference["clear"] == (difference["difference_ci"][0] > 0)
    assert (tmp_path / "c.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.slow
def test_with_one_seed_it_cannot_tell_even_if_a_run_is_there_twice(swept, tmp_path):
    runs = [shutil.copytree(run, tmp_path / run.name) for run in swept.glob("*seed-0")]
    runs.append(shutil.copytree(runs[0], tmp_path / "copy"))
    assert "cannot tell" in hearts("compare", *runs, "--deals", 2).stdout
    figures = compare(tmp_path, deals=2).to_dict()
    assert [(group["seeds"], group["margin_ci"]) for group in figures["groups"]] == [(1, [None, None])] * 2
    assert figures["differences"][0]["clear"] is None


@pytest.mark.slow
def test_unfinished_runs_are_left_out_and_other_folders_refused(swept, tmp_path):
    run = shutil.copytree(next(swept.glob("*seed-1")), tmp_path / "run")
    shutil.rmtree(run_checkpoints(run)[-1])
    with pytest.warns(UserWarning, match="unfinished"):
        assert compare([run, next(swept.glob("*seed-0"))], deals=2).groups[0].seeds == 1
    with pytest.raises(HeartsError, match="neither a run"):
        compare(tmp_path / "nowhere")


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX signals")
def test_a_killed_sweep_stops_its_runs_and_goes_on_where_it_stopped(tiny_config, tmp_path):
    import psutil

    (tmp_path / "c.toml").write_text(tiny_config.updated({"hands": 1600, "checkpoint_seconds": 0}).to_toml())
    out, rewards = tmp_path / "sweep", "reward=penalty,user_plugins:queen_only"
    arguments = [
        "sweep",
        tmp_path / "c.toml",
        "--vary",
        rewards,
        "clip_range=0.3",
        "--seeds",
        "1",
        "--out",
        out,
        "--workers",
        "1",
    ]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    with subprocess.Popen([sys.executable, "-m", "hearts_train", *arguments], env=environment) as parent:
        wait_until(lambda: len(list(out.glob("*/checkpoints"))) == 2)
        (child,) = psutil.Process(parent.pid).children()
        parent.send_signal(signal.SIGKILL)
    wait_until(lambda: not child.is_running() or child.status() == psutil.STATUS_ZOMBIE)
    first, second = sorted(out.iterdir(), key=lambda run: "queen" in run.name)
    assert open_checkpoint(second).training["progress"]["hands"] < 1600
    untouched = (first / "metrics.jsonl").stat().st_mtime_ns
    assert "All 2 runs have finished" in hearts(*arguments).stdout
    assert (first / "metrics.jsonl").stat().st_mtime_ns == untouched
    train(saved_config(second), tmp_path / "alone")
    assert open_checkpoint(second).digests == open_checkpoint(tmp_path / "alone").digests
    assert "another hands" in hearts(*arguments, "--hands", 32).stderr
    failed = hearts("sweep", "--hands", 32, "--vary", "algorithm=user_plugins:Typo", "--seeds", 1, "--out", out)
    assert (failed.exit_code, "reutrns" in failed.stderr) == (1, True)


@pytest.mark.slow
def test_a_stopped_sweep_saves_every_update_without_signalling_its_runs(tiny_config, tmp_path, monkeypatch):
    """On Windows, a signal would kill them."""
    monkeypatch.setattr(subprocess.Popen, "send_signal", lambda *_: pytest.fail("it sent a signal"))

    def interrupt():
        wait_until(lambda: any(log.stat().st_size for log in tmp_path.glob("*/metrics.jsonl")))
        signal.raise_signal(signal.SIGINT)

    threading.Thread(target=interrupt).start()
    first, second = sweep(tiny_config.updated({"hands": 10**9}), {}, 2, tmp_path, workers=1).unfinished
    assert open_checkpoint(first).training["progress"]["hands"] == read_metrics(first)[-1]["hands"]
    assert not second.exists()


def test_a_sweep_with_the_fixed_batch_of_version_1_goes_on_with_it(tmp_path):
    config = Config(hands=1, eval_opponents=(), threads=1)
    train(config.updated({"grow_every": 0}), tmp_path / "seed-0")
    assert [each.grow_every for each in planned_runs(config, {}, 2, tmp_path).values()] == [0, 0]
    assert [each.grow_every for each in planned_runs(config, {}, 1, tmp_path / "new").values()] != [0]
