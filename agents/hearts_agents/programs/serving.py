"""The other end of the protocol: any agent as a program."""

import sys
from typing import IO, Any

from hearts_agents.agent import IllegalChoiceError, LoadedAgent, checked_card, on_turn
from hearts_agents.programs.protocol import VERSION, Message, from_line, to_line, view_from_json
from hearts_env.cards import card_text
from hearts_env.errors import HeartsError, brief, one_of, whole_number
from hearts_env.view_batch import ViewBatch

MAX_REQUEST_BYTES = 1 << 20


def serve(agent: LoadedAgent, requests: IO[bytes], answers: IO[bytes]) -> None:
    """Answer each request until there are no more. A bad one gets an error for its answer."""
    players: dict[int, LoadedAgent] = {}
    while line := requests.readline(MAX_REQUEST_BYTES + 1):
        if len(line) > MAX_REQUEST_BYTES:
            raise HeartsError(f"A request is longer than the limit of {MAX_REQUEST_BYTES:,} bytes.")
        if line.isspace():
            continue
        request: Message = {}
        try:
            request = from_line(line)
            answer = _answer(agent, players, request)
        except HeartsError as error:
            answer = {"error": str(error)}
        answers.write(to_line({"id": request.get("id"), **answer}))
        answers.flush()


def _answer(agent: LoadedAgent, players: dict[int, LoadedAgent], request: Message) -> Message:
    if request.get("version") != VERSION:
        raise HeartsError(f"The request has version {brief(request.get('version'))}; this release speaks {VERSION}.")
    kind = one_of("request type", request.get("type"), ("act", "hand_ended"))
    view = view_from_json(request.get("view"))
    views = on_turn(view) if kind == "act" else ViewBatch.of([view])
    player = _player(agent, players, request) if agent.remembers else agent
    if kind == "hand_ended":
        if agent.remembers:
            player.end_hand(view)
        return {}
    try:
        return {"card": card_text(checked_card(player.ask(views)[0], view, agent.name))}
    except IllegalChoiceError as error:  # the asker decides whether that ends the game
        print(error, file=sys.stderr, flush=True)
        return {"card": None}


def _player(agent: LoadedAgent, players: dict[int, LoadedAgent], request: Message) -> LoadedAgent:
    if "player" not in request:
        raise HeartsError(f"Agent {agent.name} remembers, so load it as program:memory=true,command=...")
    gone: Any = request.get("gone", [])
    for number in gone if isinstance(gone, list) else [gone]:
        players.pop(whole_number("A player", number, 0), None)
    if (number := whole_number("player", request["player"], 0)) not in players:
        players[number] = agent.seated()
    return players[number]
