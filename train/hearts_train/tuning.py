"""The settings that come with a recipe's finished networks, such as `champion`, for training them further."""

from typing import Any

from hearts_agents.loading import checkpoint_path, split_name
from hearts_agents.neural.checkpoint import nearest_checkpoint, set_members
from hearts_train.config import CRITIC_KEYS, Config

# The defaults of these suit a new network, and would undo much of a strong one's training.
_LEARNING_KEYS = (
    "num_envs",
    "minibatches",
    "sample_share",
    "learning_rate",
    "weight_decay",
    "gae_lambda",
    "ent_coef",
    "final_ent_coef",
    "equivalent_card_penalty",
    "points_head_weight",
)


def inherited_settings(config: Config, keys: tuple[str, ...] = (*CRITIC_KEYS, *_LEARNING_KEYS)) -> dict[str, Any]:
    """Those that `config.init` was trained with; none unless it is a set of networks."""
    folder = checkpoint_path(split_name(config.init)[0]) if config.init else None
    if folder is None or not (members := set_members(folder)):
        return {}
    trained = nearest_checkpoint(members, config.rules).training.get("config")
    return {key: trained[key] for key in keys if key in trained} if isinstance(trained, dict) else {}
