"""The Python files that may build a PyTorch extension."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from rocmenv.sources.builds import vendor

_EXTENSION = re.compile(r"\b(CUDA|HIP|ROCM)Extension\b")
_FOR_AMD = re.compile(r"(?i)setup[_-](rocm|hip|amd)|(rocm|hip|amd)[_-]setup")
_DECLARES = re.compile(r"\bext_modules\b")
_LOADS = re.compile(r"cpp_extension(\.load\(| +import +(\([^)]*|.*)\bload\b)")


class Scripts(NamedTuple):
    of_folders: dict[Path, Path]
    """The setup script of each folder that has one."""
    others: list[Path]
    """More setup scripts, then the files that build an extension as they run."""


def find(files: Sequence[Path], read: Callable[[Path], str]) -> Scripts:
    python = sorted((path for path in files if path.suffix == ".py"), key=lambda path: len(path.parts))
    naming = [path for path in python if _EXTENSION.search(read(path))]
    setups = [path for path in naming if path.name == "setup.py" or _is_a_setup(read(path))]
    # A setup.py may leave its extensions to a module of its own.
    helpers = [path for path in naming if path not in setups]
    setups += [
        path
        for path in python
        if path.name == "setup.py"
        and path not in setups
        and _DECLARES.search(read(path))
        and any(_imports(read(path), path.parent, helper) for helper in helpers)
    ]
    for_amd = {path.parent for path in setups if _FOR_AMD.fullmatch(path.stem)}
    setups = [path for path in setups if vendor.of(path.stem) or path.parent not in for_amd]
    of_folders: dict[Path, Path] = {}
    for path in sorted(setups, key=lambda path: (path.name != "setup.py", len(path.name), path.name)):
        of_folders.setdefault(path.parent, path)
    loading = [path for path in python if path not in setups and _LOADS.search(read(path))]
    loading.sort(key=lambda path: bool(re.search("test|bench", f"{path.parent.name}/{path.name}")))
    return Scripts(of_folders, [path for path in setups if of_folders[path.parent] != path] + loading)


def _is_a_setup(text: str) -> bool:
    return bool(_DECLARES.search(text) and re.search(r"(?m)^ {0,4}(setuptools\.)?setup\(", text))


def _imports(text: str, folder: Path, helper: Path) -> bool:
    """Whether a script in `folder` imports `helper`, or the package that has it."""
    top = helper.with_suffix("").relative_to(folder).parts[0] if folder in helper.parents else None
    return bool(top and re.search(rf"(?m)^\s*(from|import) +{re.escape(top)}\b", text))
