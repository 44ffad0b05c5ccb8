"""Where `chat` sends its prompts, and with which key. No error here repeats its input, which may be a secret."""

import ipaddress
import os
import re
from urllib.parse import urlsplit

from hearts_env.errors import HeartsError

KEY_VARIABLE = "OPENAI_API_KEY"


def checked_url(url: object) -> str:
    try:
        parts = urlsplit(url) if isinstance(url, str) and url.isprintable() and " " not in url else None
        is_address = parts and parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_address = False
    if not (parts and is_address):
        raise HeartsError("The url of chat must be the base of a server's API, such as http://127.0.0.1:8080/v1.")
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise HeartsError(
            "The url of chat may have no password and no query, since results and journals hold the agent's name. "
            f"Put the key in the environment variable {KEY_VARIABLE}."
        )
    return parts.geturl().rstrip("/").removesuffix("/chat/completions")


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def key_for(url: str, variable: object = None) -> str:
    """It is empty if there is none. The usual variable's key crosses a network unencrypted only if it is named."""
    if variable is None and not (urlsplit(url).scheme == "https" or is_loopback(url)):
        return ""
    key = os.environ.get(KEY_VARIABLE if variable is None else str(variable), "").strip()
    if variable is not None and not key:
        raise HeartsError("The key_env of chat must name an environment variable that holds the key, and that is set.")
    if not re.fullmatch("[!-~]*", key):
        raise HeartsError("The key of chat cannot be sent: it has a space, a line break or a letter outside ASCII.")
    return key
