"""Changed files that may hold GPU code, and that no compile has put to the test."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from rocmenv.building.cell import Cell
from rocmenv.kinds import coverage
from rocmenv.kinds.account import Account
from rocmenv.kinds.kind import kind_of_target
from rocmenv.kinds.listing import Listing
from rocmenv.project.file_types import kind_of
from rocmenv.project.root import shown
from rocmenv.project.sandbox.view import original
from rocmenv.sources import c_text, kernels

# Compiled alone, a header gives no code for these.
_NEEDS_A_USER = re.compile(r"\btemplate\b|__device__|\bdefine\b[^\n]*__global__")


def reasons(changed: list[Path], account: Account, arch: str, has_opaque: bool) -> Iterator[str]:
    """For headers and the like. The account has the sources."""
    listings = account.listings(arch)
    left = {
        path
        for path in changed
        if kind_of(str(path)) in ("header", "template", None) and not account.is_excluded(path)
    }
    alone = set()
    for listing, each in [(one, each) for one in listings for each in one.gpu if left]:
        reach = listing.reach(each)
        paths = reach.paths if reach.is_whole else listing.reads(each)
        reached = {path for path in left if not paths.isdisjoint(listing.places_of(path))}
        if reached and each.is_header and any(kernels.has(_NEEDS_A_USER, path) for path in paths):
            alone |= reached
        else:
            left -= reached
    for path in sorted(left & alone):
        yield f"{shown(path)} has changed, and as a header alone it gives no code for its templates"
    suspects = {path for path in left - alone if _may_hold_gpu_code(account.place(path))}
    suspects = suspects.difference(*(coverage.translated(suspects, listing) for listing in listings))
    # An opaque target has been built whole, with all that its sources include.
    others = [path for path in account.sources if has_opaque or account.is_excluded(path)] if suspects else []
    for path in sorted(suspects - _included_by(others, account)):
        if not (kind_of(str(path)) != "header" and any(map(_generates, listings))):
            yield f"{shown(path)} has changed, and no compile includes it"


def _may_hold_gpu_code(path: Path) -> bool:
    is_code = kind_of(str(path)) is not None or path.suffix in (".in", ".def", ".tmpl", ".cl")
    return is_code and kernels.has(kernels.DEVICE_CODE, path)


def _generates(listing: Listing) -> bool:
    """Whether a template may have become part of what it compiles."""
    paths = (path for each in listing.gpu for path in listing.reach(each).paths if os.path.isfile(path))
    read = map(original, paths)
    is_made = any(not listing.context.is_own(path) or path in listing.view.generated for path in read)
    return bool(listing.target.prepare) or kind_of_target(listing.target).is_opaque or is_made


def in_no_artifact(changed: list[Path], account: Account, arch: str, cells: list[Cell]) -> list[str]:
    """A command may compile a source into something that its artifacts do not name."""
    own = [cell for cell in cells if cell.arch == arch]
    built = {each.kernel.bare_name for cell in own for each in cell.code}
    unseen = {path for path in changed if path in account.sources and not account.is_excluded(path)}
    unseen = {
        path for path in unseen if (names := kernels.names(account.place(path))) and names.isdisjoint(built)
    }
    listed = [each for each in account.listings(arch) if not kind_of_target(each.target).is_opaque]
    left = sorted(coverage.uncovered(unseen, listed)) if all(cell.is_built for cell in own) else []
    return [f"{shown(path)} has changed, and no artifact has its kernels" for path in left]


def _included_by(sources: list[Path], account: Account) -> set[Path]:
    """By their names alone, as nothing gives the flags of these sources."""
    by_name: dict[str, list[Path]] = {}
    for path in account.files() if sources else ():
        by_name.setdefault(path.name, []).append(path)
    found, pending = set(sources), list(sources)
    while pending:
        for name in c_text.included_names(account.place(pending.pop())):
            ends = os.path.normpath(name).rpartition("../")[2]
            new = {path for path in by_name.get(os.path.basename(name), ()) if path.match(ends)} - found
            found |= new
            pending += new
    return found
