"""Several networks behind one name, each trained for rules of its own."""

from collections.abc import Sequence

from hearts_agents.neural.checkpoint import Checkpoint, nearest_checkpoint
from hearts_agents.neural.playable import Playable
from hearts_env.rules import Rules


class NetworkSet:
    """A network's weights are read when its rules first come up."""

    def __init__(self, checkpoints: Sequence[Checkpoint], trust: bool = False) -> None:
        self._checkpoints, self._trust = checkpoints, trust
        self._loaded: dict[Rules, Playable] = {}

    def nearest(self, rules: Rules) -> tuple[Playable, Rules]:
        """The network that suits `rules` best, and the rules that it was trained for."""
        checkpoint = nearest_checkpoint(self._checkpoints, rules)
        if checkpoint.rules not in self._loaded:
            self._loaded[checkpoint.rules] = checkpoint.playable(self._trust)
        return self._loaded[checkpoint.rules], checkpoint.rules
