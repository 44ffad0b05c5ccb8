import numpy as np
import pytest
from pettingzoo.test import parallel_api_test, parallel_seed_test

import hearts_env


@pytest.mark.filterwarnings("ignore:.*forfeited")  # the seed test samples without the mask
@pytest.mark.parametrize("options", [{}, {"rules": "omnibus:players=5,target_score=30", "episode": "game"}])
def test_pettingzoos_own_checks(options):
    parallel_api_test(hearts_env.parallel_env(**options))
    parallel_seed_test(lambda: hearts_env.parallel_env(on_illegal="forfeit", **options))


def test_only_the_seat_on_turn_acts_and_all_are_paid():
    env = hearts_env.parallel_env(reward="trick")
    (observations, _), totals = env.reset(seed=0), np.zeros(4)
    with pytest.raises(hearts_env.HeartsError, match="no action for player_0"):
        env.step({"player_1": 0})
    while env.agents:
        assert sum(seen["action_mask"].any() for seen in observations.values()) == 1
        observations, rewards, _, _, infos = env.step(
            {name: seen["action_mask"].argmax() for name, seen in observations.items()}
        )
        totals += list(rewards.values())
    assert totals.tolist() == (-infos["player_0"]["scores"]).tolist()
    assert totals.sum() in (-26, -78)
