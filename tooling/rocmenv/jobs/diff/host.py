"""Which changed files have changed host code. "Identical" says nothing of that."""

import ast
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from rocmenv.building.cell import Cell
from rocmenv.kinds.earlier import Earlier, is_built_alike
from rocmenv.kinds.kind import kind_of_target
from rocmenv.kinds.listing import Listing
from rocmenv.project.file_types import is_a_build_file, kind_of
from rocmenv.sources import c_text

_OTHER_LANGUAGES = {".f", ".f90", ".f03", ".f08", ".rs", ".go", ".zig", ".jl", ".java", ".m", ".mm", ".pyx"}


def changed(
    then: Earlier,
    paths: list[Path],
    before: Sequence[Cell],
    after: Sequence[Cell],
    old: list[Listing],
    new: list[Listing],
) -> set[Path]:
    """`paths` are the changed files. For one that only HIP sources read, their host pass decides."""
    was, now = (
        {(cell.target, file): digest for cell in cells for file, digest in cell.host.items()}
        for cells in (before, after)
    )
    same = {key for key in now if was.get(key) == now[key]}
    edited = {path for path in paths if _differs(path, then.file(path), then.file_today(path))}
    for_the_gpu_only, for_the_host = set[Path](), set[Path]()
    explained: set[str] = set()
    for listing in {each.target.name: each for each in new}.values() if edited else ():
        places = {place: path for path in edited for place in listing.places_of(path)}
        for each in (
            [*listing.gpu, *listing.host] if any(kind_of(path) != "python" for path in places) else ()
        ):
            reached = {places[path] for path in listing.reach(each).paths & places.keys()}
            is_same = (listing.target.name, str(each.file)) in same
            (for_the_gpu_only if is_same else for_the_host).update(reached)
            explained.update([str(each.file)] if reached else [])
    found = edited - (for_the_gpu_only - for_the_host)
    # A change to the flags, or to a file of any other kind, reaches host code too.
    found |= {Path(file) for _, file in now.keys() & was.keys() - same if file not in explained}
    old_flags = _host_flags(old)
    found |= {file for file, _ in _host_flags(new) - old_flags} & {file for file, _ in old_flags}
    # A command does not show its flags.
    opaque = [target for target in then.today.targets if kind_of_target(target).is_opaque]
    if opaque:
        found |= {path for path in paths if is_a_build_file(str(path))}
    if any((earlier := then.target(target)) and not is_built_alike(earlier, target) for target in opaque):
        found.add(then.today.path)
    return found


def _host_flags(listings: list[Listing]) -> set[tuple[Path, str]]:
    return {
        (each.file, listing.unit(each).path_map.hide(repr(each.flags)))
        for listing in {each.target.name: each for each in listings}.values()
        for each in listing.host
    }


def _differs(name: Path, old: Path | None, new: Path | None) -> bool:
    kind = kind_of(str(name).removesuffix(".in"))
    if kind not in ("source", "header", "python"):
        return name.suffix.lower() in _OTHER_LANGUAGES
    was, now = (
        list(_words(path, kind == "python")) if path and os.path.isfile(path) else [] for path in (old, new)
    )
    return was != now


def _words(path: Path, is_python: bool) -> Iterator[str]:
    """Without comments and layout, and in Python without the bodies of Triton's kernels."""
    try:
        if not is_python:
            yield from c_text.without_comments(c_text.read(path)).split()
            return
        tree = ast.parse(path.read_bytes())
    except (OSError, SyntaxError, ValueError):
        yield repr(path.read_bytes())
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef) and any(
            "jit" in ast.unparse(each) for each in node.decorator_list
        ):
            node.body = []
    yield ast.dump(tree)
