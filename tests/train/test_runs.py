import json
import shutil
import signal
import struct
import tomllib

import pytest
import torch
from tensorboardX.proto.event_pb2 import Event

from hearts_agents import load
from hearts_agents.neural.checkpoint import open_checkpoint, run_checkpoints
from hearts_env import Game, HeartsError
from hearts_train import Config, read_metrics, train
from hearts_train.runs.folder import claimed_folder
from helpers import hearts

GAMES = {"episode": "game", "reward": "win", "rules": "standard:target_score=30"}
LONG_RUN = {
    "observation": "clues",
    "network": "gated",
    "critic": "foresight",
    "sample_share": 0.3,
    "equivalent_card_penalty": 4,
}


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and path.name != ".lock"}


def untimed_metrics(run):
    return [{key: value for key, value in row.items() if key != "seconds"} for row in read_metrics(run)]


def events_of(run):
    data, events = next(run.glob("tensorboard/*tfevents*")).read_bytes(), []
    while data:
        (size,) = struct.unpack("<Q", data[:8])
        events.append(Event.FromString(data[12 : 12 + size]))
        data = data[16 + size :]
    return events


@pytest.fixture
def config_file(tiny_config, tmp_path):
    (tmp_path / "tiny.toml").write_text(tiny_config.to_toml())
    return tmp_path / "tiny.toml"


def test_the_run_folder(tiny_run, tiny_config):
    assert Config.read(f"{tiny_run}/config.toml") == tiny_config
    rows = read_metrics(tiny_run)
    assert [row["hands"] for row in rows] == [16, 32, 48, 64]
    assert ["margin/duck" in row for row in rows] == [False, True, False, True]
    assert [folder.name for folder in run_checkpoints(tiny_run)] == ["0000002", "0000004"]
    assert {path.suffix for path in tiny_run.glob("checkpoints/*/*")} == {".json", ".safetensors"}
    assert (tiny_run / "curves.png").read_bytes().startswith(b"\x89PNG")
    events = events_of(tiny_run)
    logged = {
        event.step: value.simple_value for event in events for value in event.summary.value if value.tag == "entropy"
    }
    assert logged == pytest.approx({row["hands"]: row["entropy"] for row in rows})


@pytest.mark.parametrize(
    "changes", [{}, {"league_share": 0.4, "league_agents": ["expert:noise=0.2"]}, GAMES, GAMES | LONG_RUN]
)
def test_2n_updates_equal_n_then_resume_then_n(tiny_config, tmp_path, changes):
    config = tiny_config.updated({"hands": 160, "milestones": 1, **changes})
    train(config, tmp_path / "whole")
    assert not train(config, tmp_path / "halves", on_update=lambda spent, row: row["update"] == 5).finished
    assert train(config, tmp_path / "halves", resume=True).finished
    assert open_checkpoint(tmp_path / "halves").digests == open_checkpoint(tmp_path / "whole").digests
    assert untimed_metrics(tmp_path / "halves") == untimed_metrics(tmp_path / "whole")
    assert len(run_checkpoints(tmp_path / "halves")) == 1


def test_another_seed_gives_another_run(tiny_config, tiny_run, tmp_path):
    train(tiny_config.updated({"seed": 1}), tmp_path)
    assert open_checkpoint(tmp_path).digests != open_checkpoint(tiny_run).digests


def test_ctrl_c_saves_the_update_in_progress(tiny_config, tmp_path):
    handler = signal.getsignal(signal.SIGINT)

    def interrupt(spent, row):
        if row["update"] == 2:
            signal.raise_signal(signal.SIGINT)

    outcome = train(tiny_config.updated({"hands": 1600}), tmp_path, on_update=interrupt)
    assert not outcome.finished
    assert (
        open_checkpoint(tmp_path).training["progress"]["hands"] == outcome.hands == read_metrics(tmp_path)[-1]["hands"]
    )
    assert signal.getsignal(signal.SIGINT) == handler


