"""Every setting, in the group of the part that reads it. docs/methods.md gives the reasons for the defaults."""

import os
from dataclasses import dataclass, field, fields
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, PlainValidator

from hearts_agents.importing import importable_name, is_plugin
from hearts_agents.literals import plain_literal
from hearts_agents.loading import name_of
from hearts_agents.validation import described, exactly, real, whole
from hearts_env.rules import Rules, as_rules

_FROM_PATH = BeforeValidator(lambda value: name_of(value) if isinstance(value, os.PathLike) else value)
_FROM_OBJECT = BeforeValidator(lambda value: importable_name(value) if callable(value) else value)
_FROM_ONE = BeforeValidator(lambda value: [value] if isinstance(value, str | os.PathLike) else value)
Source = Annotated[str | None, exactly("the name of an agent or a checkpoint"), _FROM_PATH]
Plugin = Annotated[str, exactly("a built-in name or module:name"), _FROM_OBJECT]
Options = Annotated[dict[str, Any], exactly("a [section] of names with values"), AfterValidator(plain_literal)]
Agents = Annotated[tuple[Annotated[str, _FROM_PATH], ...], described("a list of agents' names"), _FROM_ONE]


def keys_of(*groups: Any) -> list[str]:
    return [setting.name for group in groups for setting in fields(group)]


@dataclass(kw_only=True, eq=False, repr=False)
class GameSettings:
    rules: Annotated[Rules, PlainValidator(as_rules)] = field(default_factory=Rules)
    """A preset's name, or a section of rules."""
    episode: Literal["hand", "game"] = "hand"
    """Play single hands, or whole games."""
    reward: Plugin = "relative"
    """What a hand pays: "relative", "penalty", "trick", "win" for whole games, or your module:name."""
    points_weight: Annotated[float, real(0, 1)] = 0.0
    """With "win": the share of the reward that is "relative" instead."""

    @property
    def scores_matter(self) -> bool:
        """Whether the reward can depend on the game's scores."""
        return self.episode == "game" and (self.reward == "win" or is_plugin(self.reward))


@dataclass(kw_only=True, eq=False, repr=False)
class RunSettings:
    seed: Annotated[int, whole(0)] = 0
    """Fixes the first weights, the deals and all other chance."""
    minutes: Annotated[float | None, real(1e-3, 1e7)] = None
    """The budget in minutes: 5 if neither this nor `hands` is given."""
    hands: Annotated[int | None, whole(1, 10**15)] = None
    """The budget in hands instead, which makes the run reproducible."""
    num_envs: Annotated[int, whole(1, 1 << 18)] = 512
    """Hands played for one update, at first. Under `torchrun`, by each rank."""
    grow_every: Annotated[int, whole(0)] = 0
    """Every so many updates, `num_envs` and `duels` grow by their first values, to at most 16 times those.

    0 turns this off, and is the default if you give `num_envs`.
    """
    algorithm: Plugin = "ppo"
    """What learns from the hands: "ppo", or your module:Class."""
    algorithm_options: Options = field(default_factory=dict)
    """Further arguments for your algorithm's constructor."""
    init: Source = None
    """A checkpoint, run or "champion" to train on. It brings its network and the settings that it learnt with."""
    teacher: Source = None
    """An agent whose choices the policy also learns to copy."""
    device: Annotated[str, exactly("text")] = "cpu"
    """Where the networks learn: cpu, cuda, cuda:N or mps."""
    threads: Annotated[int | None, whole(1, 4096)] = None
    """The cores to use: all by default. Under `torchrun`, those of each rank."""
    precision: Literal["auto", "float32", "reduced"] = "auto"
    """With "reduced", play in int8 and learn in bfloat16. "auto" does each where this processor gains from it."""


