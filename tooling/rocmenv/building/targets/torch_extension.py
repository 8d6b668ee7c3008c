"""`torch_extension` targets: the GPU sources of a setup.py, hipified aside and built with its flags."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from rocmenv.base import cache
from rocmenv.base.errors import UserError
from rocmenv.building.targets import compiles
from rocmenv.building.targets.order import Order
from rocmenv.building.targets.pytorch import own_flags, setup_script, translation
from rocmenv.building.targets.pytorch.python import NoSources, Python
from rocmenv.building.targets.pytorch.tree import Tree
from rocmenv.building.work import Outcome, PlannedCell, settled
from rocmenv.findings.model import Finding
from rocmenv.project import flags, globs
from rocmenv.project.root import shown


class _Extension(NamedTuple):
    sources: list[compiles.Source]
    only: frozenset[Path] | None
    """The order's, with the translations of its files."""
    setup: setup_script.Setup


def plan(order: Order) -> list[PlannedCell]:
    target, planned = order.target, []
    script = _script(order)
    if order.only is not None and not any(_may_matter(path, script) for path in order.only):
        return []
    waiting = list(order.archs)
    while waiting:
        try:
            extension = _extension(order, waiting[0])
        except NoSources as why:
            # It may be this arch that setup.py refuses.
            archs = waiting[:1] if why.depends_on_arch else waiting
            task = settled(why.outcome)
            planned += [PlannedCell(target.name, arch, [task]) for arch in archs]
        else:
            archs = waiting[:1] if extension.setup.depends_on_arch else waiting
            for cell in compiles.cells(order._replace(archs=archs, only=extension.only), extension.sources):
                cell.conclude = own_flags.Blame(script, extension.setup, cell.conclude)
                planned.append(cell)
        waiting = waiting[len(archs) :]
    return planned


def plan_host_file(order: Order) -> list[PlannedCell]:
    """It is skipped: only the flags for hipcc have been read."""
    try:
        listed = _extension(order, order.archs[0]).setup.listed
    except NoSources:
        return []
    if not any(order.is_host_file(Path(path)) for path in listed):
        return []
    task = settled(Outcome(not_run=("skipped", "the C++ files of a PyTorch extension are not compiled")))
    return [PlannedCell(order.target.name, arch, [task]) for arch in order.archs]


class Obstacle(NamedTuple):
    reason: str
    is_skip: bool
    """The machine lacks something, such as torch, and the extension is not at fault."""
    variables: Mapping[str, str] = {}
    """Those of the environment that setup.py read, with its defaults for them."""


def sources(order: Order) -> list[compiles.Source] | Obstacle:
    """What would be compiled for the order's first arch, or the reason why that cannot be had."""
    try:
        return _extension(order, order.archs[0]).sources
    except NoSources as why:
        return Obstacle(str(why), why.outcome.not_run is not None, why.variables)
    except UserError as why:
        return Obstacle(why.message, is_skip=False)


def _may_matter(path: Path, script: Path) -> bool:
    """Without asking Python: a kernel in Python, or a module of the package, is no part of the extension."""
    return path.suffix != ".py" or path.parent == script.parent


def _script(order: Order) -> Path:
    given = order.target.torch_extension or "."
    path = Path(os.path.normpath(order.root / given))
    is_script = path.suffix == ".py" and not path.is_dir()
    script = path if is_script else path / "setup.py"
    if not script.is_file():
        message = f'there is no file "{given}"' if is_script else f'"{given}" has no setup.py'
        fix = "name the folder that has setup.py, or the Python file that builds the extension"
        raise UserError("target-invalid", message, fix, subject=given)
    return script


def _extension(order: Order, arch: str) -> _Extension:
    target, root, script = order.target, order.root, _script(order)
    home = script.parent
    python = Python(order.builder, order.timeout)
    tree = Tree(root)
    if not tree.owns(script):
        tree = Tree(home)
    setup = setup_script.read(python, tree, script, arch, target.env)
    found = []
    with cache.explained():
        mirror = translation.Mirror(python, tree, setup, home)
        for_torch = [] if setup.is_rocm else [f"-I{translation.torch_headers(python, setup)}"]
        for each in setup.compiles:
            words = _without_rocm(order, [*each["flags"], *flags.of_target(target, root)])
            paths = [
                path
                for path in map(Path, each["sources"])
                if not globs.is_excluded(root, path, target.exclude)
            ]
            _require_present(paths, mirror, script)
            searched = [_absolute(home, folder) for folder in flags.search_dirs(words)]
            searched = [folder for folder in searched if tree.owns(folder)]
            forced = [
                _absolute(folder, name)
                for name in flags.forced_includes(words)
                for folder in (home, *searched)
            ]
            mirror.add([*paths, *forced], searched)
            words = [*for_torch, *_aimed_at(mirror, tree, home, words)]
            for path in paths:
                # An #include that a macro writes finds its file in the project.
                fallback = [f"-idirafter{folder}" for folder in dict.fromkeys([path.parent, *searched])]
                original = path if path.exists() else None
                found.append(compiles.Source(mirror.place_of(path), (*words, *fallback), home, original))
        if not found:
            raise UserError(
                "target-invalid", f'exclude leaves "{target.name}" no file', "narrow it", subject=target.name
            )
        mirror.update()
    return _Extension(found, _translated_too(order.only, mirror, setup), setup)


def _translated_too(
    only: frozenset[Path] | None, mirror: translation.Mirror, setup: setup_script.Setup
) -> frozenset[Path] | None:
    if only is None:
        return None
    translated = set(filter(mirror.holds, only))
    # What setup.py reads can change the flags of every source.
    if any(str(path) in setup.inputs for path in only - translated):
        return None
    return only.union(map(mirror.place_of, translated))


def _absolute(folder: Path, name: str) -> Path:
    return Path(os.path.normpath(folder / name))


def _without_rocm(order: Order, words: Sequence[str]) -> list[str]:
    """The flags for any arch, less ROCm's include folder, which the compiler has as a system one."""
    own = f"-I{order.builder.toolchain.root / 'include'}"
    return flags.optimised_by_default([word for word in flags.portable(words) if word != own])


def _aimed_at(mirror: translation.Mirror, tree: Tree, home: Path, words: Sequence[str]) -> Iterator[str]:
    """`words`, with the project's include folders and forced includes replaced by their translations."""
    rest = iter(words)
    for word in rest:
        option = next((option for option in flags.SEARCH_OPTIONS if word.startswith(option)), None)
        if option:
            folder = _absolute(home, word.removeprefix(option) or next(rest, ""))
            yield f"{option}{mirror.place_of(folder) if tree.owns(folder) else folder}"
        elif word == "-include":
            name = next(rest, "")
            path = _absolute(home, name)
            yield from (word, str(mirror.place_of(path)) if mirror.has(path) else name)
        else:
            yield word


def _require_present(paths: list[Path], mirror: translation.Mirror, script: Path) -> None:
    for path in paths:
        if mirror.has(path):
            continue
        if path.is_file():
            problem, fix = "is outside the project", "move rocmenv.toml to a folder above it, or exclude it"
        else:
            problem, fix = "does not exist", "correct the name, or fetch the submodule that has it"
        message = f"{script.name} names {shown(path)}, which {problem}"
        raise NoSources(
            Outcome([Finding(code="target-invalid", message=message, file=shown(script), fix=fix)])
        )