def test_the_command_trains_and_prints_results(config_file, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    done = hearts("train", config_file, "--minutes", 0.005, "--set", "clip_range=0.3", "--seed", 4, "--deals", 2)
    assert "heuristic" in done.stdout
    saved = tomllib.loads((tmp_path / "runs/run-1/config.toml").read_text())
    assert (saved["minutes"], saved["clip_range"], saved["seed"], "hands" in saved) == (0.005, 0.3, 4, False)
    updates = len(read_metrics("runs/run-1"))
    assert hearts("train", "--resume", "--hands", 16 * (updates + 2), "--deals", 0).exit_code == 0
    assert len(read_metrics("runs/run-1")) == updates + 2


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "--resume"),
        (["--resume", "--seed", 9], "another seed"),
        (["--resume", "--rules", "omnibus"], "another rules"),
    ],
)
def test_an_existing_run_is_never_overwritten(tiny_run, arguments, cause):
    before = contents(tiny_run)
    failed = hearts("train", "--out", tiny_run, *arguments)
    assert failed.exit_code == 1
    assert cause in failed.stderr
    assert contents(tiny_run) == before


def test_a_damaged_run_is_left_untouched(tiny_run, tmp_path):
    run = shutil.copytree(tiny_run, tmp_path / "run")
    (run_checkpoints(run)[-1] / "trainer.safetensors").write_bytes(b"cut")
    before = contents(run)
    assert "trainer.safetensors is damaged" in hearts("train", "--resume", "--out", run).stderr
    assert contents(run) == before


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("learnin_rate = 0.1", "Did you mean 'learning_rate'"),
        ("[rules]\njack_bonu = true", "Did you mean 'jack_bonus'"),
        ("tables = 'many'", "whole number"),
        ("tables = 99999999999", "262,144"),
        ("minutes = nan", "minutes"),
        ("minutes = 1\nhands = 1", "not both"),
        ("reward = 'win'", "game"),
        ("league_share = 0.8", "at most 0.75"),
        ("eval_opponents = ['exprt']", "Did you mean"),
        ("device = 'cuda:99'", "not available"),
        ("device = 'gpu'", "Unknown device"),
        ("init = 'nowhere'", "no checkpoint"),
        ("teacher = 'no/where'", "no checkpoint"),
        ("teacher = 'champion-v1'\nrules = 'standard:players=3'", "trained for 4 players"),
        ("observation = 'compcat'", "Did you mean 'compact'"),
        ("tables = 4\nnum_envs = 4", "tables is an earlier name for num_envs"),
        ("format_version = 2\ntables = 4", "Unknown config key 'tables'"),
        ("format_version = 3", "Upgrade hearts-env"),
        ("[network_options]\nday = 2026-01-01", "cannot be saved"),
        ("entropy = true", "ent_coef must be a number from 0 to 10, not True"),
        ("seed = '3'", "seed must be a whole number of at least 0, not '3'"),
        ("league_agents = [1]", "league_agents must be a list of agents' names"),
        ("network_options = 3", "network_options must be"),
        ("optimiser = 'sgd'", "Choose from: soap, adam"),
        ("critic_width = 8192\ncritic_depth = 64", "which is the limit"),
        pytest.param("a." * 200_000 + "a = 1", "dotted key", id="long key"),
        pytest.param("[" + "'a' . " * 50_000 + "a]", "dotted key", id="long header"),
        ("critic = 'forsight'", "Did you mean 'foresight'"),
        ("sample_share = 0", "sample_share"),
        ("[network_options]\nwidht = 3", "Did you mean 'width'"),
        ("seed = ", "not valid TOML"),
        ("seed = " + "[" * 5000, "not valid TOML"),
    ],
)
def test_a_bad_config_names_the_cause_and_writes_nothing(tmp_path, text, cause):
    (tmp_path / "bad.toml").write_text(text)
    failed = hearts("train", tmp_path / "bad.toml", "--out", tmp_path / "run")
    assert failed.exit_code == 1
    assert cause in failed.stderr
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_configs_as_windows_saves_them(tmp_path, encoding):
    (tmp_path / "c.toml").write_bytes("# é\r\nhands = 1e6\r\nrules = 'classic'\r\n".encode(encoding))
    assert Config.read(tmp_path / "c.toml") == Config(hands=1_000_000, rules="classic")


@pytest.mark.parametrize("rules", ["omnibus:players=3", "strict:players=5"])
def test_fine_tuning_for_another_player_count(tiny_config, tiny_run, tmp_path, rules):
    train(tiny_config.updated({"rules": rules, "init": str(tiny_run), "learning_rate": 0.0}), tmp_path)
    view = Game(rules).view()
    assert load(tmp_path).act(view) in view.legal
    assert torch.equal(load(tmp_path).policy.network.mix.weight, load(tiny_run).policy.network.mix.weight)


