import dataclasses
import json
import random
import re
import tracemalloc

import numpy as np
import pyspiel
import pytest

import hearts_env
from hearts_agents.arena.recording import play_records
from hearts_env import HeartsError, Rules, card_name, parse_card
from hearts_env.records import from_openspiel, read_records, record_writer, to_arrays, to_openspiel
from hearts_env.records.arrays import save_arrays
from hearts_env.records.json_form import from_json, to_json
from helpers import hearts, random_rules, refereed


@pytest.fixture
def hand():
    return to_json(next(play_records(["random"] * 4, 1)))


def saved(tmp_path, content):
    (tmp_path / "r.jsonl").write_bytes(content if isinstance(content, bytes) else content.encode())
    return tmp_path / "r.jsonl"


def openspiel_hand(seed):
    state, rng = pyspiel.load_game("hearts").new_initial_state(), random.Random(seed)
    while not state.is_terminal():
        state.apply_action(rng.choice(state.legal_actions()))
    return state


@pytest.mark.parametrize("episode", ["hand", "game"])
def test_records_survive_a_file_under_all_rules(tmp_path, episode):
    rng, records = random.Random(0), []
    for seed in range(12):
        rules = random_rules(rng, target_score=20)
        records += play_records(["random"] * rules.players, 3, episode, rules, seed)
    with record_writer(tmp_path / "r.jsonl") as write:
        for record in records:
            write(record)
    assert list(read_records(tmp_path / "r.jsonl")) == records


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "spell", [str.lower, lambda n: n[-1] + n[:-1], lambda n: n.replace("10", "T"), lambda n: card_name(parse_card(n))]
)
def test_files_and_cards_as_people_write_them(tmp_path, hand, encoding, newline, spell):
    typed = re.sub(r"\b(10|[2-9JQKA])[CDHS]\b", lambda match: spell(match[0]), json.dumps(hand))
    path = saved(tmp_path, newline.join(["", typed, " ", typed + " "]).encode(encoding))
    assert list(read_records(path)) == [from_json(hand)] * 2


def test_whole_numbers_may_be_written_as_floats(tmp_path, hand):
    floats = json.dumps(json.loads(json.dumps(hand), parse_int=float))
    assert list(read_records(saved(tmp_path, floats))) == [from_json(hand)]


