"""A text agent: it puts `view.describe()` to any function from a prompt to a reply, such as a language model.

    python train/examples/text_agent.py --deals 20                        # with a stand-in for the model
    python train/examples/text_agent.py --deals 20 --model my_model:reply

A model is slow and sometimes wrong. So the evaluation does not ask it for forced moves, and when a reply names no
legal card it plays a random one and counts that, instead of stopping.
"""

import argparse
import pkgutil
import re
import sys
from collections.abc import Callable

import hearts_agents
from hearts_env import SeatView, parse_card

Model = Callable[[str], str]
NO_CARD = -1
QUESTION = "Think if you like, then end your reply with the card that you choose, such as QS or 10H."
# A rank and a suit, as a symbol or a capital letter. Small letters would make cards of "as" and "ah".
CARD = re.compile(r"(?<![A-Za-z0-9])(?:10|[2-9TJQKA])(?: ?[♣♦♥♠]|[CDHS](?![A-Za-z]))")


class TextPlayer:
    """One seat for one episode. It reminds the model of how the earlier hands of the game went."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.earlier: list[str] = []

    def act(self, view: SeatView) -> int:
        reply = self.model("\n".join([*self.earlier, view.describe(), QUESTION]))
        named = CARD.findall(reply.strip().upper() if len(reply.strip()) <= 3 else reply)
        return parse_card(named[-1]) if named else NO_CARD

    def hand_ended(self, view: SeatView) -> None:
        taken = ", ".join(f"seat {seat} took {points}" for seat, points in enumerate(view.points))
        self.earlier.append(f"In the tricks of hand {len(self.earlier) + 1}, {taken}.")


class TextAgent:
    def __init__(self, model: Model) -> None:
        self.model = model

    def for_seat(self) -> TextPlayer:
        """Every seat of every episode gets a player of its own, so that no memory crosses the table."""
        return TextPlayer(self.model)

    def act(self, view: SeatView) -> int:
        return self.for_seat().act(view)


def stand_in(prompt: str) -> str:
    """Not a model: it reads the legal cards from the prompt, passes the highest and plays the lowest."""
    legal = CARD.findall(prompt.rpartition("Legal cards:")[2].splitlines()[0])
    choose = max if "that you pass" in prompt else min
    return f"I choose {choose(legal, key=lambda name: parse_card(name) % 13)}."


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", help="module:function, from a prompt to a reply")
    parser.add_argument("--deals", type=int, default=20)
    args = parser.parse_args()
    sys.path.append(".")
    agent = TextAgent(pkgutil.resolve_name(args.model) if args.model else stand_in)
    evaluation = hearts_agents.evaluate(agent, "random", deals=args.deals, skip_forced=True, on_illegal="replace")
    for result in evaluation.results:
        print(f"against {result.opponent}: {result.margin:+.2f} ± {result.margin_ci[1] - result.margin:.2f}")
        assert result.illegal_moves
        print(f"{result.illegal_moves.rate:.1%} of its replies named no legal card")
