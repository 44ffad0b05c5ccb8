"""Ctrl-C and SIGTERM, as requests to finish the step in hand and keep the work."""

import contextlib
import signal
import threading
from collections.abc import Iterator

_SIGNALS = signal.SIGINT, signal.SIGTERM


@contextlib.contextmanager
def stop_requests(insistent: bool = True) -> Iterator[threading.Event]:
    """Turn the first of each into a request. If the user is `insistent`, a second acts as usual."""
    requested = threading.Event()
    in_main_thread = threading.current_thread() is threading.main_thread()
    usual = {number: signal.getsignal(number) for number in _SIGNALS if in_main_thread}

    def request(number: int, frame: object) -> None:
        requested.set()
        if insistent:
            signal.signal(number, usual[signal.Signals(number)])

    for number in usual:
        signal.signal(number, request)
    try:
        yield requested
    finally:
        for number, handler in usual.items():
            signal.signal(number, handler)