@pytest.mark.slow
def test_fine_tuning_on_games_starts_as_the_same_player_and_learns_to_see_scores(tiny_config, tiny_run, tmp_path):
    view = Game(GAMES["rules"], 0, scores=[0, 25, 10, 3]).view()
    train(tiny_config.updated({**GAMES, "init": str(tiny_run), "learning_rate": 0.0}), tmp_path / "frozen")
    assert load(tmp_path / "frozen").probabilities(view) == load(tiny_run).probabilities(view)
    train(tiny_config.updated({**GAMES, "init": str(tiny_run)}), tmp_path / "tuned")
    assert load(tmp_path / "tuned").probabilities(view) != load(f"{tmp_path}/tuned:blind=true").probabilities(view)


@pytest.mark.parametrize("change", [{"observation": "clues"}, {"network": "gated"}])
def test_fine_tuning_cannot_change_the_network(tiny_config, tiny_run, tmp_path, change):
    with pytest.raises(HeartsError, match="name it as teacher"):
        train(tiny_config.updated({"init": str(tiny_run), **change}), tmp_path)


@pytest.mark.parametrize("rules", ["omnibus:players=3", "strict:players=5"])
def test_the_long_run_settings_with_other_player_counts(tiny_config, tmp_path, rules):
    train(tiny_config.updated({"rules": rules, **LONG_RUN}), tmp_path)
    assert json.loads((run_checkpoints(tmp_path)[-1] / "checkpoint.json").read_text())["encoding"]["name"] == "clues"
    view = Game(rules).view()
    assert load(f"{tmp_path}+search:samples=4").act(view) in view.legal


def test_a_users_own_network(tiny_config, tmp_path):
    config = tiny_config.updated({"network": "user_network:Linear", "network_options": {"summary": 3}})
    train(config, tmp_path, on_update=lambda *_: True)
    train(config, tmp_path, resume=True)
    with pytest.raises(HeartsError, match="trust=true"):
        load(tmp_path)
    assert load(f"{tmp_path}:trust=true").policy.network.summary_size == 3


def test_exploit_starts_from_a_copy_and_plays_one_against_three(tiny_run, tmp_path):
    done = hearts("exploit", tiny_run, "--minutes", 0.001, "--deals", 4, "--out", tmp_path, "--threads", 1, "--json")
    printed = json.loads(done.stdout)
    assert (printed["lineup"], printed["results"][0]["opponent"]) == ("1v3", str(tiny_run))
    assert open_checkpoint(tmp_path).network == open_checkpoint(tiny_run).network
    (result,) = printed["results"]
    assert printed["gain"] == pytest.approx((result["points"] + 3 * result["opponent_points"]) / 4 - result["points"])


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize(
    "changes",
    [
        {"league_share": 0.3},
        {"network": "gated", "critic": "foresight", "duels": 8, "precision": "reduced"},
        {"network": "mlp", "optimiser": "adam", "teacher": "champion"},
        {"network": "sequence"},
        {"network": "sequence", "precision": "reduced"},
        {"network": "transformer"},
        {"network": "transformer", "precision": "reduced"},
    ],
)
def test_training_on_cuda_resumes_on_the_cpu(changes, tiny_config, tmp_path):
    train(tiny_config.updated({**GAMES, "device": "cuda", **changes}), tmp_path, on_update=lambda *_: True)
    assert train(Config(device="cpu"), tmp_path, resume=True).finished


@pytest.mark.parametrize(
    "line",
    [
        "{}",
        "[1]",
        "null",
        "not JSON",
        '{"update": "2", "hands": 1}',
        "\udcff",
        '{"update": 1, "hands": 5, "margin/x": 1}',
    ],
)
def test_a_damaged_log_never_blocks_a_run(tiny_run, tmp_path, line):
    run = shutil.copytree(tiny_run, tmp_path / "run")
    (run / "metrics.jsonl").write_bytes(
        line.encode(errors="surrogateescape") + b"\n" + (tiny_run / "metrics.jsonl").read_bytes()
    )
    assert hearts("train", "--resume", "--out", run, "--hands", 80, "--deals", 0).exit_code == 0
    assert [row["update"] for row in read_metrics(run)][-5:] == [1, 2, 3, 4, 5]
    assert any(path.read_bytes().startswith(line.encode(errors="surrogateescape")) for path in run.glob("metrics.*"))


