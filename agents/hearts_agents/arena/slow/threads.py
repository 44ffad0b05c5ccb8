"""Many blocking calls at once."""

from collections.abc import Callable, Sequence
from multiprocessing.pool import ThreadPool

_SECONDS_BETWEEN_SIGNALS = 0.2  # on Windows, Ctrl-C cannot end a wait


class Threads:
    """Unlike those of a ThreadPoolExecutor, these never hold up the exit: after Ctrl-C a call may hang for good."""

    def __init__(self, size: int) -> None:
        self._pool = ThreadPool(size) if size > 1 else None

    def run(self, function: Callable[[int], None], rows: Sequence[int]) -> None:
        """After an error no further call starts. Those in flight may finish, and then the first error is raised."""
        errors: list[BaseException] = []

        def call(row: int) -> None:
            try:
                if not errors:
                    function(row)
            except BaseException as error:
                errors.append(error)

        if self._pool is None:
            for row in rows:
                function(row)
            return
        calls = self._pool.map_async(call, rows, chunksize=1)
        try:
            while not calls.ready():
                calls.wait(_SECONDS_BETWEEN_SIGNALS)
        except BaseException as interruption:
            errors.insert(0, interruption)
        if errors:
            raise errors[0]

    def close(self) -> None:
        if self._pool:
            self._pool.terminate()
