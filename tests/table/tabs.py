from hearts_agents.web.play.room import Room
from hearts_agents.web.play.server import table_app
from hearts_agents.web.play.storage import Storage

QUICK = {"agents": ["heuristic"] * 4, "target": 50}


class Tab:
    """A browser tab, without the browser."""

    def __init__(self, folder, mode="play", agents=(), rules=None):
        self.client, self.api = table_app(Room(Storage(folder), agents, rules)).test_client(), f"/api/{mode}"
        self.state = self.client.get(self.api).json

    def send(self, action, **details):
        response = self.client.post(f"{self.api}/{action}", json={"revision": self.state["revision"], **details})
        self.state = response.json if response.status_code == 200 else self.state
        return response

    def move(self):
        state = self.state
        action = "next_hand" if state["hand_over"] else "play" if state["your_turn"] else "advance"
        assert self.send(action, cards=state["legal"][: 3 if state["passing"] else 1]).status_code == 200

    def position(self):
        return {key: value for key, value in self.state.items() if key != "revision"}
