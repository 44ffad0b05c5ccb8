"""GRPO with TRL: a language model learns from the values of the cards in the training part of `rate`'s positions.

    pip install ".[trl]"
    python train/integrations/trl_grpo.py --model HuggingFaceTB/SmolLM2-135M-Instruct --steps 100 --out runs/grpo

The model is rated on the test part before and after.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from datasets import Dataset
from transformers import pipeline
from trl import GRPOConfig, GRPOTrainer

import hearts_agents
from hearts_env import IllegalMoveError
from hearts_env.text import prompt, read_reply

POSITIONS = hearts_agents.rated_positions("train")
ILLEGAL_COST = 1.0  # in points, beyond the cost of the worst legal card
Messages = list[dict[str, str]]


def card_value(completions: Sequence[Messages], row: Sequence[int], **_: Any) -> list[float]:
    """Minus the points that each reply's card costs. Of a whole pass the first card counts, as it does in `rate`."""

    def cost(reply: str, row: int) -> float:
        try:
            return POSITIONS.costs[row, read_reply(reply, POSITIONS.views[row])[0]]
        except IllegalMoveError:
            return np.nanmax(POSITIONS.costs[row]) + ILLEGAL_COST

    return [-float(cost(messages[-1]["content"], at)) for messages, at in zip(completions, row, strict=True)]


def asked(text: str) -> Messages:
    return [{"role": "user", "content": text}]


def report(when: str, model: str, positions: int, max_tokens: int) -> None:
    generate = pipeline("text-generation", model, dtype="float32")

    def reply(text: str) -> str:
        return generate(asked(text), max_new_tokens=max_tokens, do_sample=False)[0]["generated_text"][-1]["content"]

    rating = hearts_agents.rate(hearts_agents.from_text(reply, model), positions)
    loss = f"{rating.loss:.2f} ± {rating.loss_ci[1] - rating.loss:.2f}"
    print(f"{when}: a loss of {loss} points a hand, with {rating.illegal_moves} of {rating.calls} replies illegal")


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--model", required=True, help="a chat model's name on Hugging Face, or its folder")
    parser.add_argument("--out", required=True, help="a new folder for the trained model")
    parser.add_argument("--steps", type=int, default=100)
    parser.add_argument("--prompts", type=int, default=2, help="positions in each step")
    parser.add_argument("--replies", type=int, default=8, help="replies to each position, which GRPO compares")
    parser.add_argument("--max-tokens", type=int, default=256, help="in a reply")
    parser.add_argument("--learning-rate", type=float, default=1e-5)
    parser.add_argument("--positions", type=int, default=200, help="for the ratings")
    args = parser.parse_args(arguments)
    if any(Path(args.out).glob("*")):
        parser.error(f"{args.out} is not empty.")

    report("before training", args.model, args.positions, args.max_tokens)
    config = GRPOConfig(
        output_dir=args.out,
        max_steps=args.steps,
        num_generations=args.replies,
        per_device_train_batch_size=args.replies,
        gradient_accumulation_steps=args.prompts,
        max_completion_length=args.max_tokens,
        learning_rate=args.learning_rate,
        scale_rewards="batch",  # not by position, so that one with more at stake teaches more
        bf16=torch.cuda.is_available() and torch.cuda.is_bf16_supported(),
        logging_steps=1,
        report_to="none",
    )
    rows = [{"prompt": asked(prompt(view)), "row": row} for row, view in enumerate(POSITIONS.views)]
    trainer = GRPOTrainer(args.model, card_value, config, Dataset.from_list(rows))
    trainer.train()
    trainer.save_model()
    trainer.save_state()
    report("after training", args.out, args.positions, args.max_tokens)


if __name__ == "__main__":
    main()
