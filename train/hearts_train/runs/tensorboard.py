"""A run's settings and metrics, for TensorBoard."""

import contextlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from tensorboardX.proto.event_pb2 import Event
from tensorboardX.proto.summary_pb2 import Summary
from tensorboardX.record_writer import RecordWriter
from tensorboardX.summary import hparams

from hearts_env.errors import HeartsError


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

    def log_settings(self, settings: Mapping[str, Any], metrics: Iterable[str], now: float) -> None:
        """As hparams, to be shown beside `metrics`."""
        shown = {
            name: value if isinstance(value, bool | int | float) and abs(value) < 2**53 else str(value)
            for name, value in settings.items()
        }
        experiment, start, _ = hparams(shown, dict.fromkeys(metrics, 0.0))
        for summary in (experiment, start):
            self._write(Event(wall_time=now, summary=summary))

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
