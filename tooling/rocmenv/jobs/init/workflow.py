"""The GitHub workflow for a project: with Nix, or in AMD's container image."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from rocmenv.base.errors import UserError
from rocmenv.base.paths import DATA
from rocmenv.kinds.kind import kind_of_target
from rocmenv.project import git
from rocmenv.project.config import Target

NAME = ".github/workflows/rocmenv.yml"
Form = Literal["nix", "container"]


def place(root: Path) -> Path:
    """GitHub reads only those at the top of a repository."""
    return (git.top_of(root) or root) / NAME


def text(form: Form, root: Path, targets: Sequence[Target], reference: str) -> str:
    """`reference` is the flake reference of rocmenv."""
    folder = root.relative_to(git.top_of(root) or root).as_posix()
    if "${{" in folder + reference:
        raise UserError("usage", "GitHub would read `${{` in a name as an expression", "rename the folder")
    packages = sorted({name for target in targets for name in kind_of_target(target).python_packages})
    values = {
        "folder": json.dumps(folder),
        "source": json.dumps(_for_pip(reference)),
        "packages": " ".join(name for name in packages if name != "torch"),
        "launches": " --launches" if any(target.run for target in targets) else "",
        "command": "nix develop .#rocm-shell -c rocmenv" if form == "nix" else "rocmenv",
    }
    parts = ["start", form, *(["python"] if packages else []), "check"]
    return "".join((DATA / f"github/{part}.yml").read_text("utf-8") for part in parts) % values


def _for_pip(reference: str) -> str:
    url, _, query = reference.partition("?")
    settings = dict(re.findall(r"(\w+)=([^&]*)", query))
    revision = settings.get("rev") or settings.get("ref")
    if short := re.fullmatch(r"(github|gitlab):([^/]+/[^/]+)/?(.*)", url):
        url, revision = f"git+https://{short[1]}.com/{short[2]}", revision or short[3]
    return url.removeprefix("path:") + (f"@{revision}" if revision else "")
