"""Settings mean what they say, from the shell, from TOML and from Python."""

import dataclasses
import tomllib

import numpy as np
import pytest

from hearts_agents.loading import CHAMPION
from hearts_agents.neural.checkpoint import open_checkpoint
from hearts_env import HeartsError
from hearts_train import Config, Recipe, read_metrics, train, train_recipe
from hearts_train.config.typed import parse_value, split_values
from hearts_train.experiments.sweeps import planned_runs
from hearts_train.runs.folder import saved_config
from helpers import hearts


@pytest.mark.parametrize(
    ("text", "value"),
    [
        *[(repr(value), value) for value in (True, False, None, 3, -1e-3, 2.0, (1, 2), (1,), [], {"a": [None]}, "7")],
        ("true", True),
        ("FALSE", False),
        (".01", 0.01),
        ("1_000", 1000),
        ("[expert,duck]", ["expert", "duck"]),
        ('["a,b", expert:noise=0.1]', ["a,b", "expert:noise=0.1"]),
        ("{width = 8, inner = {norm = False}}", {"width": 8, "inner": {"norm": False}}),
        ("2026-01-01", "2026-01-01"),
        (r"C:\new\run", r"C:\new\run"),
        ("", ""),
    ],
)
def test_typed_values(text, value):
    assert repr(parse_value("network_options.x", text)) == repr(value)


def test_lists_of_values_and_names_that_look_like_numbers():
    assert split_values("(1,2), [a,b],'x,y'") == ["(1,2)", "[a,b]", "'x,y'"]
    assert (parse_value("init", "2024"), parse_value("init", "None")) == ("2024", None)
    with pytest.raises(HeartsError, match="levels of brackets"):
        parse_value("x", "[" * 5000 + "]" * 5000)


def test_options_keep_their_types_in_every_file(tiny_config, tmp_path):
    options = {"sizes": (np.int64(6),), "norm": None, "compiled": False}
    config = tiny_config.updated({"network": "user_algorithms:Ordinary", "network_options": options})
    train(config, tmp_path, on_update=lambda *_: True)
    assert train(config, tmp_path, resume=True).finished
    assert saved_config(tmp_path).network_options == options
    assert repr(open_checkpoint(tmp_path).network.options) == "{'sizes': (6,), 'norm': None, 'compiled': False}"
    assert tomllib.loads((tmp_path / "config.toml").read_text())["format_version"] == 2
    with pytest.raises(HeartsError, match="cannot be saved"):
        config.updated({"network_options.activation": np.tanh})


@pytest.mark.parametrize(
    ("init", "rate"), [("champion", 6e-4), ("champion-v1", 2e-3), (CHAMPION / "networks" / "standard", 6e-4)]
)
def test_init_brings_its_settings_but_for_those_given_even_at_their_default(init, rate):
    config = Config(init=init)
    assert (config.learning_rate, config.gae_lambda, config.critic, config.network) == (
        rate,
        0.93,
        "foresight",
        "gated",
    )
    given = config.updated({"learning_rate": 6e-3, "critic": "plain"})
    assert (given.learning_rate, given.gae_lambda, given.critic) == (6e-3, 0.93, "plain")
    assert config.updated({"init": None}) == Config()


def test_a_given_network_that_init_lacks_is_refused_even_if_it_is_the_default(tmp_path):
    with pytest.raises(HeartsError, match="name it as teacher"):
        train(Config(init="champion", network="cards"), tmp_path)


def test_a_plugins_own_default_is_the_runs(tiny_config, tiny_run, tmp_path):
    config = tiny_config.updated({"algorithm": "user_algorithms:Patient", "hands": 16})
    train(config, tmp_path)
    assert read_metrics(tmp_path)[0]["epochs"] == saved_config(tmp_path).epochs == 4
    assert (config.updated({"epochs": 1}).epochs, config.updated({"init": tiny_run}).epochs) == (1, 4)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"league_agents": ["expert", "shooter"]}, "league_agents has no effect: league_share is 0"),
        ({"league_snapshots": 2}, "league_snapshots has no effect"),
        ({"points_weight": 0.5}, "points_weight has no effect"),
        ({"teacher": "expert", "algorithm": "user_plugins:Reinforce"}, "teacher has no effect"),
        ({"clip_range": 0.2, "algorithm": "user_plugins:Reinforce"}, "clip_range has no effect"),
        ({"learning_rate": 0.1, "algorithm": "user_algorithms:Scheduled"}, "learning_rate has no effect"),
        ({"algorithm_options": {"epochs": 2}}, "epochs is a setting of the config"),
        ({"algorithm_options": {"scale": 2}}, "Unknown algorithm option"),
    ],
)
def test_a_setting_without_effect_is_refused(plugin_config, tmp_path, changes, cause):
    with pytest.raises(HeartsError, match=cause):
        train(plugin_config.updated(changes), tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_in_a_sweep_or_a_recipe_one_run_that_uses_it_is_enough(tiny_config, tmp_path):
    vary = {"league_share": [0, 0.2], "league_agents": [["duck"], ["random"]]}
    runs = planned_runs(tiny_config, vary, 1, tmp_path)
    assert [config.to_dict().get("league_agents") for config in runs.values()] == [None, ["duck"], ["random"]]
    train(control := next(iter(runs.values())), tmp_path / "control", on_update=lambda *_: True)
    assert train(control, tmp_path / "control", resume=True).finished
    with pytest.raises(HeartsError, match="league_agents has no effect"):
        planned_runs(tiny_config, vary | {"league_share": [0]}, 1, tmp_path)
    common = tiny_config.given | {"league_agents": ["duck"]}
    stages = {"a": {}, "b": {"init": "a", "plays": True}}
    with pytest.raises(HeartsError, match="league_agents has no effect"):
        train_recipe(Recipe(common | {"stages": stages}), tmp_path / "recipe")
    stages["b"]["league_share"] = 0.2
    assert train_recipe(Recipe(common | {"stages": stages}), tmp_path / "recipe").finished


def test_a_config_survives_being_copied_in_the_usual_ways(tiny_config):
    for copy in (Config(**tiny_config.to_dict()), dataclasses.replace(tiny_config, seed=0)):
        assert copy == tiny_config
        copy.refuse_unused()
    with pytest.raises(AttributeError, match="updated"):
        tiny_config.seed = 1


def test_the_progress_line_has_its_interval_and_the_results_name_the_run_once(tiny_config, tmp_path):
    (tmp_path / "c.toml").write_text(tiny_config.to_toml())
    done = hearts("train", tmp_path / "c.toml", "--out", tmp_path / "unique", "--deals", 2)
    last = read_metrics(tmp_path / "unique")[-1]
    assert f"{last['margin/duck']:+.2f} ± {last['margin_half_width/duck']:.2f} against duck" in done.stderr
    assert done.stdout.count("unique") == 1


def test_the_batch_grows_unless_its_size_is_chosen(tiny_run):
    assert Config().grow_every == Config(**Config().to_dict()).grow_every > 0
    assert Config(num_envs=512).grow_every == Config(init=tiny_run).grow_every == 0
    assert Config(num_envs=512, grow_every=7).grow_every == 7
