"""Turns `nix print-dev-env --json` into a script that enters the shell as `nix develop` would."""

import re
from shlex import quote
from typing import Any

# The builder's own, which `nix develop` drops too. SHELL stays the user's.
_DROPPED = re.compile(
    r"BASH(OPTS)?|HOME|NIX_(BUILD_TOP|ENFORCE_PURITY|LOG_FD|REMOTE)|OLDPWD|PPID|PWD|SHELL(OPTS)?|SHLVL"
    r"|(NIX_)?SSL_CERT_FILE|TE?MP(DIR)?|TERM|TZ|UID"
)
_MERGED = ("PATH", "XDG_DATA_DIRS")
NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")

_ENTER = """eval "${shellHook:-}" >&2
[[ -n ${ROCM_OVERLAY:-} ]] || exit 2
set -- "${_rocmenv_command[@]}"
if [[ $1 != */* || ! -e $1 ]] && ! type -P -- "$1" >/dev/null; then
  printf 'rocmenv: %q: no such command in the shell\\n' "$1" >&2
  exit 127
fi
exec -- "$@"
"""


def variables(environment: dict[str, Any]) -> dict[str, Any]:
    found = environment["variables"].items()
    return {name: entry for name, entry in found if NAME.fullmatch(name) and not _DROPPED.fullmatch(name)}


def bash(environment: dict[str, Any]) -> str:
    """The bash that made the environment. With structured attributes, only stdenv's SHELL names it."""
    found = environment["variables"]
    return str((found.get("builder") or found["SHELL"])["value"])


def render(environment: dict[str, Any]) -> str:
    lines = ['_rocmenv_command=("$@")']
    for name, entry in variables(environment).items():
        kind, value = entry["type"], entry.get("value")
        if name in _MERGED and value:
            lines.append(f'export {name}={quote(value)}"${{{name}:+:${name}}}"')
        elif kind in ("exported", "var") and name not in _MERGED:
            lines.append(f"{'export ' if kind == 'exported' else ''}{name}={quote(value)}")
        elif kind == "array":
            lines.append(f"declare -a {name}=({' '.join(map(quote, value))})")
        elif kind == "associative":
            lines.append(
                f"declare -A {name}=({' '.join(f'[{quote(k)}]={quote(v)}' for k, v in value.items())})"
            )
    lines += [f"{name} ()\n{{\n{body}}}" for name, body in environment["bashFunctions"].items()]
    return "\n".join([*lines, _ENTER])
