"""The agent `chat`, on OpenAI's own client. It needs the `chat` extra."""

import json
import os
from typing import Any

from hearts_agents.agent import AgentError
from hearts_agents.chat.address import KEY_VARIABLE, checked_url, is_loopback, key_for
from hearts_agents.chat.agent import Reply, TextAgent
from hearts_env.errors import HeartsError, one_of, real_number, whole_number
from hearts_env.text import PROMPT_VERSION
from hearts_env.text import prompt as prompt_of
from hearts_env.view import SeatView


def _openai() -> Any:
    try:
        import openai
    except ImportError as error:
        raise HeartsError("The agent chat needs OpenAI's client. Install the extra: pip install '.[chat]'") from error
    return openai


class Chat(TextAgent):
    """What "chat:url=...,model=..." loads. Only the client holds the key, so no copy or pickle of the agent does."""

    def __init__(
        self,
        url: str,
        model: str,
        seed: int | None = None,
        temperature: float | None = None,
        max_tokens: int | None = None,
        max_completion_tokens: int | None = None,
        reasoning_effort: str | None = None,
        key_env: str | None = None,
        timeout: float = 300,
        retries: int = 5,
        prompt: str = PROMPT_VERSION,
    ) -> None:
        super().__init__()
        limits = {"max_tokens": max_tokens, "max_completion_tokens": max_completion_tokens}
        # Only what was given is sent, since servers refuse different options.
        self._request: dict[str, Any] = {"model": model}
        self._request |= {name: whole_number(name, limit, 1) for name, limit in limits.items() if limit is not None}
        if temperature is not None:
            self._request["temperature"] = real_number("temperature", temperature, 0, 2)
        if reasoning_effort is not None:
            self._request["reasoning_effort"] = reasoning_effort
        self._url, self._key_env = checked_url(url), key_env
        self._timeout, self._retries = (
            real_number("timeout", timeout, 0.001, 1e6),
            whole_number("retries", retries, 0, 100),
        )
        # The version leaves out how long it waits, so that a journal goes on with more patience.
        playing = {"url": self._url, **self._request, "key_env": key_env}
        playing["prompt"] = one_of("prompt version", prompt, [PROMPT_VERSION])
        self.name = self.version = "chat:" + ",".join(f"{k}={v}" for k, v in playing.items() if v is not None)
        self._clients: dict[int, Any] = {}  # by process, since a fork must not share its parent's connections
        self._client()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_clients": {}}

    def close(self) -> None:
        """Asked again, it connects anew."""
        if client := self._clients.pop(os.getpid(), None):
            client.close()

    def _client(self) -> Any:
        if os.getpid() not in self._clients:
            key, openai = key_for(self._url, self._key_env), _openai()
            # Neither a redirect nor a proxy may take a prompt or the key away from a server on this machine.
            http = openai.DefaultHttpxClient(follow_redirects=False, trust_env=not is_loopback(self._url))
            options = {"timeout": self._timeout, "max_retries": self._retries, "http_client": http}
            # Without a key the client would look for one itself.
            self._clients.setdefault(os.getpid(), openai.OpenAI(base_url=self._url, api_key=key or "none", **options))
        return self._clients[os.getpid()]

    def _shown(self, text: str) -> str:
        key = key_for(self._url, self._key_env)
        for spelling in {key, json.dumps(key)[1:-1], key.replace("/", "\\/")} if key else ():
            text = text.replace(spelling, "[key]")
        return super()._shown(text)

    def _reply(self, view: SeatView) -> Reply:
        openai, messages = _openai(), [{"role": "user", "content": prompt_of(view)}]
        try:
            body = self._client().chat.completions.with_raw_response.create(messages=messages, **self._request).text
        except openai.APIStatusError as error:
            fault = self._refusal(error.status_code, error.response.text)
        except openai.APITimeoutError:
            fault = f"did not answer within the timeout of {self._timeout:g} seconds, with retries={self._retries}."
        except openai.APIError as error:
            fault = f"cannot be reached: {self._shown(str(error.__cause__ or error))}"
        else:
            if reply := _reply_in(body):
                return reply
            fault = f"did not answer with a chat completion, but with {self._shown(body)}"
        # Raised out here, it carries none of the client's errors along. They hold the request, with its key.
        raise AgentError(f"Agent {self.name} failed. The server {fault}")

    def _refusal(self, status: int, body: str) -> str:
        if status in (401, 403):  # servers quote a part of the key here
            has_key = key_for(self._url, self._key_env)
            advice = (
                f"Check the key in {self._key_env or KEY_VARIABLE}." if has_key else "No key was sent: see key_env."
            )
            return f"refused access (status {status}). {advice}"
        tried = f", with retries={self._retries}" if status == 429 or status >= 500 else ""
        return (
            f"{'limits the rate' if status == 429 else 'gave an error'} (status {status}{tried}): {self._shown(body)}"
        )


def _reply_in(body: str) -> Reply | None:
    """Servers leave out fields that OpenAI's types promise, and some give the content in parts."""
    try:
        completion = json.loads(body)
        choice, usage = (completion["choices"] or [{}])[0], completion.get("usage") or {}
        content = (choice.get("message") or {}).get("content") or ""
        text = content if isinstance(content, str) else "".join(part.get("text", "") for part in content)
        tokens = [max(0, int(usage.get(name) or 0)) for name in ("prompt_tokens", "completion_tokens")]
        return Reply(text, choice.get("finish_reason") == "length", *tokens)
    except (ValueError, TypeError, KeyError, AttributeError, OverflowError, RecursionError):
        return None
