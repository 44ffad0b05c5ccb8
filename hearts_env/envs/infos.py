"""The PettingZoo `infos`, in a form that both AgileRL and TorchRL read.

AgileRL looks for the action mask only in the info. TorchRL 0.15 takes it from the observation, deep-copies `infos`,
and then fails if the `items()` of an info in that copy list a mask as well.
"""

import copy
from typing import Any


class _MaskUnlisted(dict[str, Any]):
    def items(self) -> Any:
        return {key: value for key, value in super().items() if key != "action_mask"}.items()

    def __reduce__(self) -> Any:
        return dict, (list(super().items()),)


class Infos(dict[str, dict[str, Any]]):
    """A dict of plain dicts. In a deep copy of it, `info["action_mask"]` is there, but `info.items()` skips it."""

    def __deepcopy__(self, memo: dict[int, Any]) -> "Infos":
        kind = dict if memo else _MaskUnlisted  # with a memo, this is part of a copy of the env
        return Infos({agent: kind(copy.deepcopy(info, memo)) for agent, info in self.items()})
