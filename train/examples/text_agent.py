"""A text agent: it adds a memory of earlier hands to the prompt of a language model.

    python train/examples/text_agent.py --deals 20                        # with a stand-in for the model
    python train/examples/text_agent.py --deals 20 --model my_model:reply

For a model without memory, `hearts_agents.from_text(model)` is the whole agent. A model is slow and sometimes wrong. So
the evaluation does not ask it for forced moves, and for an illegal reply it plays a random card and counts that.
"""

import argparse
import pkgutil
import sys
from collections.abc import Callable

import hearts_agents
from hearts_env import IllegalMoveError, SeatView, parse_card
from hearts_env.text import prompt, read_reply

Model = Callable[[str], str]
NO_CARD = -1


class TextPlayer:
    """One seat for one episode. It reminds the model of how the earlier hands of the game went."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.earlier: list[str] = []

    def act(self, view: SeatView) -> int:
        reply = self.model("\n".join([*self.earlier, prompt(view)]))
        try:
            return read_reply(reply, view)[0]
        except IllegalMoveError:
            return NO_CARD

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


def stand_in(text: str) -> str:
    """Not a model: it reads the legal cards from the prompt, passes the highest and plays the lowest."""
    legal = text.rpartition("Legal cards:")[2].splitlines()[0].split()
    choose = max if "that you pass" in text else min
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
