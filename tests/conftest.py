import os
import signal

import pytest

# Tests run side by side, one per core.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"  # TRL reports each trainer that is made
# A background job starts with Ctrl-C ignored, which the commands under test would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def tiny_config():
    from hearts_train import Config

    return Config(
        hands=64,
        num_envs=16,
        minibatches=2,
        threads=1,
        precision="float32",
        network_options={"width": 8, "card_width": 4},
        critic_width=8,
        eval_opponents=("duck",),
        eval_deals=4,
        milestones=2,
    )


@pytest.fixture(scope="session")
def plugin_config(tiny_config):
    """Without the settings that are PPO's alone."""
    from hearts_train import Config

    return Config(
        **{key: value for key, value in tiny_config.given.items() if key not in ("minibatches", "critic_width")}
    )


@pytest.fixture(scope="session")
def tiny_run(tiny_config, tmp_path_factory):
    """A finished run with two checkpoints. Copy it before changing it."""
    from hearts_train import train

    return train(tiny_config, tmp_path_factory.mktemp("runs") / "tiny").path
