"""The edit that gives an existing flake a rocm-shell. Nix itself says where it goes, and that it works."""

import difflib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from rocmenv.base.errors import UserError
from rocmenv.nix import nix_cli
from rocmenv.nix.shell import source
from rocmenv.nix.shell.resolve import User
from rocmenv.project.root import CONFIG_NAME

_CALL = f"rocmenv.lib.withRocmShell {{ config = ./{CONFIG_NAME}; }} ("
_GAP = r"(?:\s|#[^\n]*)*"
_NAME = r"[A-Za-z_][\w'-]*"
_OUTPUTS = re.compile(
    rf"(?<![\w.'-])outputs{_GAP}={_GAP}"
    rf"(?:(?:{_NAME}\s*@\s*)?(?P<brace>\{{)(?:[^{{}}#]|#[^\n]*+)*\}}(?:\s*@\s*{_NAME})?|(?P<name>{_NAME})){_GAP}:"
)
_MOST_ENDS = 200
_REPLACES = "shells: builtins.seq shells.rocm-shell.drvPath shells.rocm-shell.replaces"


class Patch(NamedTuple):
    text: str
    """Of the whole new flake.nix."""
    diff: str
    replaces: list[str]
    """The flake's own outputs that it hides."""


def by_hand(url: str) -> str:
    return (
        f"inputs.rocmenv.url = {url};\n"
        "# Add rocmenv to the arguments of `outputs`, and put this around what it returns:\n"
        f"{_CALL} ... )\n"
    )


def make(root: Path, url: str, config: str, user: User) -> Patch:
    """`config` is the text of rocmenv.toml. Nothing is written. UserError says why there is no patch."""
    before = (root / "flake.nix").read_bytes().decode("utf-8", "surrogateescape")
    text = next(filter(_has_the_input, _candidates(before, url)), None)
    if text is None:
        raise UserError("config-invalid", "its `outputs` is not a plain function")
    replaces = source.evaluate(root, [], {"flake.nix": text, CONFIG_NAME: config}, _REPLACES, user.tell)
    old, new = (each.splitlines(keepends=True) for each in (before, text))
    lines = difflib.unified_diff(old, new, "a/flake.nix", "b/flake.nix", n=2)
    diff = "".join(
        line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines
    )
    return Patch(text, diff, replaces)


def _has_the_input(text: str) -> bool:
    """Not so if what looked like `outputs` was in a string or a comment."""
    return nix_cli.holds(f"({text}\n).inputs ? rocmenv")


def _candidates(text: str, url: str) -> Iterator[str]:
    """With the closing bracket before each semicolon, from the last. Only the right one parses."""
    for found in _OUTPUTS.finditer(text):
        line = text[: found.start()].rpartition("\n")[2]
        gap = ("\r\n" if "\r\n" in text else "\n") + line if line.isspace() else " "
        head, call = found[0], f"{found['name']}.{_CALL}"
        if found["brace"]:
            at = found.end("brace") - found.start()
            head, call = f"{head[:at]} rocmenv,{head[at:]}", _CALL
        start = f"{text[: found.start()]}inputs.rocmenv.url = {url};{gap}{head} {call}"
        body = text[found.end() :]
        for end in [each.start() for each in re.finditer(";", body)][::-1][:_MOST_ENDS]:
            yield f"{start}{body[:end]}){body[end:]}"
