import csv
import dataclasses
import json
import time
import tracemalloc

import numba
import numpy as np
import pytest
from numba.extending import overload
from scipy import stats

import user_agents
from hearts_agents import AgentError, evaluate, ladder, load
from hearts_agents.arena.behaviour import behaviour_of
from hearts_agents.arena.duplicate import seatings
from hearts_agents.arena.statistics import Mean
from hearts_env import GameBatch, HeartsError
from hearts_env.records import HandRecord
from helpers import hearts, refereed, rigged, suit_of


def test_lineups():
    assert [len({*map(tuple, seatings(name, 4))}) for name in ("2v2", "1v3", "3v1", "all")] == [6, 4, 4, 14]
    with pytest.raises(HeartsError, match="1v2, 2v1, all"):
        evaluate("duck", "duck", lineup="2v2", rules="standard:players=3")


@pytest.mark.parametrize("episode", ["hand", "game"])
@pytest.mark.parametrize(("lineup", "players"), [("2v2", 4), ("1v3", 4), ("all", 4), (None, 3), (None, 5)])
def test_a_deterministic_agent_against_itself_scores_exactly_zero(episode, lineup, players):
    (result,) = evaluate(
        "expert", "expert", deals=15, lineup=lineup, episode=episode, rules={"players": players}
    ).results
    assert (result.margin, result.margin_ci) == (0, (0, 0))
    assert result.behaviour == result.opponent_behaviour
    if result.games:
        assert result.games.win_rate == pytest.approx(result.games.even_win_rate)
        assert result.games.mean_rank == pytest.approx((players + 1) / 2)
        assert result.games.rank_distribution == pytest.approx([1 / players] * players)


def test_a_network_against_itself_scores_exactly_zero(tiny_run):
    assert evaluate(tiny_run, tiny_run, deals=30).results[0].margin_ci == (0, 0)


@pytest.mark.parametrize("episode", ["hand", "game"])
def test_figures_equal_those_worked_out_from_the_games_played(episode):
    by_deal = {}

    def keep(names, hands):
        first = HandRecord.of(hands[0])
        totals, ours = np.sum([refereed(hand).score() for hand in hands], axis=0), np.array(names) == "heuristic"
        won = totals == totals.min()
        margin = (totals[~ours].mean() - totals[ours].mean()) / len(hands)
        by_deal.setdefault((first.deal, first.pass_direction), []).append((margin, won[ours].sum() / won.sum()))

    options = {"lineup": "1v3", "episode": episode, "rules": "standard:target_score=30"}
    (result,) = evaluate("heuristic", "random", deals=20, on_episode=keep, **options).results
    margins, wins = np.array(list(by_deal.values())).mean(1).T
    assert result.deals == len(margins) == 20
    assert result.margin == pytest.approx(margins.mean()) == pytest.approx(result.opponent_points - result.points)
    assert result.margin_ci == pytest.approx(stats.ttest_1samp(margins, 0).confidence_interval())
    if episode == "game":
        assert result.games.win_rate == pytest.approx(wins.mean())
    else:
        left = margins[[direction == "left" for _, direction in by_deal]]
        assert [split.deals for split in result.by_pass_direction.values()] == [5] * 4
        assert result.by_pass_direction["left"].margin == pytest.approx(left.mean())


def test_running_means_equal_the_direct_ones():
    samples, mean = np.random.default_rng(0).normal(1e6, 1, 500), Mean()
    for part in np.array_split(samples, 7):
        mean.add(part)
    assert (mean.value, mean.standard_error) == pytest.approx((samples.mean(), stats.sem(samples)))


@pytest.mark.slow
def test_intervals_cover_the_true_margin_95_times_in_100():
    truth = evaluate("heuristic", "duck:noise=0.1", deals=100_000, seed=10**6, workers=1).results[0].margin
    intervals = [
        evaluate("heuristic", "duck:noise=0.1", deals=60, seed=seed).results[0].margin_ci for seed in range(1000)
    ]
    assert 930 <= sum(low <= truth <= high for low, high in intervals) <= 970


@pytest.mark.slow
def test_the_worker_count_changes_no_figure():
    opponents = ["user_agents:Dice", load("random")]
    alone, shared = (evaluate("expert:noise=0.1", opponents, deals=80, workers=workers) for workers in (1, 2))
    assert alone.results == shared.results
    assert evaluate("expert:noise=0.1", opponents, deals=12, seed=1).results[0].margin != alone.results[0].margin


def test_memory_does_not_grow_with_the_deals():
    peaks = []
    for deals in (200, 200, 3000):
        tracemalloc.start()
        evaluate("duck", "random", deals=deals, workers=1)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < peaks[1] + 20_000


def test_precision_plays_until_the_interval_is_narrow():
    (result,) = evaluate("heuristic", "duck", precision=0.2, workers=1).results
    assert result.margin_ci[1] - result.margin <= 0.2
    (shorter,) = evaluate("heuristic", "duck", deals=result.deals - 60).results
    assert shorter.margin_ci[1] - shorter.margin > 0.2


def test_a_paired_comparison_is_sharper_than_two_evaluations():
    (result,) = evaluate("expert", "duck", deals=200, compare="expert:noise=0.01").results
    paired = result.comparison
    assert paired.margin == evaluate("expert:noise=0.01", "duck", deals=200).results[0].margin
    assert paired.difference == pytest.approx(result.margin - paired.margin)
    assert np.ptp(paired.difference_ci) < 0.5 * np.ptp(result.margin_ci)


