"""Which way of confining a build works on this machine, for this project."""

import os
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Literal, NamedTuple

from rocmenv.base import cache
from rocmenv.base.errors import UserError
from rocmenv.project.sandbox import layers
from rocmenv.project.sandbox.child import landlock
from rocmenv.project.sandbox.tree import Tree


class Method(NamedTuple):
    name: Literal["overlay", "landlock", "none"]
    bwrap: str = ""
    others: tuple[str, ...] = ()
    """The folders that get a layer beside the project."""
    why_no_overlay: str = ""


NONE = Method("none")


def choose(tree: Tree, env: Mapping[str, str], scratch: Path) -> Method:
    """`scratch` is a folder on the cache's disk."""
    top = str(tree.top)
    bwrap = shutil.which("bwrap", path=env.get("PATH")) if sys.platform == "linux" else None
    why = "there is no bwrap on PATH"
    if bwrap:

        def refusal(*others: str) -> str | None:
            return layers.refusal(bwrap, cache.beside(scratch / "try"), top, others)

        others = layers.others_for(top, str(tree.root))
        if not refusal(*others):
            return Method("overlay", bwrap, tuple(others))
        if not (why := refusal() or ""):
            # One with a mount below it can have no layer, and stays read-only.
            return Method("overlay", bwrap, tuple(other for other in others if not refusal(other)))
    if landlock.version():
        return Method("landlock", why_no_overlay=why)
    raise UserError(
        "no-sandbox",
        f"the project's build cannot be kept from changing your files: {why}, and there is no Landlock",
        "install bubblewrap 0.11 or later and allow user namespaces, or use Linux 5.13 or later. "
        "With --no-sandbox, builds run in a plain copy, and can write wherever you can",
    )


def landlock_command(writable: list[Path]) -> list[str]:
    """What goes before a program."""
    devices = [f"/dev/{name}" for name in ("null", "zero", "full", "tty", "ptmx", "pts", "shm")]
    return [sys.executable, "-I", "-S", landlock.__file__, *map(os.fspath, writable), *devices, "--"]
