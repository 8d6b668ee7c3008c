"""Which of the project's GPU sources some listings compile."""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from rocmenv.kinds.listing import Listing
from rocmenv.project import files, globs
from rocmenv.project.config import Config
from rocmenv.project.file_types import GPU_SUFFIXES, kind_of
from rocmenv.project.root import CONFIG_NAME
from rocmenv.project.sandbox.view import View, original
from rocmenv.sources import c_text, kernels


def own_files(root: Path, view: View | None = None) -> list[Path]:
    """Without what is ignored or vendored, and without a project within this one that has a config.

    With a `view`: those that it has, by their paths in the project.
    """
    if view:
        return [Path(original(str(path))) for path in own_files(view.place(root))]
    paths = list(map(Path, files.own(root)))
    inner = {path.parent for path in paths if path.name == CONFIG_NAME} - {root}
    return [path for path in paths if not files.is_vendored(path, root) and inner.isdisjoint(path.parents)]


def is_gpu_source(path: Path) -> bool:
    kind = kind_of(str(path))
    if kind == "source":
        return path.suffix in GPU_SUFFIXES or kernels.has(kernels.KERNEL_OR_LAUNCH, path)
    return kind == "python" and kernels.has_triton(path)


def is_code(path: Path) -> bool:
    return kind_of(str(path)) in ("source", "header")


def gpu_sources(root: Path, view: View | None = None) -> list[Path]:
    """As `view` has them, by their paths in the project."""
    return [
        Path(original(str(path)))
        for path in own_files(view.place(root) if view else root)
        if is_gpu_source(path)
    ]


def is_excluded(path: Path, config: Config) -> bool:
    patterns = [*config.exclude, *(pattern for target in config.targets for pattern in target.exclude)]
    return globs.is_excluded(config.root, path, patterns)


def uncovered(wanted: Iterable[Path], listings: Sequence[Listing]) -> set[Path]:
    """Those of `wanted` that no listing compiles: by itself, through an #include, or as a translation."""
    compiles = [(listing, each) for listing in listings for each in listing.gpu]
    built = {each.file for _, each in compiles}
    left = {path for path in wanted if path not in built}
    if left:
        real = set(map(os.path.realpath, built))
        left = {path for path in left if os.path.realpath(path) not in real}
    for listing in listings:
        if left:
            left -= _included(left, listing) | translated(left, listing)
    return left


def _included(wanted: set[Path], listing: Listing) -> set[Path]:
    """The text shows where that may be so, and the compiler says whether it is."""
    places = {place: path for path in wanted for place in listing.places_of(path)}
    found: set[Path] = set()
    for each in listing.gpu:
        reach = listing.reach(each)
        if not reach.is_whole or {places[path] for path in reach.paths & places.keys()} - found:
            found.update(places[path] for path in listing.reads(each) & places.keys())
    return found


def translated(wanted: set[Path], listing: Listing) -> set[Path]:
    """A build may hipify a file under any name. What it makes of one has the same kernels and words."""
    reached = {path for each in listing.gpu if not each.original for path in listing.reach(each).paths}
    made = [path for path in reached if _is_made(path, listing)]
    marks = [(_mark(Path(path)), Path(path)) for path in made if os.path.isfile(path)]
    places = {path: listing.context.view.place(path) for path in wanted if marks}
    return {
        path
        for path, own in ((path, _mark(place)) for path, place in places.items() if place.is_file())
        if any(mark == own and _words(places[path]) <= _words(other) for mark, other in marks)
    }


def _words(path: Path) -> set[str]:
    """Those of its code that hipify leaves as they are."""
    code = re.sub(r"(?m)^\s*#\s*include.*", "", c_text.blank(path.read_text("utf-8", "replace")))
    return {word for word in re.findall(r"\b[A-Za-z]\w*", code) if not re.search(r"(?i)cu|nv|nccl", word)}


def _is_made(path: str, listing: Listing) -> bool:
    """By the build or by the target's `prepare`."""
    if original(path) in listing.view.generated or not os.path.lexists(original(path)):
        return True
    root = listing.context.root
    if not Path(original(path)).is_relative_to(root):
        return Path(path).is_relative_to(listing.context.builder.store.work.folder)
    return bool(listing.target.prepare) and not listing.context.is_own(original(path))


def _mark(path: Path) -> frozenset[str] | str:
    return frozenset(kernels.names(path)) or path.name.partition(".")[0].removesuffix("_hip")
