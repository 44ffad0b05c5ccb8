"""A rollout search: draw the hidden cards, try every legal card in each deal, and let an agent play the hands out.

    python train/examples/rollout_search.py --deals 100

From this folder it is also an agent for any command: hearts eval rollout_search:RolloutSearch:samples=50
"""

import argparse

import numpy as np

import hearts_agents
from hearts_env import GameBatch, SeatView


class RolloutSearch:
    def __init__(self, seed: int | None = None, samples: int = 200, rollout: str = "expert") -> None:
        self.rng, self.samples = np.random.default_rng(seed), samples
        self.rollout = hearts_agents.load(rollout, seed)

    def act(self, view: SeatView) -> int:
        cards = np.array(view.legal)
        if len(cards) == 1:
            return view.legal[0]
        # Every card meets the same deals, so that the luck of the draw cancels between them.
        worlds = GameBatch.sample(view, self.samples, seed=int(self.rng.integers(2**32)))
        games = worlds[np.arange(self.samples).repeat(len(cards))]
        games.play(np.tile(cards, self.samples))
        hearts_agents.play_out(games, self.rollout)
        points = games.hand_points.reshape(self.samples, len(cards), -1).mean(0)
        return int(cards[(points.mean(1) - points[:, view.seat]).argmax()])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=200)
    parser.add_argument("--deals", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    for result in hearts_agents.evaluate(RolloutSearch(args.seed, args.samples), "expert-v1", deals=args.deals).results:
        print(f"against {result.opponent}: {result.margin:+.2f} ± {result.margin_ci[1] - result.margin:.2f}")
