"""The three settings of the search: the agent `search`, a network with `+search`, and advice."""

import copy
import dataclasses
import math

from hearts_agents.agent import LoadedAgent
from hearts_agents.bots.expert import ExpertBot
from hearts_agents.neural.agent import NetworkAgent
from hearts_agents.neural.compiled import uses_int8
from hearts_agents.neural.network_set import NetworkSet
from hearts_agents.neural.playable import Playable
from hearts_agents.search.samplers import BeliefSampler, Sampler
from hearts_agents.search.search import Search
from hearts_agents.search.settings import SearchSettings
from hearts_env.errors import real_number, switch, whole_number
from hearts_env.game_batch import MAX_SAMPLES
from hearts_env.rules import Rules


def expert_search(seed: int | None = None, noise: float = 0.0, samples: int = 800) -> Search:
    """Every card, in four equal rounds of uniform deals, with the expert playing them out."""
    samples = whole_number("samples", samples, 1, MAX_SAMPLES)
    return Search(Sampler(), ExpertBot(), None, SearchSettings(samples, first_round=-(-samples // 4)), seed, noise)


def network_search(
    policy: Playable | NetworkSet,
    rules: Rules,
    seed: int | None = None,
    noise: float = 0.0,
    samples: int | None = None,
    caution: float = 0.05,
    first_trick: int = 4,
    precision: str | None = None,
    ms: float | None = None,
    inference: bool | None = None,
) -> Search:
    """The network is the prior, its beliefs deal the hidden cards, and it plays them out in `precision`.

    With `ms`, the defaults are inference, no limit to the samples, and the quickest precision of this processor.
    Without it they repeat on any processor.
    """
    timed = ms is not None
    samples = whole_number("samples", (MAX_SAMPLES if timed else 256) if samples is None else samples, 1, MAX_SAMPLES)
    settings = SearchSettings(
        samples,
        ms=real_number("ms", ms, 1, 3_600_000) if timed else None,
        first_round=-(-samples // 8),
        doubling=True,  # play-outs are costly, and most cards can be dropped after a few
        doubt=1.25,
        first_trick=whole_number("first_trick", first_trick, 1, rules.hand_size),
        caution=real_number("caution", caution, 0, 100),
        inference=timed if inference is None else switch("inference", inference),
    )
    if timed or settings.inference:  # the number of deals that count is not known beforehand
        first = math.ceil(64 * min(1.0, (settings.ms or math.inf) / 100))  # it shows how long a deal takes
        settings = dataclasses.replace(
            settings,
            first_round=first,
            largest_round=2048,
            doubt=2.5,
            typical_gap=4.0,
            lasting_weight=0.25,
            noise_weight=4.0,
        )
    precision = ("auto" if timed else "float32") if precision is None else precision
    return _around_network(NetworkAgent(policy, rules), uses_int8(precision), settings, seed, noise)


def advising_search(agent: LoadedAgent, samples: int, seed: int | None) -> Search:
    """`agent` plays every card out in all `samples` deals. A search does so through its own sampler and player."""
    settings = SearchSettings(whole_number("samples", samples, 1, MAX_SAMPLES))
    agent = copy.copy(agent) if agent.portable else agent  # so that its owner's random draws go on as they were
    agent.reseed(seed)
    if isinstance(agent, Search):
        return Search(agent.sampler, agent.player, agent.prior or agent.player, settings, seed)
    if isinstance(agent, NetworkAgent):
        return _around_network(agent, agent.int8, settings, seed)
    return Search(Sampler(), agent, agent, settings, seed)


def _around_network(
    network: NetworkAgent, int8: bool, settings: SearchSettings, seed: int | None, noise: float = 0.0
) -> Search:
    player = copy.copy(network)  # shallow, so that the two warn of other rules once
    player.skips_trivial, player.int8 = True, int8
    return Search(BeliefSampler(network, player), player, network, settings, seed, noise)
