"""A real `hearts play`, and headless Chromium and Firefox to visit it."""

import re
import shutil
import subprocess
import sys

import pytest
from screens import DESKTOP

_OFFLINE = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"]


class Server:
    def __init__(self, folder):
        self.folder, self.port = folder, 0
        self.start()

    def start(self):
        command = [sys.executable, "-m", "hearts_train", "play", "--no-browser", "--port", str(self.port)]
        self.process = subprocess.Popen([*command, "--data", self.folder], stdout=subprocess.PIPE, text=True)
        self.address, self.port = re.search(r"(http://127.0.0.1:(\d+)/)", self.process.stdout.readline()).groups()

    def kill(self):
        self.process.kill()
        self.process.communicate()


@pytest.fixture
def server(tmp_path):
    started = Server(tmp_path)
    yield started
    started.kill()


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def browser(request):
    from playwright.sync_api import sync_playwright

    programs = {"chromium": ["chromium", "chromium-browser", "google-chrome"], "firefox": ["firefox-esr", "firefox"]}
    options = {"chromium": {"args": _OFFLINE}, "firefox": {"channel": "moz-firefox"}}
    path = next(filter(None, map(shutil.which, programs[request.param])), None)
    assert path, f"These tests need {request.param} on PATH."
    with sync_playwright() as playwright:
        yield getattr(playwright, request.param).launch(executable_path=path, **options[request.param])


@pytest.fixture
def open_page(browser):
    contexts, errors = [], []

    def opened(address, device=DESKTOP):
        contexts.append(browser.new_context(**device))
        page = contexts[-1].new_page()
        page.set_default_timeout(90_000)  # a cold start compiles the kernels
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(address)
        return page

    yield opened
    for context in contexts:
        context.close()
    assert not errors
