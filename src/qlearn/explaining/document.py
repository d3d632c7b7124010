"""A record and the files in web/, as one HTML document that needs nothing else."""

import base64
import functools
import graphlib
import gzip
import hashlib
import html
import json
import re
import string
from importlib import resources

from qlearn.explaining.updates import Json

_WEB = resources.files(__package__) / "web"
_IMPORT = re.compile(r'^import [^;]*? from "\./([\w-]+\.js)";\n', re.MULTILINE)


def _folder(name: str, suffix: str) -> dict[str, str]:
    files = sorted((_WEB / name).iterdir(), key=lambda file: file.name)
    return {
        file.name: file.read_text(encoding="utf-8") for file in files if file.name.endswith(suffix)
    }


@functools.cache
def _script() -> str:
    """The modules in one scope, each after those that it imports."""
    modules = _folder("scripts", ".js")
    order = graphlib.TopologicalSorter({name: _IMPORT.findall(x) for name, x in modules.items()})
    joined = "\n".join(_IMPORT.sub("", modules[name]) for name in order.static_order())
    return re.sub(r"^export ", "", joined, flags=re.MULTILINE)


@functools.cache
def texts() -> dict[str, dict[str, str]]:
    """By language."""
    return {
        name.removesuffix(".json"): json.loads(x) for name, x in _folder("texts", ".json").items()
    }


def pack(record: Json) -> str:
    """Base 64 has no character that means anything in HTML, so no label can become markup."""
    raw = json.dumps(record, separators=(",", ":"), allow_nan=False).encode()
    return base64.b64encode(gzip.compress(raw, 5, mtime=0)).decode()


def render(title: str, packed: str, language: str | None, editor: Json | None = None) -> str:
    """`editor` is for the live page, which alone may call its server."""
    script = _script()
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = f"default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{digest}'"
    return string.Template((_WEB / "page.html").read_text(encoding="utf-8")).substitute(
        policy=policy + ("; connect-src 'self'" if editor else ""),
        title=html.escape(title),
        style="\n".join(_folder("styles", ".css").values()),
        setup=pack({"texts": texts(), "language": language, "editor": editor}),
        record=packed,
        script=script,
    )