def swap_plays(record, first, second):
    plays = record["hands"][0]["plays"].split()
    plays[first], plays[second] = plays[second], plays[first]
    record["hands"][0]["plays"] = plays


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda r: swap_plays(r, 1, 2), "hand 1, move 14: .*not in the hand"),
        (lambda r: r["hands"][0].update(plays=r["hands"][0]["plays"].split()[:30]), "hand 1, move 43: .*cut off"),
        (lambda r: r["hands"][0].update(plays=r["hands"][0]["plays"] + " 2C"), "move 65: .*the hand is over"),
        (lambda r: r["hands"][0].update(plays="2C 1X"), "Card 2 of the plays: '1X' is not a card"),
        (lambda r: r["hands"][0].update(points=[26, 0, 0, 1]), "gives .* points, the rules"),
        (lambda r: r["hands"][0].update(pass_direction="hold"), "passes 3 cards"),
        (lambda r: r["hands"][0]["deal"].pop(), "needs 4 hands"),
        (lambda r: r.update(scores=[0] * 4), "gives the scores"),
        (lambda r: r.update(episode="game"), "game is cut off after hand 1"),
        (lambda r: r.update(version=2), "version 2"),
        (lambda r: r.update(playres=[]), "Did you mean 'players'"),
        (lambda r: r.pop("hands"), "no 'hands'"),
    ],
)
def test_a_bad_record_is_reported_with_its_line_move_and_cause(tmp_path, hand, damage, cause):
    good = json.dumps(hand)
    damage(hand)
    records = read_records(saved(tmp_path, f"{good}\n\n{json.dumps(hand)}\n"))
    assert next(records).episode == "hand"  # a stream: what comes before the fault is read
    with pytest.raises(HeartsError, match=f"r.jsonl, line 3: .*{cause}"):
        next(records)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"format": "hearts-rec', "cut off"),
        ('{"a": 1, "a": 2}', "twice"),
        ('{"a":' * 50_000, "nested"),
        ("x" * 16_000_001, "limit"),
        (b'{"players": ["Ren\xe9"]}', "not UTF-8"),
        ("1 5 x", "Action 3"),
        ("1 5 9", "cut off"),
        ("", "0 records"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_unreadable_files_fail_clearly_at_the_command_line(tmp_path, content, cause):
    failed = hearts("replay", saved(tmp_path, content))
    assert failed.exit_code == 1
    assert cause in failed.stderr


def test_fuzzed_records_load_or_fail_clearly(tmp_path, hand):
    rng, refused = random.Random(0), 0
    junk = [None, True, -1, 10**30, 1.5, "", "QS", [], [[]], ["2C"] * 4, {}, {"a": 1}]
    lines = [json.dumps(hand), " ".join(map(str, to_openspiel(from_json(hand))[0]))]
    for _ in range(600):
        record = json.loads(lines[0])
        node = rng.choice([record, record["rules"], record["hands"][0], record["hands"][0]["deal"]])
        node[rng.choice(list(node)) if isinstance(node, dict) else 0] = rng.choice(junk)
        line = rng.choice(lines)
        cut = rng.randrange(len(line))
        for text in (json.dumps(record), line[:cut] + rng.choice('0 "[{,Q\\') + line[cut + rng.randrange(3) :]):
            try:
                list(read_records(saved(tmp_path, text)))
            except HeartsError:
                refused += 1
    assert refused > 900


def test_openspiel_histories_import_with_their_scores_and_export_unchanged():
    for seed in range(40):
        state = openspiel_hand(seed)
        record = from_openspiel(state.history())
        assert list(record.replay().hand_points) == [26 - value for value in state.returns()]
        assert to_openspiel(from_json(to_json(record))) == [state.history()]


@pytest.mark.parametrize("form", ["{}", "[{}]", "{} "])
@pytest.mark.parametrize("separator", [" ", ", ", "\t", ";"])
def test_histories_as_people_save_them(tmp_path, form, separator):
    history = openspiel_hand(0).history()
    assert list(read_records(saved(tmp_path, form.format(separator.join(map(str, history)))))) == [
        from_openspiel(history)
    ]


def test_imitation_arrays_are_what_the_env_shows():
    (record,) = play_records(["expert"] * 4, 1, seed=3)
    arrays, (hand,), env = to_arrays([record], "history"), record.hands, hearts_env.env(observation="history")
    env.reset(options={"deal": hand.deal, "pass_direction": hand.pass_direction})
    assert arrays["action"].tolist() == list(hand.moves)
    for row, card in enumerate(hand.moves):
        assert env.agent_selection == f"player_{arrays['seat'][row]}"
        np.testing.assert_equal(env.last()[0], {key: arrays[key][row] for key in ("observation", "action_mask")})
        env.step(card)


def test_record_replay_and_convert_commands(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert hearts("record", "expert", "--vs", "duck", "--hands", 5, "--out", "a.jsonl").exit_code == 0
    records = list(read_records("a.jsonl"))
    assert [record.hands[0].pass_direction for record in records] == ["left", "right", "across", "hold", "left"]
    assert records[0].players == ("expert", "duck", "duck", "duck")
    printed = hearts("replay", "a.jsonl", "--record", 2).stdout
    assert printed.count("  trick ") == 13
    assert "points " + " ".join(map(str, records[1].hands[0].points)) in printed
    for source, target in [("a.jsonl", "b.txt"), ("b.txt", "c.jsonl"), ("c.jsonl", "d.npz")]:
        assert hearts("convert", source, target).exit_code == 0
    assert [record.hands for record in read_records("c.jsonl")] == [record.hands for record in records]
    assert np.load("d.npz")["action"].shape == (4 * 64 + 52,)
    assert "already exists" in hearts("record", "duck", "--out", "a.jsonl").stderr
    assert hearts("record", "user_agents:Crash", "--out", "a.jsonl", "--force").exit_code == 1
    assert list(read_records("a.jsonl")) == records


def test_eval_saves_what_it_plays(tmp_path):
    done = hearts("eval", "expert", "--vs", "duck", "--deals", 2, "--json", "--record", tmp_path / "r.jsonl")
    seats = [
        (name, points)
        for r in read_records(tmp_path / "r.jsonl")
        for name, points in zip(r.players, r.hands[0].points, strict=True)
    ]
    assert len(seats) == 2 * 6 * 4
    assert np.mean([points for name, points in seats if name == "expert"]) == pytest.approx(
        json.loads(done.stdout)["results"][0]["points"]
    )


def test_a_name_cannot_steer_the_terminal(tmp_path, hand):
    hand["players"][0] = "\x1b]0;x\x07\ud800"
    assert "\\x1b]0;x\\x07?" in hearts("replay", saved(tmp_path, json.dumps(hand))).stdout


@pytest.mark.parametrize("reward", ["penalty", "trick"])
def test_arrays_give_returns_forced_moves_players_and_hidden_hands(reward):
    names = ["random", "duck", "expert"]
    (record,) = play_records(names, 1, "game", "omnibus:players=3,target_score=40")
    arrays = to_arrays([record], reward=reward, hidden=True)
    scores = np.array([refereed(game).score() for game in record.hand_ends()])
    moves = [(refereed(game), game.hand_number) for game, card in record.steps() if card is not None]
    assert len(scores) > 1
    for row, (referee, hand) in enumerate(moves):
        seat = referee.turn
        assert arrays["return"][row] == referee.points()[seat] * (reward == "trick") - scores[hand:, seat].sum()
        assert (arrays["forced"][row], arrays["player"][row]) == (len(referee.legal()) == 1, names[seat])
        for place, cards in enumerate(arrays["hidden_hands"][row], 1):
            other = (seat + place) % 3
            assert np.flatnonzero(cards).tolist() == sorted(
                referee.hands[other] + referee.passes[other] * referee.passing
            )
    assert "hidden_hands" not in to_arrays([record])
    cut = dataclasses.replace(record, hands=record.hands[:1], unfinished=True)
    assert np.isnan(to_arrays([cut])["return"]).all()


def test_an_npz_is_streamed_and_holds_the_arrays(tmp_path):
    records = [*play_records(["duck"] * 4, 2), *play_records(["expert:noise=0.5"] * 4, 1)]
    save_arrays(tmp_path / "a.npz", records, "cards", hidden=True)
    np.testing.assert_equal(dict(np.load(tmp_path / "a.npz")), to_arrays(records, "cards", "int8", hidden=True))
    tracemalloc.start()
    save_arrays(tmp_path / "b.npz", records * 20, "cards")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < np.load(tmp_path / "b.npz")["observation"].nbytes / 4


def test_histories_keep_their_rules_through_every_format(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = random.Random(0)
    changed = [
        random_rules(rng, players=4, moon="add", queen_leads_unbroken=Rules().queen_leads_unbroken) for _ in range(9)
    ]
    records = [
        record for rules in ("omnibus", "standard", *changed) for record in play_records(["random"] * 4, 2, rules=rules)
    ]
    with record_writer("a.jsonl") as write:
        for record in records:
            write(record)
    for source, target in [("a.jsonl", "b.txt"), ("b.txt", "c.npz"), ("b.txt", "c.jsonl")]:
        assert hearts("convert", source, target).exit_code == 0
    assert [(r.rules, r.hands) for r in read_records("c.jsonl")] == [(r.rules, r.hands) for r in records]
    assert np.load("c.npz")["return"].tolist() == to_arrays(records)["return"].tolist()


def test_a_games_returns_are_its_win_by_default():
    (record,) = play_records(["random"] * 4, 1, "game", "standard:target_score=30")
    arrays, winners = to_arrays([record]), record.replay().winners
    assert arrays["return"].tolist() == [(seat in winners) / len(winners) for seat in arrays["seat"]]
