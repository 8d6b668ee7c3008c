"""A digest of the toolchain and of the environment that it reads: part of every key."""

import contextlib
import errno
import hashlib
import json
import os
import re
import shlex
import shutil
import stat
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from rocmenv.base import process
from rocmenv.base.paths import DATA, PACKAGE
from rocmenv.project import flags
from rocmenv.toolchain.model import Toolchain

_SAMPLE_BYTES = 256 << 10
_ENGINE = ("building", "kinds", "binaries", "gpu")
_READ_BY_TOOLS = re.compile(
    r"(?!\w+_VISIBLE_DEVICES|ROCMENV_ROOT)((HIP|HCC_|ROCM_|AMD_|CLANG_|CCC_|GCC_|CMAKE_|PKG_CONFIG|LD_|NIX_(CFLAGS|LDFLAGS|HARD))\w*"
    r"|\w*(FLAGS|_INCLUDE_PATH|LIBRARY_PATH|_LIB_PATH|_ROOT|_TARGETS)|CPATH|COMPILER_PATH|CC|CXX|INCLUDE|LIB"
    r"|SOURCE_DATE_EPOCH)"
)


class Identity(NamedTuple):
    digest: str
    search_dirs: list[str]
    """Where the compiler looks for headers with no flags."""


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, default=os.fspath).encode()).hexdigest()[:32]


def signatures(paths: Iterable[str | Path]) -> list[object]:
    """Stand-ins for the content of programs and libraries, which are too large to hash on every run."""

    def signature(path: str | Path) -> object:
        try:
            status = os.stat(path)
        except (OSError, ValueError):
            return None
        # Nix's store optimiser changes inodes, never content.
        if (real := os.path.realpath(path)).startswith("/nix/store/"):
            return real
        if not stat.S_ISREG(status.st_mode):
            return "folder"
        # No inode: a CI runner restores the cache, and installs ROCm, as new files.
        with contextlib.suppress(OSError), open(path, "rb") as file:
            start = hashlib.sha256(file.read(_SAMPLE_BYTES)).hexdigest()
            return start if status.st_size <= _SAMPLE_BYTES else (start, status.st_size, status.st_mtime_ns)
        return "unreadable"

    return [(os.fspath(path), signature(path)) for path in paths]


def programs(env: Mapping[str, str], *names: str) -> list[object]:
    return signatures(shutil.which(name, path=env.get("PATH")) or name for name in names)


def own_source() -> str:
    """What is cached includes our own reading of the code, so our own source is part of every key."""
    whole = hashlib.sha256()
    for name in _ENGINE:
        files = sorted((PACKAGE / name).rglob("*.py"))
        if not files:
            raise FileNotFoundError(errno.ENOENT, "a part of rocmenv is missing", str(PACKAGE / name))
        for path in files:
            whole.update(path.read_bytes())
    return whole.hexdigest()


def of(toolchain: Toolchain) -> Identity:
    """Asks the driver what it would run: that shows its config files, its GCC and its device libraries."""
    question = ["-###", "-x", "hip", "--cuda-device-only", "-fuse-cuid=none", "-S", "-o", "-", os.devnull]
    answer = process.run([*toolchain.clang, *question], env=toolchain.env, cwd=DATA, timeout=60).stderr
    jobs = [line for line in answer.splitlines() if '"-cc1"' in line]
    words = shlex.split(jobs[0]) if jobs else list(toolchain.clang)
    compiler = Path(os.path.realpath(words[0]))
    files: list[str | Path] = [
        toolchain.clang[0],
        compiler,
        compiler.with_name("lld"),
        compiler.with_name("ld.lld"),
    ]
    files += flags.with_included(re.findall(r"(?m)^Configuration file: (.*)$", answer))
    for pattern in ("libclang-cpp*", "libLLVM*.so*"):
        files += sorted((compiler.parent.parent / "lib").glob(pattern))
    for folder in sorted({os.path.dirname(word) for word in words if word.endswith(".bc")}):
        files += sorted(Path(folder).glob("*.bc"))
    # stdenv's seed differs with the way that the shell was entered.
    variables = {
        k: re.sub(r"-frandom-seed=\S+", "", v)
        for k, v in toolchain.env.items()
        if _READ_BY_TOOLS.fullmatch(k)
    }
    whole = digest(
        toolchain.root, toolchain.clang, answer, signatures(files), sorted(variables.items()), own_source()
    )
    return Identity(whole, flags.search_dirs(words))
