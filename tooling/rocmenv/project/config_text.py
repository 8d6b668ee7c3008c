"""rocmenv.toml as text: reading it, parsing it, and finding a line of it."""

import re
import tomllib
from pathlib import Path
from typing import Any

from rocmenv.base.errors import UserError

MAX_BYTES = 1 << 20
_AS_UTF8 = "save it as UTF-8"
_PASTED = {
    "\r": "save it with LF or CRLF line ends",
    "[“”‘’]": "use straight quotes",
    "[\xa0\u2000-\u200b\u202f]": "the line has a no-break or invisible space: type it again",
    "^```": "remove the Markdown fence",
}


def read(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise UserError("config-invalid", f"cannot read the config: {error.strerror}") from error
    if len(data) > MAX_BYTES:
        raise UserError("config-invalid", "the config is larger than the limit of 1 MiB")
    if b"\0" in data:
        raise UserError("config-invalid", "the config is UTF-16 or binary, which Nix cannot read", _AS_UTF8)
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise UserError("config-invalid", "the config is not UTF-8", _AS_UTF8, line=line) from error


def parse(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except RecursionError as error:
        raise UserError("config-invalid", "the config is nested too deeply") from error
    except ValueError as error:
        at = re.search(r"at line (\d+)", str(error))
        line = int(at[1]) if at else None
        wrong = text.split("\n")[line - 1].removesuffix("\r") if line else ""
        fixes = (fix for pattern, fix in _PASTED.items() if re.search(pattern, wrong))
        fix = next(fixes, "correct the TOML; text needs quotes")
        raise UserError("config-invalid", f"the config is not TOML: {error}", fix, line=line) from error


def line_of(pattern: str, text: str, start: int = 0) -> int | None:
    for number, line in enumerate(text.split("\n")[start:], start + 1):
        if not line.lstrip().startswith("#") and re.search(pattern, line, re.IGNORECASE):
            return number
    return None
