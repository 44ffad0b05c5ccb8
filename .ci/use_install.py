"""Use an installed hearts-env as a newcomer would: train, evaluate the champion, review a hand and open the table."""

import http.client
import json
import re
import subprocess
import sys
from pathlib import Path

import hearts_env

HEARTS = str(Path(sys.executable).with_name("hearts"))


def hearts(arguments: str) -> str:
    return subprocess.run([HEARTS, *arguments.split()], check=True, stdout=subprocess.PIPE, text=True).stdout


def fetch(port: int, path: str) -> str:
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=120)
    connection.request("GET", path)
    response = connection.getresponse()
    assert response.status == 200, path
    return response.read().decode()


assert Path(hearts_env.__file__).is_relative_to(sys.prefix)
assert "heuristic" in hearts("train --hands 1024 --deals 12")
result = json.loads(hearts("eval champion --vs heuristic --deals 120 --json --html report.html --record hands.jsonl"))
assert result["results"][0]["margin_ci"][0] > 1
hearts("review hands.jsonl --samples 2")
assert "Pass" in hearts("advise --hand 2C,5C,9C,KC,3D,8D,JD,4H,9H,AH,2S,7S,QS --samples 2")
with subprocess.Popen([HEARTS, "play", "--no-browser", "--port=0", "--data=data"], stdout=subprocess.PIPE) as server:
    try:
        port = int(re.search(rb"127.0.0.1:(\d+)", server.stdout.readline())[1])
        assets = re.findall(r'(?:src|href)="(/[^"]+)"', fetch(port, "/") + fetch(port, "/advise"))
        assert len([fetch(port, asset) for asset in assets]) > 3
        assert len(json.loads(fetch(port, "/api/hint"))["cards"]) == 3
    finally:
        server.kill()
print("The install trains, evaluates, reviews and serves the table.")
