"""Merges the components' trees into a plan: every folder and link that the overlay must have."""

import filecmp
import hashlib
import os
import re
from dataclasses import dataclass, field

from rocmenv.base.errors import UserError
from rocmenv.gpu import catalogue
from rocmenv.nix.overlay.manifest import Manifest, Part

# An override may be a checkout as well as an install prefix.
_PREFIX_FOLDERS = frozenset({"amdgcn", "bin", "include", "lib", "lib64", "libexec", "llvm", "share"})
_NOT_MERGED = frozenset({"nix-support", ".complete", ".rocmenv"})
# No build reads these, so the first component to supply one wins.
_PAPERS = ("share/doc/", "share/licenses/", "share/man/")


@dataclass
class Plan:
    manifest: Manifest
    key: str = ""
    links: dict[str, dict[str, str]] = field(default_factory=dict)
    """Folder ("" or ending in "/", parents first) -> file name -> the real folder that has the file."""
    clashes: list[str] = field(default_factory=list)
    """A line for each file that two components supply differently, where that harms no build."""

    def source(self, path: str) -> str | None:
        """What the link at `path` points to."""
        folder, name = split(path)
        home = self.links.get(folder, {}).get(name)
        return home and home + name


def split(path: str) -> tuple[str, str]:
    """A path in the overlay as its folder, in the form that `Plan.links` has it, and its name."""
    cut = path.rfind("/") + 1
    return path[:cut], path[cut:]


def make(manifest: Manifest) -> Plan:
    plan = Plan(manifest)
    local = hashlib.sha256(manifest.store_hash.encode())
    for part in manifest.parts:
        for prefix in part.paths:
            for folder, names in _tree(part, prefix).items():
                _merge(plan, part, folder, f"{prefix}/{folder}", names)
                if part.local:
                    local.update(os.fsencode("\0".join([f"{prefix}/{folder}", *sorted(names), ""])))
    for folder in plan.links:
        if folder and (source := plan.source(folder[:-1])):
            owner = next(p for p in manifest.parts if any(os.path.isdir(f"{x}/{folder}") for x in p.paths))
            raise _collision(folder[:-1], _owner(manifest, source), owner)
    has_overrides = any(part.local for part in manifest.parts)
    plan.key = local.hexdigest()[:32] if has_overrides else manifest.store_hash
    return plan


def _tree(part: Part, prefix: str) -> dict[str, list[str]]:
    """The files in each folder under `prefix`. Links to folders are followed, as clr's llvm/ needs."""
    tree: dict[str, list[str]] = {}

    def walk(folder: str, above: tuple[str, ...]) -> None:
        files, folders = list[str](), list[os.DirEntry[str]]()
        with os.scandir(f"{prefix}/{folder}") as entries:
            for entry in entries:
                if entry.is_file():
                    files.append(entry.name)
                elif entry.is_dir():
                    folders.append(entry)
        if not folder:
            folders = [e for e in folders if not part.local or e.name in _PREFIX_FOLDERS]
            folders = [e for e in folders if e.name not in _NOT_MERGED]
            files = [] if part.local else [name for name in files if name not in _NOT_MERGED]
        tree[folder] = [n for n in files if not n.endswith(("~", ".swp"))] if part.local else files
        for entry in sorted(folders, key=lambda e: e.name):
            real = os.path.realpath(entry.path) if entry.is_symlink() else f"{above[-1]}/{entry.name}"
            if real not in above:
                walk(f"{folder}{entry.name}/", (*above, real))

    try:
        walk("", (os.path.realpath(prefix),))
    except OSError as error:
        code = "override-missing" if part.local else "overlay-damaged"
        fix = "make it readable" if part.local else "run `rocmenv rebuild-overlay`, which fetches it again"
        raise UserError(
            code, f"cannot read {part.name} at {error.filename}: {error.strerror}", fix
        ) from error
    return tree


def _merge(plan: Plan, part: Part, folder: str, home: str, names: list[str]) -> None:
    links = plan.links.setdefault(folder, {})
    for name in sorted(links.keys() & names):
        first, second = links[name] + name, home + name
        if folder.startswith(_PAPERS) or os.path.samefile(first, second) or filecmp.cmp(first, second, False):
            continue
        owner = _owner(plan.manifest, first)
        if not _is_private(folder + name, owner, part):
            raise _collision(folder + name, owner, part)
        plan.clashes.append(f"{folder}{name}: {owner.name}'s is used, and {part.name} has another")
    plan.links[folder] = dict.fromkeys(names, home) | links


def _is_private(path: str, first: Part, second: Part) -> bool:
    """Whether `path` is no part of what either offers, as with a helper library that both were built with."""
    if any(part.local or part.name not in catalogue.COMPONENTS for part in (first, second)):
        return False
    top, _, rest = path.partition("/")
    if top == "include":
        return catalogue.owner_of_header(rest) is None
    if rest.startswith("cmake/"):
        return catalogue.owner_of_cmake_package(rest.split("/")[1]) is None
    # A library, or the folder of its kernels.
    name = re.split(r"[./]", rest)[0].removeprefix("lib")
    return top != "bin" and catalogue.owner_of_library(name) is None


def _owner(manifest: Manifest, source: str) -> Part:
    return next(part for part in manifest.parts if source.startswith(tuple(f"{p}/" for p in part.paths)))


def _collision(path: str, first: Part, second: Part) -> UserError:
    local = next((part for part in (first, second) if part.local), None)
    return UserError(
        "overlay-collision",
        f"{first.name} and {second.name} supply different files at {path}",
        f"remove {path} from {local.paths[0]}"
        if local
        else "remove one of the two from components in rocmenv.toml",
    )
