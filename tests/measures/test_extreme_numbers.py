"""Any number in any option of the measuring commands either works or is refused in a line."""

import pytest

from helpers import hearts

COMMANDS = {
    "eval duck --vs duck --deals 1": ["deals", "seed", "precision", "workers", "concurrency"],
    "diagnose duck --vs expert --deals 1": ["deals", "seed", "precision", "workers", "concurrency"],
    "rate duck --positions 2 --compare duck": ["positions", "seed", "concurrency"],
    "ladder duck random --no-bots --deals 1": ["deals", "seed", "workers"],
}
NUMBERS = ["0", "-1", str(2**63), "9" * 400, "9" * 5000, "1e-320", "1e999", "nan"]


@pytest.mark.parametrize("terminal", ["0", "1"])  # which has a progress bar
@pytest.mark.parametrize("command", COMMANDS)
def test_no_number_gives_a_traceback(command, terminal, monkeypatch):
    monkeypatch.setenv("TTY_COMPATIBLE", terminal)
    for option in COMMANDS[command]:
        for number in NUMBERS:
            done = hearts(*command.split(), f"--{option}={number}")
            works = option == "seed" and number in NUMBERS[:1] + NUMBERS[2:4]
            assert done.exit_code == 0 if works else "Error: " in done.stderr, (option, number[:20])
