"""What a network is, as a checkpoint records it. This needs no torch."""

from dataclasses import field
from typing import Annotated, Any

from hearts_agents.importing import is_plugin
from hearts_agents.validation import checked_dataclass, exactly, whole
from hearts_env.errors import HeartsError, one_of, whole_number
from hearts_env.observations import ENCODINGS

BUILT_IN_NETWORKS = ("cards", "gated", "mlp", "sequence", "transformer")
ILLEGAL_LOGIT = -1e9  # finite, so that a probability of 0 times its logarithm is 0
POINTS_PER_UNIT = 8.0  # values are predicted in units that keep them near 1
GATED_SCALE = 0.25  # keeps a product of two projections from swamping what it is added to
MAX_PARAMETERS = 500_000_000
_DEFAULT_SIZES = {"width": 96, "depth": 2, "card_width": 32}
_SIZE_LIMITS = {"width": 8192, "depth": 64, "card_width": 2048}


def plain_name(name: str) -> str:
    """A tensor's name without the level that `torch.compile` adds."""
    return name.replace("_orig_mod.", "")


def check_size(what: str, width: int, depth: int) -> None:
    if width**2 * depth > MAX_PARAMETERS:
        raise HeartsError(f"{what} would have over {MAX_PARAMETERS:,} parameters, which is the limit.")


@checked_dataclass("network key")
class NetworkSpec:
    """All that it takes to build a policy again. `name` and `observation` are built in, or a user's "module:name"."""

    players: Annotated[int, whole(3, 5)]
    sees_scores: Annotated[bool, exactly("true or false")] = False
    name: Annotated[str, exactly("a network's name")] = "cards"
    options: Annotated[dict[str, Any], exactly("names with values")] = field(default_factory=dict)
    observation: Annotated[str, exactly("an observation's name")] = ""  # by default, the network's own

    def __post_init__(self) -> None:
        is_transformer = self.name == "transformer"
        object.__setattr__(self, "observation", self.observation or ("tokens" if is_transformer else "cards"))
        if not is_plugin(self.observation):
            one_of("observation (yours goes by 'module:name')", self.observation, ENCODINGS)
        if is_plugin(self.name):
            return
        one_of("network (yours goes by 'module:Class')", self.name, BUILT_IN_NETWORKS)
        if is_transformer != (self.observation == "tokens"):
            raise HeartsError(
                f"The network {self.name!r} cannot read the observation {self.observation!r}. Of the built-in "
                "networks, 'transformer' reads 'tokens', and the others read features."
            )
        for option, value in self.options.items():
            whole_number(option, value, 1, _SIZE_LIMITS[one_of("network option", option, _SIZE_LIMITS)])
        # Checkpoints record every size, so they outlive a change of the defaults.
        object.__setattr__(self, "options", _DEFAULT_SIZES | self.options)
        check_size("This network", self.options["width"], self.options["depth"])
        if is_transformer:  # attention has four square matrices
            check_size("This network", 2 * self.options["card_width"], self.options["depth"])

    @property
    def plugins(self) -> list[str]:
        """The user's code that building this policy runs."""
        return [name for name in (self.name, self.observation) if is_plugin(name)]
