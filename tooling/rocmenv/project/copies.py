"""A copy of a project, for a build that must leave the project itself as it is."""

import os
import shutil
from pathlib import Path

from rocmenv.project import git
from rocmenv.project.kinds import kind_of

_NEVER = {".git", ".hg", ".svn", ".direnv", "node_modules", "__pycache__"}
_MARKS_A_PRODUCT = {"CMakeCache.txt", "pyvenv.cfg", "conda-meta", "meson-private"}
_BUILT = (b"\x7fELF", b"!<arch>\n", b"__CLANG_OFFLOAD_BUNDLE__", b"CCOB")
# Larger files are data, which builds read and do not change.
_LARGEST_COPIED = 32 << 20


def _files(root: Path) -> list[str]:
    """Relative to `root`. Files that git ignores count too: a config.mk or a fetched library may be one."""
    found = []
    for folder, folders, names in os.walk(root):
        if folder != str(root) and _MARKS_A_PRODUCT & {*folders, *names} and "CMakeLists.txt" not in names:
            folders.clear()
            continue
        links = [name for name in folders if os.path.islink(os.path.join(folder, name))]
        folders[:] = sorted(set(folders) - _NEVER)
        relative = os.path.relpath(folder, root)
        found += [os.path.normpath(os.path.join(relative, n)) for n in sorted({*names, *links} - _NEVER)]
    return found


def generated(copy: Path) -> list[str]:
    """The code that a build has left in its copy, in its build folders too. Relative to `copy`."""
    found = []
    for folder, folders, names in os.walk(copy):
        folders[:] = sorted(set(folders) - _NEVER - {"CMakeFiles", "meson-private"})
        code = (name for name in sorted(names) if kind_of(name) in ("source", "header"))
        found += [os.path.relpath(os.path.join(folder, name), copy) for name in code]
    return found


def make(root: Path, copy: Path, with_built: bool = False) -> list[str]:
    """Returns the names that it copied. By default nothing compiled, so that the build compiles it."""
    copy.mkdir(parents=True, exist_ok=True)
    copied = []
    for name in _files(root):
        original, new = root / name, copy / name
        new.parent.mkdir(parents=True, exist_ok=True)
        try:
            if original.is_symlink():
                new.symlink_to(_link_in_copy(original, root, copy))
            elif not original.is_file() or (not with_built and _is_built(original)):
                continue
            elif original.stat().st_size > _LARGEST_COPIED:
                new.symlink_to(original)
            else:
                shutil.copy2(original, new)
        except PermissionError:
            continue
        copied.append(name)
    return copied


def lend_history(root: Path, copy: Path, copied: list[str]) -> list[Path]:
    """For a build that asks git for its version or its files. Returns the .git folders that it made."""
    folders = {parent for name in copied for parent in Path(name).parents}
    repositories = [folder for folder in folders if (root / folder / ".git").exists()]
    for folder in repositories:
        git.share_commits(root / folder, copy / folder)
    return [copy / folder / ".git" for folder in repositories]


def _link_in_copy(link: Path, root: Path, copy: Path) -> Path:
    real, real_root = Path(os.path.realpath(link)), os.path.realpath(root)
    return copy / real.relative_to(real_root) if real.is_relative_to(real_root) else real


def _is_built(file: Path) -> bool:
    with file.open("rb") as stream:
        return stream.read(32).startswith(_BUILT)
