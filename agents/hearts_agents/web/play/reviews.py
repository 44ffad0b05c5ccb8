"""Reviews of finished games. One takes a while, so it is made in the background and says how far it has got."""

import threading
from concurrent.futures import Future

from hearts_agents.web.play.room import Room
from hearts_agents.web.play.table_game import PERSON, seat_names
from hearts_agents.web.review import review_page
from hearts_env.records import Record

_KEPT = 8


class Review:
    def __init__(self, record: Record, agent: str) -> None:
        self.agent, self.progress = agent, 0.0
        self.page: Future[str] = Future()
        # A daemon, so that Ctrl-C does not wait for it.
        threading.Thread(target=self._make, args=(record, agent), daemon=True).start()

    def _make(self, record: Record, agent: str) -> None:
        seats = enumerate(zip(seat_names(len(record.players), watching=False), record.players, strict=True))
        names = [name if seat == PERSON else f"{name} ({player})" for seat, (name, player) in seats]
        try:
            self.page.set_result(review_page(record, agent, names=names, seat=PERSON, on_progress=self._note))
        except Exception as error:
            self.page.set_exception(error)

    def _note(self, progress: float) -> None:
        self.progress = progress


class Reviews:
    def __init__(self, room: Room) -> None:
        self._room, self._lock = room, threading.Lock()
        self._started: dict[tuple[str, str], Review] = {}

    def of(self, game: str) -> Review:
        record = self._room.storage.finished(game)
        agent = self._room.adviser(record.rules.players)
        with self._lock:
            review = self._started.pop((game, agent), None) or Review(record, agent)
            self._started = dict([*self._started.items(), ((game, agent), review)][-_KEPT:])
            return review
