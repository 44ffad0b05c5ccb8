import hashlib
import json
import re
from pathlib import Path

import numpy as np
import pytest
from plain_groups import kind

import hearts_agents.measures
from hearts_agents import AgentError, Seating, action_values, load, play_out, rate, rated_positions
from hearts_agents.measures.position_sets import draw_by_size
from hearts_env import GameBatch, HeartsError
from hearts_env.records import HandRecord
from helpers import hearts

FILES = sorted(Path(hearts_agents.measures.__file__).parent.glob("positions/*/*"))


@pytest.fixture(scope="module")
def test_part():
    return rated_positions("test")


class Oracle:
    """It has looked the answers up. Where `flaw(view)` holds, it takes the worst card."""

    def __init__(self, rated, flaw=lambda view: False, fail_after=None):
        self.values, self.flaw = dict(zip(rated.views, rated.values, strict=True)), flaw
        self.asked, self.fail_after = [], fail_after

    def act(self, view):
        if len(self.asked) == self.fail_after:
            raise RuntimeError("out of credit")
        self.asked.append(view)
        return int((np.nanargmin if self.flaw(view) else np.nanargmax)(self.values[view]))


def test_a_released_set_never_changes_and_is_small():
    digests = {f"{path.parent.name}/{path.stem}": hashlib.sha256(path.read_bytes()).hexdigest()[:16] for path in FILES}
    assert digests == {"v1/test": "cb0b1a7e3de33c07", "v1/train": "218e6914c5cc379d"}
    assert sum(path.stat().st_size for path in FILES) < 3_000_000


def test_every_position_is_a_real_choice_from_a_deal_of_its_own(test_part):
    deals = set()
    for rated in (test_part, rated_positions()):
        assert not rated.views.trivial.any()
        np.testing.assert_equal(np.isfinite(rated.values), rated.views.legal)
        assert (np.nanmin(rated.costs, 1) == 0).all()
        deals.update(HandRecord.of(rated.games.game(row)).deal for row in range(len(rated)))
    assert len(deals) == 4000


def test_the_weights_add_up_to_a_hands_real_choices(test_part):
    games, choices = GameBatch(400, cycle_position=np.arange(400), seed=1), []

    def count(agent, rows, cards):
        choices.append(np.count_nonzero(~games[rows].views().trivial) * (agent == 0))

    play_out(games, Seating(["expert", "champion"], np.tile([0, 1, 1, 1], (400, 1))), on_play=count)
    for rated in (test_part, rated_positions("test", 700), rated_positions("train")):
        assert rated.weights.mean() == pytest.approx(sum(choices) / 400, rel=0.1)


def test_the_values_are_those_of_fresh_play_outs(test_part):
    rows = np.flatnonzero(test_part.views.play_count > 24)[:40]
    fresh, stored = action_values(test_part.views[rows], test_part.judge, samples=64), test_part.values[rows]
    fresh, stored = (values - np.nanmean(values, 1, keepdims=True) for values in (fresh, stored))
    assert np.corrcoef(fresh[~np.isnan(fresh)], stored[~np.isnan(stored)])[0, 1] > 0.9


def test_a_draw_by_size_takes_each_row_as_often_as_it_says():
    sizes, hits, stated = np.array([50.0, 9, 1, 4, 2, 0.5, 3]), np.zeros(7), np.zeros(7)
    for start in (np.arange(1000) + 0.5) / 1000:
        rows, chances = draw_by_size(sizes, 4, start)
        assert len(set(rows)) == 4
        hits[rows], stated[rows] = hits[rows] + 1, chances
    np.testing.assert_allclose(stated, [1, 1, *(2 * sizes[2:] / sizes[2:].sum())])
    np.testing.assert_allclose(hits / 1000, stated, atol=0.002)


def test_the_best_cards_lose_nothing_and_each_position_is_one_call(test_part):
    for positions in (None, 1999, 300, 1):
        rating = rate(oracle := Oracle(test_part), positions)
        assert rating.loss == 0
        assert rating.calls == rating.positions == len(set(oracle.asked)) == len(oracle.asked) == (positions or 2000)


def test_a_planted_flaw_lands_in_its_part_alone(test_part):
    rating = rate(Oracle(test_part, lambda view: kind(view) == "leading"))
    leads = np.array([kind(view) == "leading" for view in test_part.views])
    expected = (test_part.weights * np.nanmax(test_part.costs, 1) * leads).mean()
    assert [part.loss for part in rating.parts] == pytest.approx([0, expected, 0, 0])
    assert rating.loss == pytest.approx(expected) == sum(part.loss for part in rating.situations)


def test_it_ranks_the_bots_as_matches_do_and_fewer_positions_agree():
    ratings = [rate(name) for name in ("champion", "champion:noise=0.1", "expert", "heuristic", "random")]
    assert [rating.loss for rating in ratings] == sorted(rating.loss for rating in ratings)
    assert ratings[0].comparison.difference_ci == (0, 0)
    assert ratings[2].comparison.difference == pytest.approx(ratings[0].loss - ratings[2].loss)
    for rating in ratings:
        low, high = rate(rating.agent, 400).loss_ci
        assert low < rating.loss < high


def test_a_journal_goes_on_and_concurrency_changes_no_figure(test_part, tmp_path):
    first, second, third = (Oracle(test_part, lambda view: view.passing, limit) for limit in (40, None, None))
    with pytest.raises(AgentError, match="out of credit"):
        rate(first, 100, journal=tmp_path / "answers")
    assert rate(second, 100, journal=tmp_path / "answers", concurrency=8) == rate(third, 100)
    assert len(second.asked) == 60
    with pytest.raises(HeartsError, match="another evaluation"):
        rate("duck", 100, journal=tmp_path / "answers")


def test_an_agent_that_remembers_gets_a_fresh_player_for_each_position():
    class Once:
        def __init__(self):
            self.agents = [load("duck")]

        def act(self, view):
            return self.agents.pop().act(view)

    class Remembering:
        for_seat = Once

    assert rate(Remembering(), 30).loss == rate("duck", 30).loss


def test_illegal_cards_stop_it_or_are_counted(test_part):
    class NoPass(Oracle):
        def act(self, view):
            return "pass" if view.passing else super().act(view)

    with pytest.raises(AgentError, match="illegal move"):
        rate(NoPass(test_part), 50)
    rating = rate(NoPass(test_part), 50, on_illegal="replace")
    assert rating.illegal_moves == rating.parts[0].positions > 0
    assert rating.loss == pytest.approx(rating.parts[0].loss) != 0


def test_the_command_prints_what_python_gives():
    rating = rate("expert", 150, part="train", compare="duck")
    command = ["rate", "expert", "--positions", 150, "--part", "train", "--compare", "duck"]
    assert json.loads(hearts(*command, "--json").stdout) == rating.to_dict()
    assert (rating.agent_version, rating.position_set) == ("expert-v1", "v1")
    text = hearts(*command).stdout
    assert re.search(rf"total +{rating.loss:.2f} ± {rating.loss_ci[1] - rating.loss:.2f} +150", text)
    assert "model-labelled" in text
    assert "from 1 to 2,000" in hearts("rate", "expert", "--positions", 2001).stderr
