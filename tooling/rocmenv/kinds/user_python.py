"""The Python on the user's PATH, which has their torch and their Triton."""

import shutil
from pathlib import Path

from rocmenv.toolchain.model import Toolchain

ABSENT = "there is no python3 on PATH"


def find(toolchain: Toolchain) -> str | None:
    path = toolchain.env.get("PATH")
    return shutil.which("python3", path=path) or shutil.which("python", path=path)


def command(python: str, module: Path) -> list[str]:
    """What calls `main` of a module in a child/ folder. Its arguments follow."""
    return [python, "-B", str(Path(__file__).parent / "child/start.py"), str(module)]
