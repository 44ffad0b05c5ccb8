"""A run's settings and metrics, for TensorBoard."""

import contextlib
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tensorboardX.proto.event_pb2 import Event
from tensorboardX.proto.summary_pb2 import Summary
from tensorboardX.record_writer import RecordWriter
from tensorboardX.summary import hparams

from hearts_env.errors import HeartsError
from hearts_train.config.settings import Config
from hearts_train.runs.identity import flat
from hearts_train.runs.metrics import MARGIN


class TensorBoard:
    """An event file, written in step with training. SummaryWriter's thread would hang the run on a full disk."""

    def __init__(self, folder: Path, config: Config, hands: int) -> None:
        folder.mkdir(exist_ok=True)
        self._path = folder / f"events.out.tfevents.{time.time():.3f}.hearts"
        self._records = RecordWriter(str(self._path.resolve()))
        self._write(file_version="brain.Event:2")
        self._write(step=hands + 1, session_log={"status": "START"})  # forget what came after the last checkpoint
        settings = {
            name: value if isinstance(value, bool | int | float) and abs(value) < 2**53 else str(value)
            for name, value in flat(config.to_dict()).items()
        }
        shown = ["points", *(MARGIN + name for name in config.eval_opponents)]
        for summary in hparams(settings, dict.fromkeys(shown, 0.0))[:2]:
            self._write(summary=summary)

    def log(self, row: Mapping[str, float]) -> None:
        values = [Summary.Value(tag=name, simple_value=value) for name, value in row.items() if name != "hands"]
        self._write(step=int(row["hands"]), summary=Summary(value=values))

    def close(self) -> None:
        with contextlib.suppress(OSError):  # every write was flushed, and has reported its own failure
            self._records.close()

    def _write(self, **event: Any) -> None:
        try:
            self._records.write(Event(wall_time=time.time(), **event).SerializeToString())
            self._records.flush()
        except OSError as error:
            raise HeartsError(f"Cannot write {self._path}: {error.strerror}.") from error
