"""The project as if it had never been built, so that a build cannot find its compiles done already."""

import mmap
import os
import shutil
import stat
from pathlib import Path

from rocmenv.kinds.context import Context
from rocmenv.project import files, git
from rocmenv.project.file_types import kind_of
from rocmenv.project.sandbox import layers
from rocmenv.project.sandbox.tree import Changes, Tree

_ELF, _ARCHIVE, _FOR_AMD_GPUS = b"\x7fELF", b"!<arch>\n", b"\xe0\0"
_BUNDLES = (b"__CLANG_OFFLOAD_BUNDLE__", b"CCOB", b"BC\xc0\xde")
_MOST_AGED, _LONG_AGO = 1000, 86400
_BUILT = (".o", ".obj", ".a", ".so", ".hsaco", ".co", ".bc", ".out", ".bin", "")


def states(context: Context, start: Changes | None = None) -> list[Changes]:
    """Those to try a build in, until one serves. By default, with no GPU code and no build folders.

    Today's generated code would pass for a revision's own, so that is first built with no ignored code.
    """
    products, code = context.once("untracked", lambda: _untracked(context.tree))
    changes = context.tree.changes.without(products) if start is None else start
    stale = {path for path in code if path not in changes.written and path not in changes.deleted}
    if not (context.tree.is_revision and stale):
        return [changes]
    aged = context.once("aged", lambda: _aged(sorted(stale), context))
    return [changes.without(stale), changes._replace(written={**aged, **changes.written})]


def hidden_headers(context: Context, changes: Changes) -> set[str]:
    """Those that one of the `states` lacks. One that a build has not made again is the user's own."""
    _, code = context.once("untracked", lambda: _untracked(context.tree))
    hidden = changes.deleted - context.tree.changes.deleted
    return {path for path in code if path in hidden and kind_of(path) == "header"}


def _untracked(tree: Tree) -> tuple[set[str], list[str]]:
    """The products of builds, and the code. Other tools and libraries are neither."""
    products, code = set[str](), list[str]()
    names = git.list_files(tree.top, "--recurse-submodules") or ()
    tracked = {os.path.normpath(tree.top / name) for name in names}
    with_tracked = {os.path.dirname(path) for path in tracked}
    pending = [(top, False) for top in (str(tree.top), *layers.linked_folders(str(tree.top), str(tree.root)))]
    while pending:
        folder, is_built = pending.pop()
        for path, entry in ((e.path, e) for e in files.entries(folder).values() if e.path not in tracked):
            if not entry.is_dir(follow_symlinks=False):
                if is_built or _has_gpu_code(entry):
                    products.add(path)
                elif kind_of(path) in ("source", "header") and not _is_vendored(path, tree):
                    code.append(path)
            elif is_built or (files.is_configured(path) and not _is_vendored(path, tree)):
                if any(Path(each).is_relative_to(path) for each in with_tracked):
                    pending.append((path, True))
                else:
                    products.add(path)
            elif not (files.is_a_tools(path) or files.is_data(path)):
                pending.append((path, False))
    return products, code


def _is_vendored(path: str, tree: Tree) -> bool:
    return Path(path).is_relative_to(tree.top) and files.is_vendored(Path(path), tree.top)


def _aged(paths: list[str], context: Context) -> dict[str, str]:
    """Copies so old that make writes again those for which it has a rule."""
    work = context.builder.store.work
    folder, copies = work.hold(work.task_folder()), {}
    for number, path in enumerate(sorted(filter(os.path.isfile, paths), key=os.path.getmtime)[-_MOST_AGED:]):
        copies[path] = shutil.copy(path, str(folder / str(number)))
        os.utime(copies[path], (_LONG_AGO, _LONG_AGO))
    return copies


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
