"""`from_text`: any function from a prompt to a reply."""

import pytest

from hearts_agents import AgentError, diagnose, evaluate, from_text, rate
from hearts_env import Game, HeartsError
from language_models import Lowest, lowest


def test_it_plays_what_its_model_says_and_asks_once_for_a_pass():
    prompts = []
    agent = from_text(lambda prompt: prompts.append(prompt) or lowest(prompt))
    (result,), (wanted,) = (evaluate(player, "heuristic", deals=4).results for player in (agent, Lowest()))
    assert (result.margin, result.illegal_moves.count) == (wanted.margin, 0)
    assert result.usage.calls == len(prompts)
    assert any("Choose card 1" in prompt for prompt in prompts)
    assert not any("Choose card 2" in prompt for prompt in prompts)


def test_an_async_model_gives_the_same_rating_with_calls_in_flight():
    async def model(prompt):
        return lowest(prompt)

    rating = rate(from_text(model), 40, concurrency=4)
    assert (rating.loss, rating.illegal_moves) == (rate(Lowest(), 40).loss, 0)


def test_illegal_replies_are_counted_and_replaced_unless_that_is_refused():
    agent = from_text(lambda prompt: "Ah, as you wish.")
    (result,) = evaluate(agent, "duck", deals=1).results
    assert result.illegal_moves.rate == 1
    assert result.usage.illegal_replies == result.usage.calls == result.illegal_moves.count
    usage = diagnose(agent, "duck", deals=2).usage
    assert usage.illegal_replies == usage.calls > 0
    with pytest.raises(HeartsError, match=r"chooses no card.*Ah, as you wish"):
        evaluate(agent, "duck", deals=1, on_illegal="raise")


def test_a_model_that_fails_is_no_illegal_move():
    with pytest.raises(AgentError, match="not text"):
        evaluate(from_text(lambda prompt: None), "duck", deals=1)
    with pytest.raises(AgentError, match="division"):
        from_text(lambda prompt: 1 / 0).act(Game().view())
