"""The project as if it had never been built, so that a build cannot find its compiles done already."""

import mmap
import os
import stat
from collections.abc import Iterator

from rocmenv.kinds.context import Context
from rocmenv.project import files, git
from rocmenv.project.sandbox import layers
from rocmenv.project.sandbox.tree import Changes

_ELF, _ARCHIVE, _FOR_AMD_GPUS = b"\x7fELF", b"!<arch>\n", b"\xe0\0"
_BUNDLES = (b"__CLANG_OFFLOAD_BUNDLE__", b"CCOB", b"BC\xc0\xde")
_BUILT = (".o", ".obj", ".a", ".so", ".hsaco", ".co", ".bc", ".out", ".bin", "")


def state(context: Context) -> Changes:
    """Without GPU code and build folders, unless git tracks them. Other tools and libraries stay."""
    return context.once("clean", lambda: context.tree.changes.without(set(_products(context))))


def _products(context: Context) -> Iterator[str]:
    top = context.tree.top
    tracked = {os.path.normpath(top / name) for name in git.list_files(top) or ()}
    pending = [str(top), *layers.linked_folders(str(top), str(context.root))]
    while pending:
        for entry in files.entries(pending.pop()).values():
            if not entry.is_dir(follow_symlinks=False):
                if entry.path not in tracked and _has_gpu_code(entry):
                    yield entry.path
            elif files.is_configured(entry.path):
                yield entry.path
            elif not (files.is_a_tools(entry.path) or files.is_data(entry.path)):
                pending.append(entry.path)


def _has_gpu_code(entry: os.DirEntry[str]) -> bool:
    try:
        mode = entry.stat(follow_symlinks=False).st_mode
        if not stat.S_ISREG(mode) or not (mode & stat.S_IXUSR or os.path.splitext(entry.name)[1] in _BUILT):
            return False
        with open(entry, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            start = content[:32]
            if start.startswith((_ELF, _ARCHIVE)):
                return (
                    start[18:20] == _FOR_AMD_GPUS
                    or content.rfind(_BUNDLES[0]) >= 0
                    or content.rfind(b".hip_fatbin") >= 0
                )
            return start.startswith(_BUNDLES)
    except (OSError, ValueError):
        return False
