"""Whether a link in a rocm-shell read files of the host's, by the linker's own trace."""

import os
import re
from collections.abc import Mapping

from rocmenv.findings.model import Finding
from rocmenv.toolchain.model import Toolchain

TRACE = "-Wl,--trace"
# An input on a line of its own; an archive's member follows it in brackets.
_INPUT = re.compile(r"(?m)^(/[^:\n]*?\.(?:o|a|so[.\d]*))(?:\([^()\n]*\))?\n")
_HOST = re.compile(r"/(usr|lib|lib32|lib64|opt/rocm[^/]*)/")
_NAMING_VARIABLES = ("LIBRARY_PATH", "LDFLAGS", "HIPFLAGS", "HIPCC_LINK_FLAGS_APPEND", "NIX_LDFLAGS")


def extract(log: str, toolchain: Toolchain) -> tuple[str, list[str]]:
    """The log without the trace, and the inputs that are the host's. An override is the user's own."""
    own = tuple(os.path.join(folder, "") for folder in (str(toolchain.root), *_overrides(toolchain)))
    inputs = (os.path.normpath(path) for path in _INPUT.findall(log))
    from_host = [path for path in inputs if _HOST.match(path) and not path.startswith(own)]
    return _INPUT.sub("", log), list(dict.fromkeys(from_host))


def _overrides(toolchain: Toolchain) -> list[str]:
    return [os.path.realpath(path) for path in toolchain.shell.overrides.values()] if toolchain.shell else []


def finding(files: list[str], env: Mapping[str, str]) -> Finding:
    message = "ROCm's clang links files of the host's, which were not built for this shell's C library"
    folders = {os.path.dirname(path) for path in files}
    for name in _NAMING_VARIABLES:
        named = {os.path.normpath(path) for path in re.findall(r"/[^\s:,]*", env.get(name, ""))}
        if folders & named:
            fix = (
                f"take {', '.join(sorted(folders & named))} out of {name}, unless you mean to link from there"
            )
            return Finding(
                code="host-library",
                severity="warning",
                message=message,
                fix=fix,
                file=files[0],
                also=files[1:],
            )
    fix = "run `nix flake update rocmenv` and enter the shell again; if it stays, report it with the log"
    return Finding(code="host-library", message=message, fix=fix, file=files[0], also=files[1:])
