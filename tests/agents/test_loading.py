import json
import random
import shutil
import warnings
from pathlib import Path

import pytest
import torch

from hearts_agents import evaluate, load
from hearts_agents.loading import refuse_outside
from hearts_agents.neural.checkpoint import open_checkpoint
from hearts_env import Game, HeartsError, Rules, parse_card
from hearts_env.rules import as_rules
from helpers import cards, random_position


@pytest.fixture
def checkpoint(tiny_run, tmp_path):
    return Path(shutil.copytree(open_checkpoint(tiny_run).folder, tmp_path / "copy"))


def edit(checkpoint, change):
    description = json.loads((checkpoint / "checkpoint.json").read_text())
    change(description)
    (checkpoint / "checkpoint.json").write_text(json.dumps(description))


def test_a_run_a_checkpoint_and_its_files_all_load(tiny_run, checkpoint):
    view = Game(seed=0).view()
    names = [tiny_run, str(tiny_run), checkpoint, checkpoint / "policy.safetensors", f"{checkpoint}:noise=0"]
    shares = [load(name).probabilities(view) for name in names]
    assert all(share == shares[0] for share in shares)
    assert sum(shares[0].values()) == pytest.approx(1)
    assert load(tiny_run).act(view) == max(shares[0], key=shares[0].get)


def test_loading_leaves_torchs_random_state_alone(tiny_run):
    before = torch.get_rng_state()
    load(tiny_run)
    assert torch.equal(before, torch.get_rng_state())


def test_a_temperature_samples_the_policy(tiny_run):
    agent, view = load(f"{tiny_run}:temperature=0.05", seed=0), Game(seed=0).view()
    drawn = [agent.act(view) for _ in range(1500)]
    for card, share in agent.probabilities(view).items():
        assert drawn.count(card) / len(drawn) == pytest.approx(share, abs=0.045)


def test_a_factory_gets_the_seed_and_its_options():
    agent = load("user_agents:Dice:chatty=true", seed=7)
    assert agent.chatty is True
    assert agent.rng.random() == random.Random(7).random()


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("exprt", "Did you mean 'expert'"),
        ("search:sampels=3", "Did you mean 'samples'"),
        ("search:samples=0", "from 1 to"),
        ("champion+search:first_trick=14", "from 1 to 13"),
        ("search:samples", "name=value"),
        ("duck:noise=2", "from 0 to 1"),
        ("duck:noise=0,noise=1", "twice"),
        ("runs/missing", "no checkpoint or run folder"),
        ("no_such_module:make", "Cannot import"),
        ("user_agents:missing", "has no 'missing'"),
        ("user_agents:Lowest:colour=red", "raised TypeError"),
        ("builtins:dict", "no act"),
        ("", "Unknown agent"),
        (7, "not an agent"),
    ],
)
def test_bad_names(name, cause):
    with pytest.raises(HeartsError, match=cause):
        load(name)


def test_a_name_that_the_user_did_not_type_cannot_be_a_program():
    for name in (
        " program:command=x",
        "program:trust=true,command=x",
        "hearts_agents.programs.agent:Program:command=x",
    ):
        with pytest.raises(HeartsError, match="start a program"):
            refuse_outside(name, "The run", "")
    for name in ("expert:noise=0.1", "runs/program", "hearts_bots:Mine"):
        refuse_outside(name, "The run", "")


def test_other_rules_warn_once_and_other_player_counts_are_refused(tiny_run):
    agent = load(tiny_run)
    with pytest.raises(HeartsError, match="trained for 4 players"):
        agent.act(Game(Rules(players=3)).view())
    with pytest.warns(UserWarning, match="jack_bonus"):
        agent.act(Game("omnibus").view())
    with warnings.catch_warnings(action="error"):
        agent.act(Game("omnibus").view())
        agent.act(Game(Rules(target_score=50)).view())


def test_search_on_a_network_plays_legal_cards(tiny_run):
    rng, agent = random.Random(0), load(f"{tiny_run}+search:samples=4", seed=0)
    for moves in range(0, 48, 4):
        view = random_position(rng, Rules(), moves).view()
        assert agent.act(view) in view.legal


def test_search_overrules_an_untrained_network_and_leaves_it_the_passes(tiny_run):
    policy, searcher = load(tiny_run), load(f"{tiny_run}+search:samples=16", seed=0)
    assert evaluate(searcher, policy, deals=4, workers=1).results[0].margin > 3
    for seed in range(10):
        assert searcher.act(Game(seed=seed).view()) == policy.act(Game(seed=seed).view())


