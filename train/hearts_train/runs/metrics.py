"""A run's log: one line of JSON for each update."""

import json
import os
import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from hearts_env.errors import HeartsError
from hearts_env.files import write_atomically

METRICS = "metrics.jsonl"
MARGIN, HALF_WIDTH = "margin/", "margin_half_width/"
Row = dict[str, float]


def read_metrics(run: str | os.PathLike[str]) -> list[Row]:
    """A run's metrics, as one dict for each update. A damaged line is left out with a warning."""
    rows, damaged = _read(Path(run, METRICS))
    if damaged:
        warnings.warn(f"{Path(run, METRICS)} has {len(damaged)} damaged lines, which are left out.", stacklevel=2)
    return rows


def append_metrics(run: Path, row: Mapping[str, float]) -> None:
    try:
        with (run / METRICS).open("a", encoding="utf-8") as file:
            file.write(json.dumps(row) + "\n")
    except OSError as error:
        raise HeartsError(f"Cannot write {run / METRICS}: {error.strerror}.") from error


def rewind_metrics(run: Path, updates: int) -> None:
    """Drop what was logged after the checkpoint at `updates`. Damaged lines are moved to a file of their own."""
    path = run / METRICS
    rows, damaged = _read(path) if path.exists() else ([], [])
    if damaged:
        aside = path.with_suffix(".damaged")
        write_atomically(aside, (aside.read_bytes() if aside.exists() else b"") + b"\n".join([*damaged, b""]))
        warnings.warn(f"{path} had {len(damaged)} damaged lines, which are now in {aside.name}.", stacklevel=2)
    write_atomically(path, "".join(json.dumps(row) + "\n" for row in rows if row["update"] <= updates))


def margins_in(rows: Iterable[Mapping[str, float]]) -> dict[str, list[Mapping[str, float]]]:
    """By opponent, the rows that hold an evaluation against it."""
    found: dict[str, list[Mapping[str, float]]] = {}
    for row in rows:
        for name in (key.removeprefix(MARGIN) for key in row if key.startswith(MARGIN)):
            found.setdefault(name, []).append(row)
    return found


def _read(path: Path) -> tuple[list[Row], list[bytes]]:
    try:
        *lines, last = path.read_bytes().split(b"\n")
    except OSError as error:
        raise HeartsError(f"Cannot read {path}: {error.strerror}.") from error
    parsed = [(line, _row(line)) for line in lines if line.strip()]
    rows = [row for _, row in [*parsed, (last, _row(last))] if row]
    return rows, [line for line, row in parsed if not row]


def _row(line: bytes) -> Row | None:
    try:
        row: Any = json.loads(line)
    except (ValueError, RecursionError):
        return None
    whole = isinstance(row, dict) and {"update", "hands"} <= row.keys()
    return (
        row if whole and all(type(value) in (int, float) and not abs(value) > 1e300 for value in row.values()) else None
    )
