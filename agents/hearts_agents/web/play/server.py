"""The table's web server. It listens on loopback and answers only its own page."""

import contextlib
import logging
import mimetypes
import socket
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import filelock
import flask
import platformdirs
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException
from werkzeug.serving import BaseWSGIServer, make_server

from hearts_agents.web import SHARED_ASSETS, advice
from hearts_agents.web.play.history import history
from hearts_agents.web.play.reviews import Reviews
from hearts_agents.web.play.room import Room, StaleError
from hearts_agents.web.play.storage import Storage
from hearts_env.errors import HeartsError
from hearts_env.records.json_form import parse_json

LOOPBACK = "127.0.0.1"
USUAL_PORT = 8326
_PAGES = "/", "/advise"  # which a link elsewhere may lead to
_MAX_REQUEST_BYTES = 64 * 1024
_NO_FRAMES = "frame-ancestors 'none'; base-uri 'none'; img-src data:"
_TABLE_POLICY = f"default-src 'self'; {_NO_FRAMES}"
_REVIEW_POLICY = f"default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; {_NO_FRAMES}"


def _request() -> dict[str, Any]:
    if not flask.request.is_json:  # a form on another site cannot send this type
        flask.abort(415)
    request = parse_json(flask.request.get_data(as_text=True))
    if not isinstance(request, dict):
        raise HeartsError("A request must be a JSON object.")
    return request


def table_app(room: Room) -> flask.Flask:
    # Windows' registry can give these wrong types, and with nosniff the browser would then refuse them.
    for suffix, kind in {".js": "text/javascript", ".css": "text/css", ".html": "text/html"}.items():
        mimetypes.add_type(kind, suffix)
    app = flask.Flask(__name__)
    app.config.update(MAX_CONTENT_LENGTH=_MAX_REQUEST_BYTES, TRUSTED_HOSTS=[LOOPBACK, "localhost"])

    @app.before_request
    def refuse_other_sites() -> None:
        # Reading `host` refuses a foreign one, which is how a DNS-rebinding page would get in.
        own_origin, headers = f"http://{flask.request.host}", flask.request.headers
        from_elsewhere = (
            headers.get("Sec-Fetch-Site", "none") not in ("same-origin", "none") and flask.request.path not in _PAGES
        )
        if headers.get("Origin", own_origin) != own_origin or from_elsewhere:
            flask.abort(403, "Only the table's own page may ask this.")

    @app.after_request
    def secure(response: flask.Response) -> flask.Response:
        response.headers.setdefault("Content-Security-Policy", _TABLE_POLICY)
        response.headers.update({"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"})
        return response

    @app.errorhandler(HeartsError)
    def refuse(error: HeartsError) -> ResponseReturnValue:
        return {"error": str(error)}, 409 if isinstance(error, StaleError) else 400

    @app.errorhandler(HTTPException)
    def explain(error: HTTPException) -> ResponseReturnValue:
        return {"error": error.description}, error.code or 500

    @app.get("/")
    def page() -> ResponseReturnValue:
        return app.send_static_file("index.html")

    @app.get("/shared/<any('cards.js', 'cards.css', 'options.js', 'options.css'):name>")
    def shared(name: str) -> ResponseReturnValue:
        return flask.send_from_directory(SHARED_ASSETS, name)

    @app.get("/api/<any(play, watch):mode>")
    def state(mode: str) -> ResponseReturnValue:
        return room.state(mode)

    @app.post("/api/<any(play, watch):mode>/<action>")
    def act(mode: str, action: str) -> ResponseReturnValue:
        return room.act(mode, action, _request())

    @app.post("/api/dismiss")
    def dismiss() -> ResponseReturnValue:
        room.dismiss(_request().get("notice"))
        return {}

    @app.get("/advise")
    @app.get("/advise/<name>")
    def advice_page(name: str = "advise.html") -> ResponseReturnValue:
        return flask.send_from_directory(SHARED_ASSETS / "advice" / "static", name)

    @app.get("/api/choices")
    def choices() -> ResponseReturnValue:
        return advice.choices(room.roster)

    @app.post("/api/follow")
    def follow() -> ResponseReturnValue:
        return advice.followed(_request())

    @app.post("/api/advise")
    def advise() -> ResponseReturnValue:
        return advice.advised(_request(), room.roster)

    @app.get("/api/hint")
    def hint() -> ResponseReturnValue:
        return room.hint()

    @app.get("/api/history")
    def games() -> ResponseReturnValue:
        return history(room.storage)

    @app.post("/api/discard")
    def discard() -> ResponseReturnValue:
        room.storage.discard(_request().get("game"))
        return history(room.storage)

    reviews = Reviews(room)

    @app.get("/reviewing/<name>")
    def reviewing(name: str) -> ResponseReturnValue:
        return app.send_static_file("reviewing.html")

    @app.get("/api/review/<name>")
    def review_progress(name: str) -> ResponseReturnValue:
        started = reviews.of(name)
        return {
            "progress": started.progress,
            "done": started.page.done() and bool(started.page.result()),
            "agent": started.agent,
        }

    @app.get("/review/<name>")
    def review(name: str) -> ResponseReturnValue:
        page = reviews.of(name).page.result()
        return page, {"Content-Security-Policy": _REVIEW_POLICY}

    return app


def _listener(port: int | None) -> socket.socket:
    try:
        return socket.create_server((LOOPBACK, USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return socket.create_server((LOOPBACK, 0))
        raise HeartsError(f"Cannot listen on port {port}: {error.strerror}. Choose another --port.") from None


@contextlib.contextmanager
def table_server(
    agents: Sequence[str], port: int | None, data: Path | None, rules: str | None = None
) -> Iterator[BaseWSGIServer]:
    """A server that is listening, for `serve_forever`. `agents` join the choice of opponents."""
    folder = data or platformdirs.user_data_path("hearts-env", appauthor=False)
    storage = Storage(folder)
    logging.getLogger("werkzeug").setLevel(logging.WARNING)  # not a line for every card
    try:
        lock = filelock.FileLock(folder / ".lock").acquire(timeout=0)
    except filelock.Timeout:
        raise HeartsError(f"A table is already open on {folder}. Use that one, or choose another --data.") from None
    with lock, _listener(port) as listener, contextlib.closing(Room(storage, agents, rules)) as room:
        app = table_app(room)
        with make_server(LOOPBACK, listener.getsockname()[1], app, threaded=True, fd=listener.fileno()) as server:
            yield server
