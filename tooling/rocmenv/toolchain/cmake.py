"""How CMake is called for one arch."""

import os
import re
import shlex
import shutil
from collections.abc import Sequence
from pathlib import Path

from rocmenv.toolchain.model import Toolchain

ARCH_VARIABLES = ("CMAKE_HIP_ARCHITECTURES", "GPU_TARGETS", "AMDGPU_TARGETS")
# CMake identifies the compiler with a file that uses no header and no GPU library, and takes 2 s to read
# them all the same. It tries these flags first, and its own if they fail.
QUICK_DETECTION = "-DCMAKE_HIP_COMPILER_ID_TEST_FLAGS_FIRST=-v -nogpuinc -nogpulib"


def missing_tool(toolchain: Toolchain) -> str | None:
    return next(
        (name for name in ("cmake", "ninja") if not shutil.which(name, path=toolchain.env.get("PATH"))), None
    )


def command_line(words: Sequence[str]) -> str:
    """Flags for a CMake variable. CMake splits them itself in places, and then knows only double quotes."""
    escaped = (re.sub(r'["\\$`]', r"\\\g<0>", word) if os.name != "nt" else word for word in words)
    return " ".join(word if shlex.quote(word) == word else f'"{word}"' for word in escaped)


def configure_command(source: Path, build: Path, arch: str) -> list[str]:
    settings = dict.fromkeys(ARCH_VARIABLES, arch)
    settings |= {"CMAKE_BUILD_TYPE": "Release", "CMAKE_EXPORT_COMPILE_COMMANDS": "ON"}
    options = [f"-D{name}={value}" for name, value in settings.items()]
    return ["cmake", "-S", str(source), "-B", str(build), "-G", "Ninja", *options]
