"""A policy as an ONNX model that takes its observation and the mask from the env."""

import json
import logging
import warnings
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from hearts_agents.importing import blaming, import_named, is_plugin
from hearts_agents.loading import AgentLike, load
from hearts_agents.neural.agent import NetworkAgent
from hearts_agents.neural.inputs import Arrays, Inputs
from hearts_agents.neural.network import Policy
from hearts_agents.neural.spec import ILLEGAL_LOGIT
from hearts_agents.onnx_agent import HIDDEN_SCORES, model_inputs
from hearts_env import observations
from hearts_env.cards import CARDS
from hearts_env.encoding import Encoding
from hearts_env.envs.batch import BatchEnv
from hearts_env.errors import HeartsError
from hearts_env.files import write_atomically
from hearts_env.observations.tokens import FIRST_CARD, PADDING
from hearts_env.rules import Rules

_TOLERANCE = 1e-3
_CHECKED_TABLES, _CHECKED_STEPS = 4, 200


class _Dense(nn.Module):
    """Scores all 52 cards and masks the illegal ones, so that every shape is fixed but the batch."""

    def __init__(self, policy: Policy) -> None:
        super().__init__()
        self.network, self.flat = policy.network, policy.writer.encoding is not None
        self.sizes = policy.writer.sizes
        self.plays = Encoding("tokens", Rules(policy.spec.players)).slices["plays"]

    def forward(self, observation: Tensor, action_mask: Tensor, tokens: Tensor | None = None) -> tuple[Tensor, Tensor]:
        index = torch.arange(observation.shape[0] * CARDS)
        if self.flat:
            context, scores, cards = observation, observation[:, :0], torch.eye(CARDS)[index % CARDS]
        else:
            context, scores, cards = observation.split([*self.sizes[:2], CARDS * self.sizes[2]], 1)
            cards = cards.reshape(-1, self.sizes[2])
        plays = [] if tokens is None else [_seats_and_cards(tokens[:, self.plays])]
        returned = self.network(Inputs(context, scores, cards, index // CARDS, index % CARDS), *plays)
        logits = returned[0] if isinstance(returned, tuple | list) else returned
        logits = torch.where(action_mask.float() > 0, logits.reshape(-1, CARDS), ILLEGAL_LOGIT)
        return logits, logits.argmax(1)


def _seats_and_cards(tokens: Tensor) -> Tensor:
    """The tokens of the plays, as a network with `reads_plays` gets them."""
    tokens = functional.pad(tokens, (0, CARDS - tokens.shape[1]), value=PADDING)[:, :, None]
    plays = torch.cat([(tokens - FIRST_CARD) // CARDS, (tokens - FIRST_CARD) % CARDS], 2)
    return torch.where(tokens == PADDING, -1, plays)


def exportable(agent: AgentLike, rules: Rules | None = None) -> NetworkAgent:
    loaded = load(agent, 0)
    if not isinstance(loaded, NetworkAgent):
        raise HeartsError(f"{agent} is not a plain network, so it cannot be exported. Name a checkpoint or `champion`.")
    if rules is not None:
        loaded.check_rules(rules)
        loaded = loaded.under(rules)
    return loaded


def export_onnx(agent: AgentLike, path: Path) -> float:
    """Write the model once onnxruntime has reproduced the network. Returns the largest difference in a logit."""
    loaded = exportable(agent)
    try:
        import onnxruntime
        import onnxscript  # noqa: F401  (torch's exporter needs it)
    except ImportError as error:
        raise HeartsError(f"Exporting needs {error.name}. Install the extra: pip install '.[onnx]'") from error

    policy = loaded.policy
    observation = policy.spec.observation
    encoding = Encoding(import_named(observation) if is_plugin(observation) else observation, loaded.rules)
    batch = BatchEnv(_CHECKED_TABLES, loaded.rules, seed=0, episode="game" if policy.spec.sees_scores else "hand")
    batch.reset()
    with blaming("network", policy.spec.name):
        # From another number of rows than the check has, so that the check fails if that number got fixed.
        model = _converted(loaded, model_inputs(batch.views()[1:], encoding, policy.writer.reads_plays))
    session = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])
    worst = 0.0
    for _ in range(_CHECKED_STEPS):
        logits, _ = session.run(None, model_inputs(batch.views(), encoding, policy.writer.reads_plays))
        worst = max(worst, float(np.abs(logits - loaded.logits(batch.views())).max()))
        batch.step(batch.sample_actions())
    if not worst < _TOLERANCE:
        raise HeartsError(
            f"The exported model differs from the network by {worst:.3g} in a logit, so it was not written."
        )
    write_atomically(path, model)
    return worst


def _converted(agent: NetworkAgent, inputs: Arrays) -> bytes:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # it lists the torchvision operators that it skips
    batch = torch.export.Dim("batch")  # torch 2.6 does not take a plain name for it
    with warnings.catch_warnings(action="ignore"):  # about torch's own internals; the result is checked by running it
        program = torch.onnx.export(
            _Dense(agent.policy).eval(),
            tuple(map(torch.from_numpy, inputs.values())),
            input_names=list(inputs),
            output_names=["logits", "action"],
            dynamic_shapes=tuple({0: batch} for _ in inputs),
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    for node in model.graph.node:
        del node.metadata_props[:]  # stack traces, with this machine's paths
    model.metadata_props.add(key="rules", value=json.dumps(agent.rules.to_dict()))
    model.metadata_props.add(key="encoding", value=f"{agent.policy.spec.observation}, version {observations.VERSION}")
    if agent.policy.writer.hides_scores:
        model.metadata_props.add(key="scores", value=HIDDEN_SCORES)
    return model.SerializeToString()