@pytest.mark.parametrize("name", ["trainer.safetensors", "checkpoint.json"])
def test_the_error_for_a_damaged_checkpoint_says_how_to_go_on(tiny_run, tmp_path, name):
    run = shutil.copytree(tiny_run, tmp_path / "run")
    earlier, newest = run_checkpoints(run)
    (newest / name).write_bytes(b"cut")
    assert (
        f"Move the folder {newest} out of the run, and --resume will go on from {earlier}"
        in hearts("train", "--resume", "--out", run).stderr
    )
    newest.rename(tmp_path / "aside")
    assert hearts("train", "--resume", "--out", run, "--deals", 0).exit_code == 0
    assert open_checkpoint(run).digests == open_checkpoint(tiny_run).digests


def test_runs_that_start_together_get_a_folder_each(tmp_path):
    with claimed_folder(tmp_path / "runs", "run") as first, claimed_folder(tmp_path / "runs", "run") as second:
        assert (first.name, second.name) == ("run-1", "run-2")


def test_after_init_the_config_names_the_network_that_the_run_has(tiny_config, tmp_path):
    config = tiny_config.updated({"init": "champion", "network_options": {}, "hands": 32})
    train(config, tmp_path, on_update=lambda *_: True)
    saved = tomllib.loads((tmp_path / "config.toml").read_text())
    assert (saved["network"], saved["observation"], saved["network_options"]["width"]) == ("gated", "clues", 192)
    assert train(config, tmp_path, resume=True).finished


def test_there_are_no_moon_shots_with_moon_off(tiny_config, tmp_path):
    changes = {"league_share": 0.75, "league_agents": ["shooter"], "league_snapshots": 0, "num_envs": 600, "hands": 600}
    runs = [train(tiny_config.updated(changes | {"rules": {"moon": moon}}), tmp_path / moon) for moon in ("add", "off")]
    assert [read_metrics(run.path)[0]["moon_rate"] > 0 for run in runs] == [True, False]


def test_train_takes_the_seeds_that_eval_takes(tiny_config, tmp_path):
    assert hearts("eval", "duck", "--deals", 1, "--seed", 10**40).exit_code == 0
    train(tiny_config.updated({"seed": 10**40}), tmp_path)
    assert Config.read(tmp_path / "config.toml").seed == 10**40


def test_running_out_of_memory_is_said_in_a_line(monkeypatch, tmp_path):
    monkeypatch.setattr("hearts_train.runs.building.Policy", lambda *_: torch.empty(2**60, dtype=torch.int8))
    assert "Out of memory" in hearts("train", "--out", tmp_path).stderr


def test_tensorboard_gets_the_settings_as_hparams(tiny_run):
    from tensorboardX.proto.plugin_hparams_pb2 import HParamsPluginData

    values = [value for event in events_of(tiny_run) for value in event.summary.value]
    (start,) = (value for value in values if value.tag == "_hparams_/session_start_info")
    settings = HParamsPluginData.FromString(start.metadata.plugin_data.content).session_start_info.hparams
    assert (settings["num_envs"].number_value, settings["rules"].string_value) == (16, "standard")


def test_a_growing_batch_keeps_its_games_and_resumes_exactly(tiny_config, tmp_path):
    config = tiny_config.updated({"num_envs": 2, "grow_every": 2, "hands": 24, "episode": "game", "duels": 1})
    train(config, tmp_path / "calm")
    assert [row["hands"] for row in read_metrics(tmp_path / "calm")] == [2, 4, 8, 12, 18, 24]
    games = open_checkpoint(tmp_path / "calm").tensors("trainer.safetensors")["games"]
    assert games[:, -1].tolist() == [
        6,
        6,
        4,
        4,
        2,
        2,
    ]
    train(config, tmp_path / "stopped", on_update=lambda spent, row: row["update"] == 3)
    train(config, tmp_path / "stopped", resume=True)
    assert open_checkpoint(tmp_path / "stopped").digests == open_checkpoint(tmp_path / "calm").digests


def test_resuming_a_finished_run_says_that_nothing_was_left(tiny_run, tiny_config, tmp_path):
    resume = "train", "--resume", "--out", shutil.copytree(tiny_run, tmp_path / "run"), "--deals", 0
    assert "already spent its budget" in hearts(*resume).stderr
    assert "already spent" not in hearts(*resume, "--hands", 2 * tiny_config.hands).stderr
