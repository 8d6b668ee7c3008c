"""Imports a project's file as Python would: by its dotted name, after the packages that hold it."""

from __future__ import annotations

import importlib
import importlib.util
import re
import sys
import traceback
import types
from pathlib import Path
from typing import Any

from . import unbuilt
from .inputs import is_installed
from .messages import Reply


def place(file: Path, paths: list[str]) -> tuple[Path, list[str]]:
    """The folder that `file` is imported from, and the parts of its name."""
    within = [Path(path) for path in paths if Path(path) in file.parents]
    base = file.parent
    for folder in file.parents:
        # Inside the project, a folder with no __init__.py may still be part of the package above it.
        if (folder / "__init__.py").exists() and (folder == base or any(p in folder.parents for p in within)):
            base = folder.parent
    if base == file.parent and within and re.search(rb"(?m)^\s*from\s+\.", file.read_bytes()):
        base = within[0]
    names = list(file.relative_to(base).with_suffix("").parts)
    return base, names[:-1] if names[-1] == "__init__" else names


def package_of(file: Path, paths: list[str]) -> Path:
    base, names = place(file, paths)
    return base / names[0]


def load(file: Path, paths: list[str]) -> Any:
    base, names = place(file, paths)
    sys.path[:0] = [folder for folder in (str(base), *paths) if folder not in sys.path]
    top = sys.modules.get(names[0])
    is_taken = (
        top is not None and is_installed(getattr(top, "__file__", None) or "") and not is_installed(str(file))
    )
    if not is_taken and not any("." in name for name in names) and file.suffix == ".py":
        module = _import_unbuilt(base, names, paths)
        if module.__file__ and file.samefile(module.__file__):
            return module
    # Its name is another module's, or is one that `import` cannot spell.
    spec = importlib.util.spec_from_file_location(f"_{len(sys.modules)}_{file.stem}", file)
    if spec is None or spec.loader is None:
        raise SyntaxError(f"{file.name} is not a Python file")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _import_unbuilt(base: Path, names: list[str], paths: list[str]) -> Any:
    while True:
        try:
            return _import(base, names)
        except ImportError as error:
            name = _absent_module(error)
            if not name:
                raise
            if name not in sys.modules and (folder := _folder_with(name, base.joinpath(*names), paths)):
                sys.path.append(folder)
            elif not unbuilt.stand_in(error, name, names[0], [base, *paths]):
                raise


def _folder_with(name: str, importer: Path, paths: list[str]) -> str | None:
    """The project's folder above `importer` that has this module, as it would for a script run from there."""
    for folder in importer.parents:
        is_inside = any(Path(path) in folder.parents for path in paths)
        is_there = (folder / f"{name}.py").is_file() or any((folder / name).glob("*.py"))
        if is_inside and is_there and str(folder) not in sys.path:
            return str(folder)
    return None


def _absent_module(error: ImportError) -> str:
    if isinstance(error, ModuleNotFoundError):
        return error.name or ""
    named = re.match(r"cannot import name '(\w+)'", str(error))
    return f"{error.name}.{named[1]}" if named and (error.path or "").endswith("__init__.py") else ""


def _import(base: Path, names: list[str]) -> Any:
    try:
        return importlib.import_module(".".join(names))
    except ModuleNotFoundError as error:
        # A package's __init__.py often imports its compiled extension, which a kernel does not need.
        is_foreign = (error.name or "").partition(".")[0] != names[0]
        module = _import_past_packages(base, names) if is_foreign else None
        if module is None:
            raise
        return module


def _import_past_packages(base: Path, names: list[str]) -> Any:
    """With empty modules for those of its packages that could not be imported. None if that fails too."""
    above = [".".join(names[:depth]) for depth in range(1, len(names))]
    empty = [name for name in above if name not in sys.modules]
    for name in empty:
        sys.modules[name] = types.ModuleType(name)
        sys.modules[name].__path__ = [str(base.joinpath(*name.split(".")))]
    try:
        return importlib.import_module(".".join(names)) if empty else None
    except ImportError:
        return None
    finally:
        # Another file may need what the real package has.
        for name in empty:
            del sys.modules[name]


def so_far(error: BaseException, file: Path) -> Any:
    """What `file` had defined when its import failed. None if it had not begun."""
    for frame, _ in traceback.walk_tb(error.__traceback__):
        if frame.f_code.co_name == "<module>" and Path(frame.f_code.co_filename) == file:
            return types.SimpleNamespace(**frame.f_globals)
    return None


def failure(error: BaseException, file: Path, paths: list[str]) -> Reply:
    """The answer for every kernel of a file that cannot be imported."""
    text = f"{type(error).__name__}: {(str(error).strip().splitlines() or [''])[0]}"
    reply: Reply = {"file": str(file), "line": None}
    frames = traceback.extract_tb(error.__traceback__)
    for frame in frames:
        if not is_installed(frame.filename):
            reply.update({"file": frame.filename, "line": frame.lineno})
    if isinstance(error, SyntaxError) and error.filename:
        reply.update({"file": error.filename, "line": error.lineno})
    missing = (error.name or "") if isinstance(error, ImportError) else ""
    is_own = missing.split(".")[0] == place(file, paths)[1][0]
    # The decorator asks nothing of a GPU: what it refuses here, it refuses everywhere.
    is_refused = bool(frames) and Path(frames[-1].filename).match("triton/runtime/jit.py")
    is_refused = is_refused and frames[-1].name == "__init__"
    if is_own or is_refused or isinstance(error, (SyntaxError, NameError)):
        return {**reply, "state": "broken", "status": 1, "error": text}
    # Anything else may be for want of a package or of a GPU.
    fix = "install what it needs for this Python, or add the file to the target's exclude"
    reply["lacks_a_module"] = isinstance(error, ModuleNotFoundError)
    return {**reply, "state": "skipped", "error": f"the import fails with {text[:160]}", "fix": fix}
