"""Takes the user's name, the host's name and the home folder out of text that will be made public."""

import contextlib
import os
import platform
import re
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

_ANY_HOME = r"(?:(?<![\w.~-])(?:/var)?/(?:home|Users)|[A-Za-z]:[/\\]+Users)[/\\]+[^/\\\s\"'`:,;)]+"
_DISTINCT = 6
"""A name of this length is taken out of longer words too. A shorter one would garble them."""


@dataclass(frozen=True)
class Identity:
    homes: frozenset[str]
    users: frozenset[str]
    hosts: frozenset[str]

    def hide(self, text: str) -> str:
        homes = [re.escape(home) + r"(?![\w-])" for home in _longest_first(self.homes)]
        kinds = {"~": [*homes, _ANY_HOME], "<host>": _names(self.hosts), "<user>": _names(self.users)}
        # In one pass, so that a user called "host" does not alter what stands in for the host.
        pattern = "|".join(f"({'|'.join(patterns) or '(?!)'})" for patterns in kinds.values())
        return re.sub(
            pattern, lambda match: list(kinds)[(match.lastindex or 1) - 1], text, flags=re.IGNORECASE
        )


def _longest_first(names: Iterable[str]) -> list[str]:
    return sorted(filter(None, names), key=len, reverse=True)


def _names(names: Iterable[str]) -> list[str]:
    def word(name: str) -> str:
        device = r"(?!(?<=/)dev/(?:kfd|dri|dxg))"  # "dev" is a common user name.
        return rf"(?<![^\W_]){device}{re.escape(name)}(?![^\W_])"

    return [re.escape(name) if len(name) >= _DISTINCT else word(name) for name in _longest_first(names)]


def current(env: Mapping[str, str]) -> Identity:
    homes = {env.get(name, "") for name in ("HOME", "USERPROFILE")}
    users = {env.get(name, "") for name in ("USER", "LOGNAME", "USERNAME", "SUDO_USER")}
    hosts = {platform.node(), *(env.get(name, "") for name in ("HOSTNAME", "COMPUTERNAME"))}
    if sys.platform != "win32":
        import pwd

        with contextlib.suppress(KeyError):
            account = pwd.getpwuid(os.getuid())
            homes.add(account.pw_dir)
            users.add(account.pw_name)
    homes |= {os.path.realpath(home) for home in homes if home}
    return Identity(
        frozenset(home.rstrip("/\\") for home in homes),
        # Neither says who or where anybody is, and both are words that findings use.
        frozenset(users - {"root"}),
        frozenset((hosts | {host.partition(".")[0] for host in hosts}) - {"localhost"}),
    )
