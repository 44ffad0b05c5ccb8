"""A game as pgx's `State`."""

from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pgx
import svgwrite
from jax import Array
from pgx._src import struct
from pgx._src.visualizer import global_config

from hearts_env.cards import card_names
from hearts_env.jax.observation import compact
from hearts_env.jax.table import Table, as_mask, hand_points, legal
from hearts_env.rules import DIRECTIONS, Rules

ENV_ID = "hearts"
_LINE_HEIGHT, _LETTER_WIDTH = 20, 8.5


@struct.dataclass
class State(pgx.State):  # type: ignore[misc]
    """A pgx state, which holds the whole game. An agent may see only `observation` and `legal_action_mask`.

    The shapes are those of one game, and `vmap` adds axes in front.

    Attributes:
        current_player (Array): int32 []: the seat on turn.
        observation (Array): bool [586] for four players: what that seat knows, in the "compact" layout.
        legal_action_mask (Array): bool [52]: its legal cards. All True once the episode has ended, as pgx has it.
        rewards (Array): float32 [seats]: what the last step paid each seat.
        terminated (Array): bool []: the hand or the game is over.
        truncated (Array): bool []: the game has reached `Rules.hand_limit`, with no winner.
    """

    _table: Table
    _rules: Rules = struct.field(pytree_node=False)

    @property
    def env_id(self) -> str:
        return ENV_ID

    @property
    def hands(self) -> Array:
        """bool [seats, 52]: the cards now held, hidden ones included."""
        return as_mask(self._table.hands)

    @property
    def scores(self) -> Array:
        """int32 [seats]: the totals over the finished hands."""
        return self._table.scores + hand_points(self._rules, self._table)

    def to_svg(self, *, color_theme: str | None = None, scale: float | None = None) -> str:
        """A picture of every hand of a game, or of each game of a batch."""
        state = jax.device_get(self)
        games = [jax.tree.map(lambda leaf, at=at: leaf[at], state) for at in np.ndindex(state.terminated.shape)]
        lines = [line for game in games for line in _lines(game)]
        dark = (color_theme or global_config.color_theme) == "dark"
        size = np.array([_LETTER_WIDTH * (max(map(len, lines)) + 2), _LINE_HEIGHT * len(lines)])
        drawing = svgwrite.Drawing(size=(size * (scale or global_config.scale)).tolist(), font_family="monospace")
        drawing.viewbox(0, 0, *size.tolist())
        drawing.add(drawing.rect(size=("100%", "100%"), fill="#1e1e1e" if dark else "white"))
        for row, line in enumerate(lines, 1):
            text = line.replace(" ", "\N{NO-BREAK SPACE}")  # SVG joins plain spaces
            place = _LETTER_WIDTH, _LINE_HEIGHT * row
            drawing.add(drawing.text(text, place, font_size=14, fill="white" if dark else "black"))
        return drawing.tostring()

    def save_svg(self, filename: str | Path, *, color_theme: str | None = None, scale: float | None = None) -> None:
        """Write `to_svg` to a file."""
        Path(filename).write_text(self.to_svg(color_theme=color_theme, scale=scale), "utf-8")


def state_of(rules: Rules, table: Table) -> State:
    """A game that goes on, and has paid nothing."""
    return State(
        current_player=table.turn,
        observation=compact(rules, table, table.turn),
        rewards=jnp.zeros(rules.players, np.float32),
        terminated=jnp.bool_(False),
        truncated=jnp.bool_(False),
        legal_action_mask=as_mask(legal(rules, table)),
        _step_count=jnp.int32(0),
        _table=table,
        _rules=rules,
    )


def _lines(game: State) -> list[str]:
    def names(cards: Array) -> str:
        return card_names(np.flatnonzero(as_mask(cards)).tolist())

    table, scores = game._table, game.scores.tolist()
    lines = [f"Hand {table.hand_number + 1} (pass: {DIRECTIONS[table.direction]})"]
    for seat, score in enumerate(scores):
        turn, card = ">" if seat == table.turn else " ", names(table.played[seat] & table.trick)
        lines.append(f"{turn} seat {seat}  score {score:>3}  [{card:>3}]  {names(table.hands[seat])}")
    return [*lines, ""]