def test_search_starts_at_its_first_trick(tiny_run):
    policy, overruled = load(tiny_run), set()
    searcher = load(f"{tiny_run}+search:samples=8,first_trick=9", seed=0)
    for seed in range(8):
        game = Game(seed=seed)
        while not game.hand_over:
            view = game.view()
            if searcher.act(view) != policy.act(view):
                overruled.add(len(view.plays) // 4 + 1)
            game.play(policy.act(view))
    assert min(overruled) == 9


def test_search_expects_the_passes_that_its_policy_makes():
    odds = load("champion+search").sampler.pass_odds(Rules(), 256)
    assert odds[cards("KS AS AC AD")].min() > 3 * odds[cards("2S 3S 4S 5S")].max()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda d: d.update(version=2), "version is 2"),
        (lambda d: d.update(format="other"), "not a Hearts checkpoint"),
        (lambda d: d["encoding"].update(version=9), "encoding"),
        (lambda d: d["rules"].update(players=3, pass_cycle=["left"]), "rules are for 3 players"),
        (lambda d: d["network"]["options"].update(width=9), "do not fit"),
        (lambda d: d["network"]["options"].update(width=10**9), "from 1 to 8,192"),
        (lambda d: d["network"]["options"].update(width=8192, depth=64), "limit"),
        (lambda d: d["network"].update(name="os:abort"), "would run that code"),
        (lambda d: d.pop("sha256"), "sha256"),
    ],
)
def test_a_mismatched_checkpoint(checkpoint, change, cause):
    edit(checkpoint, change)
    with pytest.raises(HeartsError, match=cause):
        load(checkpoint)


@pytest.mark.parametrize("name", ["policy.safetensors", "checkpoint.json"])
@pytest.mark.parametrize(
    "damage", [lambda data: data[: len(data) // 2], lambda data: data[:-5] + b"abcde", lambda data: b""]
)
def test_a_damaged_checkpoint(checkpoint, name, damage):
    (checkpoint / name).write_bytes(damage((checkpoint / name).read_bytes()))
    with pytest.raises(HeartsError, match=f"{name} is damaged"):
        load(checkpoint)


def test_fuzzed_checkpoint_descriptions_load_or_fail_clearly(checkpoint):
    rng, original = random.Random(0), (checkpoint / "checkpoint.json").read_text()
    junk = [None, True, -1, 10**30, 1.5, float("nan"), "", "x:y", [], [[]], {}, {"a": {}}]

    def corrupt(node):
        key = rng.choice(list(node))
        if isinstance(node[key], dict) and node[key] and rng.random() < 0.8:
            corrupt(node[key])
        elif rng.random() < 0.2:
            del node[key]
        else:
            node[key] = rng.choice(junk)

    refused = 0
    for _ in range(400):
        (checkpoint / "checkpoint.json").write_text(original)
        edit(checkpoint, corrupt)
        try:
            load(checkpoint)
        except HeartsError:
            refused += 1
    assert refused > 200
    for text, cause in [("[" * 100_000, "not valid JSON"), (" " * 2_000_000, "limit")]:
        (checkpoint / "checkpoint.json").write_text(text)
        with pytest.raises(HeartsError, match=cause):
            load(checkpoint)


@pytest.mark.parametrize("parse", [load, parse_card, as_rules])
def test_fuzzed_names_parse_or_fail_clearly(parse, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pieces = ["search", "duck", "strict", "samples", "noise", "players", "pass_cycle", "target_score", "nan", "1e999"]
    pieces += [":", ":", "=", "=", ",", "+", "-", " ", "\0", "\ud800", "~", "3", "10", "9" * 5000, "Q", "s", "♠", "²"]
    rng, parsed = random.Random(0), 0
    for _ in range(3000):
        try:
            parse("".join(rng.choices(pieces, k=rng.randint(1, 6))))
            parsed += 1
        except HeartsError:
            continue
    assert 0 < parsed < 1000


@pytest.mark.parametrize("name", ["QS", "qs", "Q♠", "SQ", "♠q", " Q ♠️ ", "Q♤", 49])
def test_cards_as_people_type_them(name):
    assert parse_card(name) == 49
    assert parse_card("10H") == parse_card("TH") == parse_card("h10") == 34
