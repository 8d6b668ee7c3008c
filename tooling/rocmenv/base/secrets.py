"""Keeps the secrets of the environment out of all that rocmenv writes."""

import json
import os
import re
from collections.abc import Mapping
from pathlib import Path

_NAMED = re.compile(
    r"(?i)TOKEN|SECRET|PASS(W|PHRASE|$)|CREDENTIAL|(^|_)(KEY|APIKEY|AUTH|PAT|DSN|COOKIE)(_|$)"
)
# Letters and digits with no space, as keys are made. Lists of archs and names of systems look so too.
_RANDOM = re.compile(r"(?!.*(gfx\d|x86_64|aarch64))(?=.*\d)(?=.*[A-Za-z])[\w+=~-][\w+=~/.:-]{11,}")
_PASSWORD_IN_URL = re.compile(r"(?<=://)(?:[^/\s:@]*:[^/\s@]+|[^/\s:@]{20,})(?=@)")
_SHORTEST = 6


def has_credential(url: str) -> bool:
    """A password, a token in place of the user's name, or one in the query."""
    is_web = bool(re.search(r"https?://[^/@]*@", url))
    return is_web or bool(
        _PASSWORD_IN_URL.search(url) or re.search(r"(?i)[?&]\w*(token|key|secret|password)\w*=", url)
    )


def assigned_in(command: str) -> dict[str, str]:
    """The variables that `command` itself sets to what is both named and made like a key."""
    pairs = re.findall(r"""(\w+)=["']?([^\s"']+)""", command)
    return {name: value for name, value in pairs if _NAMED.search(name) and _RANDOM.fullmatch(value)}


class Secrets:
    def __init__(self, *environments: Mapping[str, str], public: str = "") -> None:
        """Nothing that stands in `public`, such as the project's path, is a secret."""
        self._names: dict[str, str] = {}
        for name, value in (item for env in environments for item in env.items()):
            is_secret = _NAMED.search(name) or _RANDOM.fullmatch(value) or _PASSWORD_IN_URL.search(value)
            if is_secret and len(value) >= _SHORTEST and value not in public and not os.path.lexists(value):
                # As it is, and as the shell and JSON quote it.
                escaped = json.dumps(value)[1:-1]
                forms = (value, value.replace("'", "'\"'\"'"), escaped, json.dumps(escaped)[1:-1])
                self._names |= dict.fromkeys(forms, name)
        longest_first = sorted(self._names, key=len, reverse=True)
        self._pattern = re.compile("|".join(map(re.escape, longest_first)) or r"(?!)")

    def are_in(self, content: str | bytes) -> bool:
        data = os.fsencode(content)
        return any(os.fsencode(value) in data for value in self._names)

    def are_in_file(self, path: str | Path) -> bool:
        overlap, last = max(map(len, map(os.fsencode, self._names)), default=0), b""
        with open(path, "rb") as file:
            while overlap and (piece := file.read(1 << 22)):
                if self.are_in(last + piece):
                    return True
                last = piece[-overlap:]
        return False

    def hidden(self, text: str) -> str:
        """`text` with each variable's name for its value."""
        text = self._pattern.sub(lambda found: f"${{{self._names[found[0]]}}}", text)
        return _PASSWORD_IN_URL.sub("***", text)

    def hidden_in_command(self, line: str) -> str:
        """As `hidden`, for a line that shlex has quoted. It still runs where those variables are set."""

        def reference(found: re.Match[str]) -> str:
            is_quoted = line[: found.start()].replace("'\"'\"'", "").count("'") % 2
            return ("'{}'" if is_quoted else "{}").format(f'"${{{self._names[found[0]]}}}"')

        return _PASSWORD_IN_URL.sub("***", self._pattern.sub(reference, line))