@dataclass(kw_only=True, eq=False, repr=False)
class NetworkSettings:
    observation: Plugin = "cards"
    """What the policy reads: an encoding of the env, or your module:name. With "transformer" it is "tokens"."""
    network: Plugin = "cards"
    """The policy's network: "cards", "gated", "mlp", "sequence", "transformer", or your module:Class."""
    network_options: Options = field(default_factory=dict)
    """A built-in network's `width`, `depth` and `card_width`, or the arguments of yours."""


@dataclass(kw_only=True, eq=False, repr=False)
class OptimiserSettings:
    optimiser: Literal["soap", "adam"] = "soap"
    """The rule that turns gradients into steps."""
    learning_rate: Annotated[float, real(0, 1)] = 6e-3
    """At the start. It falls linearly to 0 over the budget."""
    weight_decay: Annotated[float, real(0, 1)] = 0.0
    """Decoupled from the gradient, as in AdamW."""
    max_grad_norm: Annotated[float, real(1e-6, 1e9)] = 1.0
    """Each network's gradient is clipped to this norm."""


@dataclass(kw_only=True, eq=False, repr=False)
class CriticSettings:
    critic: Literal["plain", "foresight"] = "plain"
    """The critic sees all hands. With "foresight" it also sees how the hand would end if `expert` played on."""
    critic_width: Annotated[int, whole(1, 8192)] = 96
    """Units in each of the critic's layers."""
    critic_depth: Annotated[int, whole(1, 64)] = 2
    """The critic's hidden layers."""


@dataclass(kw_only=True, eq=False, repr=False)
class PPOSettings:
    epochs: Annotated[int, whole(1, 100)] = 1
    """Passes over the hands of one update."""
    minibatches: Annotated[int, whole(1, 4096)] = 8
    """Optimiser steps in one pass."""
    sample_share: Annotated[float, real(0.01, 1)] = 0.35
    """The share of the decisions that the policy and the critic each learn from."""
    gae_lambda: Annotated[float, real(0, 1)] = 0.85
    """Lambda of generalised advantage estimation. Gamma is 1."""
    clip_range: Annotated[float, real(1e-3, 10)] = 0.2
    """How far the ratio of new to old probability may move from 1 before it is clipped."""
    ent_coef: Annotated[float, real(0, 10)] = 0.035
    """The weight of the entropy bonus at the start."""
    final_ent_coef: Annotated[float, real(0, 10)] = 0.005
    """That weight at the end of the budget."""
    vf_coef: Annotated[float, real(0, 100)] = 1.0
    """The weight of the critic's loss."""
    belief_weight: Annotated[float, real(0, 100)] = 0.2
    """The weight of the loss for predicting who holds each hidden card."""
    points_head_weight: Annotated[float, real(0, 100)] = 0.2
    """The weight of the loss for predicting the seat's own points."""
    equivalent_card_penalty: Annotated[float, real(0, 100)] = 0.0
    """What playing the higher of two equivalent cards costs, in nats of the entropy bonus."""
    duels: Annotated[int, whole(0, 1 << 20)] = 0
    """Decisions in each update for which two cards are played out, to learn which is better."""


@dataclass(kw_only=True, eq=False, repr=False)
class LeagueSettings:
    league_share: Annotated[float, real(0, 0.8)] = 0.0
    """The share of all seats that go to other agents."""
    league_agents: Agents = ("expert", "shooter")
    """The named agents that take those seats."""
    league_snapshots: Annotated[int, whole(0, 1000)] = 6
    """How many copies of the learner, spread over the run, join them."""


@dataclass(kw_only=True, eq=False, repr=False)
class LoggingSettings:
    eval_opponents: Agents = ("heuristic", "expert")
    """Whom the policy plays at each milestone."""
    eval_deals: Annotated[int, whole(2, 10**7)] = 192
    """Deals against each of them."""
    milestones: Annotated[int, whole(1, 10_000)] = 10
    """Evaluations, spread over the budget. Each has a checkpoint that is kept."""
    checkpoint_seconds: Annotated[float, real(0, 1e7)] = 60.0
    """The time between the other checkpoints, which replace one another."""
