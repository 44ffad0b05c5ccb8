"""A run's metrics as a picture, and for TensorBoard."""

import contextlib
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from tensorboardX.proto.event_pb2 import Event
from tensorboardX.proto.summary_pb2 import Summary
from tensorboardX.record_writer import RecordWriter

from hearts_agents.arena.plots import label
from hearts_env.errors import HeartsError

Rows = Sequence[Mapping[str, float]]
MARGIN, HALF_WIDTH = "margin/", "margin_half_width/"
_PANELS = {
    "entropy": "Policy entropy (nats)",
    "explained_variance": "Variance that the critic explains",
    "moon_rate": "Hands with a moon shot",
}
_MOST_POINTS = 300


def learning_curves(rows: Rows) -> Figure:
    """Margins against the evaluation opponents, with 95% intervals, and three signs of a healthy run."""
    figure = Figure(figsize=(10, 7), layout="constrained")
    margins, *others = figure.subplots(2, 2).ravel()
    for key in dict.fromkeys(key for row in rows for key in row if key.startswith(MARGIN)):
        name = key.removeprefix(MARGIN)
        hands, margin, half = np.array(
            [(row["hands"], row[key], row[HALF_WIDTH + name]) for row in rows if key in row]
        ).T
        margins.plot(hands, margin, marker="o", label=label(name))
        margins.fill_between(hands, margin - half, margin + half, alpha=0.2)
    if margins.lines:
        margins.legend(title="against")
    margins.axhline(0, color="grey", linewidth=0.8)
    margins.set_title("Margin (points per hand)")
    for axes, (key, title) in zip(others, _PANELS.items(), strict=True):
        points = np.array([(row["hands"], row[key]) for row in rows])
        axes.plot(*np.array([part.mean(0) for part in np.array_split(points, min(len(points), _MOST_POINTS))]).T)
        axes.set_title(title)
    for axes in figure.axes:
        axes.set_xlabel("hands played")
        axes.locator_params("x", nbins=5)
        axes.grid(alpha=0.3)
    return figure


class TensorBoard:
    """An event file, written in step with training. SummaryWriter's thread would hang the run on a full disk."""

    def __init__(self, folder: Path, hands: int, now: float) -> None:
        self._path = folder / f"events.out.tfevents.{now:.3f}.hearts"
        try:
            folder.mkdir(exist_ok=True)
            self._records = RecordWriter(str(self._path.resolve()))
        except OSError as error:
            raise HeartsError(f"Cannot write {self._path}: {error.strerror}.") from error
        self._write(Event(wall_time=now, file_version="brain.Event:2"))
        # Tells TensorBoard to forget what a killed run logged after its last checkpoint.
        self._write(Event(wall_time=now, step=hands + 1, session_log={"status": "START"}))

    def log(self, row: Mapping[str, float], now: float) -> None:
        values = [Summary.Value(tag=name, simple_value=value) for name, value in row.items() if name != "hands"]
        self._write(Event(wall_time=now, step=int(row["hands"]), summary=Summary(value=values)))

    def close(self) -> None:
        with contextlib.suppress(OSError):  # every write was flushed, and has reported its own failure
            self._records.close()

    def _write(self, event: Event) -> None:
        try:
            self._records.write(event.SerializeToString())
            self._records.flush()
        except OSError as error:
            raise HeartsError(f"Cannot write {self._path}: {error.strerror}.") from error