@pytest.mark.parametrize(("spades", "avoidable"), [("AS 2S", 1), ("AS KS", 0)])
def test_avoidable_queens(spades, avoidable):
    last = f"2C {spades} " + suit_of("D", "23456789TJ")
    game = rigged([last, "AC 5S", "3C QS", "4C 6S 2H"], "2C AC 3C 4C 5S QS 6S AS")
    while not game.hand_over:
        game.play(game.legal[0])
    assert behaviour_of(GameBatch.of([game]))[0].tolist() == [[0, 0, 1, avoidable]] + [[0, 0, 0, 0]] * 3


def test_moons_shot_and_conceded():
    game = rigged([suit_of("C")])
    while not game.hand_over:
        game.play(game.legal[0])
    assert behaviour_of(GameBatch.of([game]))[0].tolist() == [[1, 0, 1, 0]] + [[0, 1, 0, 0]] * 3


@pytest.mark.parametrize(("name", "cause"), [("Cheat", "illegal move.*Legal cards"), ("Crash", "ZeroDivisionError")])
def test_a_failing_agent_is_reported_with_the_position(name, cause):
    with pytest.raises(AgentError, match=f"(?s)user_agents:{name}.*{cause}.*hand: .*plays: "):
        evaluate(f"user_agents:{name}", "duck", deals=2)
    failed = hearts("eval", f"user_agents:{name}", "--deals", 2)
    assert failed.exit_code == 1
    assert "hand: " in failed.stderr


def test_an_agent_object_scores_like_its_name():
    by_object, by_name = (evaluate(agent, "duck", deals=14) for agent in (user_agents.Lowest(), "user_agents:Lowest"))
    assert by_object.results == by_name.results


def test_json_is_one_object_whatever_the_agent_prints():
    printed = json.loads(
        hearts("eval", "user_agents:Dice:chatty=true", "--vs", "duck", "expert", "--deals", 1, "--json").stdout
    )
    assert [result["opponent"] for result in printed["results"]] == ["duck", "expert"]
    assert printed["results"][0].keys() >= {"deals", "points", "opponent_points", "margin"}
    assert printed["results"][0]["margin_ci"] == [None, None]


def test_reports_keep_names_as_text(tmp_path):
    agent = user_agents.Lowest()
    agent.name = "=1+1 <script>$\\frac$"
    evaluation = evaluate(agent, [agent, "duck"], deals=2, episode="game", rules="standard:target_score=10")
    evaluation.write_csv(tmp_path / "r.csv")
    evaluation.write_html(tmp_path / "r.html")
    first, second = csv.DictReader((tmp_path / "r.csv").read_text().splitlines())
    assert first["agent"] == first["opponent"] == "'" + agent.name
    assert float(second["margin_ci_low"]) == evaluation.results[1].margin_ci[0]
    page = (tmp_path / "r.html").read_text("utf-8")
    assert "<script" not in page
    assert "&lt;script&gt;" in page
    assert page.count("src=") == page.count('src="data:image/png') == 3


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["exprt"], "Did you mean"),
        (["duck", "--deals", 0], "deals"),
        (["duck", "--rules", "clasic"], "Did you mean"),
        (["duck", "--precision", 0], "precision"),
        (["duck", "--csv", "no/such/folder.csv"], "does not exist"),
    ],
)
def test_bad_arguments(arguments, cause):
    failed = hearts("eval", *arguments)
    assert failed.exit_code == 1
    assert cause in failed.stderr


def test_ladder_ratings_are_the_least_squares_fit_of_its_margins():
    result = ladder(deals=30)
    names, margins = [rating.agent for rating in result.ratings], np.array(result.margins)
    pairs = [(a, b) for a in range(5) for b in range(5)]
    fitted = np.linalg.lstsq([np.eye(5)[a] - np.eye(5)[b] for a, b in pairs], margins.ravel(), rcond=None)[0]
    assert [rating.rating for rating in result.ratings] == pytest.approx(fitted - fitted[names.index("expert")])
    direct = evaluate("duck", "heuristic", deals=30).results[0]
    assert margins[names.index("duck"), names.index("heuristic")] == pytest.approx(direct.margin)


def test_the_ladder_enters_every_checkpoint_of_a_run(tiny_run, tmp_path):
    printed = json.loads(hearts("ladder", tiny_run, "--deals", 2, "--json", "--plot", tmp_path / "p.png").stdout)
    assert sorted(rating["hands"] for rating in printed["ratings"] if rating["run"]) == [32, 64]
    assert (tmp_path / "p.png").read_bytes().startswith(b"\x89PNG")
    assert "Margin of each row" in hearts("ladder", "--deals", 2, "--lineup", "1v3").stdout


def test_the_ladder_takes_agents_that_cannot_be_hashed():
    @dataclasses.dataclass
    class Plain(user_agents.Lowest):
        level: int = 0

    assert len(ladder([Plain(), Plain()], deals=2).ratings) == 7


def test_the_time_for_a_move_leaves_out_compiling():
    def lowest(cards):
        raise NotImplementedError

    @overload(lowest)
    def slow_to_compile(cards):
        time.sleep(1)
        return lambda cards: cards[0]

    kernel, calls = numba.njit(lambda cards: lowest(cards)), []

    class Compiled:
        def act(self, view):
            calls.append(time.sleep(0.001))
            return kernel(np.array(view.legal))

    times = evaluate(Compiled(), "duck", deals=1, lineup="1v3").ms_per_move
    assert len(calls) <= times["Compiled"] * len(calls) < 1000
