"""A MkDocs hook that adds to the site the README, and every other file outside docs/ that a page links to.

The pages link by their paths in the repository, so that they also read as plain Markdown.
"""

import json
import posixpath
import re
from collections.abc import Iterator
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

ROOT = Path(__file__).parent.parent
_CODE_OR_LINK = re.compile(r"(?s)```.*?```|(?<=\]\()(?!https?:)(?P<path>[^)#]+)")
_NOT_SEARCHED = "---\nsearch: {exclude: true}\n---\n\n"
_LANGUAGES = {".py": "python", ".js": "javascript", ".toml": "toml", ".cff": "yaml"}


def on_files(files: Files, config: MkDocsConfig) -> Files:
    waiting = ["README.md", *(f"docs/{file.src_uri}" for file in files.documentation_pages())]
    for path in waiting:  # which grows as links are found
        if not (ROOT / path).is_file():
            continue  # MkDocs reports the link
        if existing := files.get_file_from_path(_in_site(path)):
            files.remove(existing)
        content = (ROOT / path).read_bytes() if path.endswith(".png") else _relinked(path, waiting)
        files.append(File.generated(config, _in_site(path), content=content))
    return files


def _in_site(path: str) -> str:
    if path == "README.md":
        return "index.md"
    return path.removeprefix("docs/") + ".md" * (not path.endswith((".md", ".png")))


def _relinked(path: str, linked: list[str]) -> str:
    def relink(found: re.Match[str]) -> str:
        if not found["path"]:
            return found[0]
        target = posixpath.normpath(posixpath.join(posixpath.dirname(path), found["path"]))
        if target not in linked:
            linked.append(target)
        return posixpath.relpath(_in_site(target), posixpath.dirname(_in_site(path)) or ".")

    return _CODE_OR_LINK.sub(relink, _as_markdown(path))


def _as_markdown(path: str) -> str:
    text, suffix = (ROOT / path).read_text("utf-8"), Path(path).suffix
    if suffix == ".ipynb":
        return "\n\n".join(_cells(text))
    return text if suffix == ".md" else f"{_NOT_SEARCHED}# `{path}`\n\n```{_LANGUAGES[suffix]}\n{text}```\n"


def _cells(notebook: str) -> Iterator[str]:
    for cell in json.loads(notebook)["cells"]:
        source = "".join(cell["source"])
        yield source if cell["cell_type"] == "markdown" else f"```python\n{source}\n```"
        for output in cell.get("outputs", ()):
            data = output.get("data") or {"text/plain": output["text"]}
            if "image/png" in data:
                yield f'<img alt="The cell output" src="data:image/png;base64,{data["image/png"].strip()}">'
            else:
                yield f"```text\n{''.join(data['text/plain']).rstrip()}\n```"
