"""The user's Python, which has their torch and their Triton."""

import os
import shutil
from pathlib import Path

from rocmenv.toolchain.model import Toolchain

ABSENT = "there is no python3 on PATH"


def find(toolchain: Toolchain) -> str | None:
    """An active environment comes first: a Python among the shell's packages is ahead of it on PATH."""
    env = toolchain.env
    active = [os.path.join(env[name], "bin") for name in ("VIRTUAL_ENV", "CONDA_PREFIX") if env.get(name)]
    path = os.pathsep.join([*active, env.get("PATH", os.defpath)])
    return shutil.which("python3", path=path) or shutil.which("python", path=path)


def variables(python: str, toolchain: Toolchain) -> dict[str, str]:
    """What it needs beyond the environment of a build."""
    found, linker = {}, Path(toolchain.env.get("HIP_CLANG_PATH", ""), "ld.lld")
    if "TRITON_HIP_LLD_PATH" not in toolchain.env and linker.is_file():  # Before 3.5, it looks in /opt/rocm.
        found["TRITON_HIP_LLD_PATH"] = str(linker)
    if toolchain.shell and os.path.realpath(python).startswith("/nix/store/"):
        folders = [toolchain.env.get("LD_LIBRARY_PATH"), *toolchain.shell.wheel_libraries]
        found["LD_LIBRARY_PATH"] = os.pathsep.join(filter(None, folders))
    return found


def command(python: str, module: Path) -> list[str]:
    """What calls `main` of a module in a child/ folder. Its arguments follow."""
    return [python, "-B", str(Path(__file__).parent / "child/start.py"), str(module)]
