"""Hearts in words, for language models: `prompt(view)` asks, and `read_reply(reply, view)` reads the answer."""

from hearts_env.text.prompts import PROMPT_VERSION, prompt
from hearts_env.text.replies import read_reply

__all__ = ["PROMPT_VERSION", "prompt", "read_reply"]
