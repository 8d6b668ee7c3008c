"""`gc`: frees what rocmenv made and nothing uses. Whatever else is in the cache is left, links included."""

import os
import re
import stat
from pathlib import Path
from typing import Literal

from rocmenv.base import cache
from rocmenv.building.cache import pruning
from rocmenv.findings.model import Model, Report
from rocmenv.nix.overlay import projects, roots, sentinel, store, users
from rocmenv.nix.overlay.manifest import FORMAT
from rocmenv.nix.shell import record
from rocmenv.project.root import CONFIG_NAME

_KEY = re.compile(r"[0-9a-z]{32}")
_RESULT_DAYS = 30


class Freed(Model):
    kind: Literal["overlay", "leftover", "record", "results"]
    path: str
    bytes: int


class Kept(Model):
    path: str
    reason: str


class GcReport(Report):
    dry_run: bool
    removed: list[Freed]
    kept: list[Kept]
    freed_bytes: int


def collect(dry_run: bool, all_results: bool) -> GcReport:
    report = GcReport(dry_run=dry_run, removed=[], kept=[], freed_bytes=0)
    with cache.explained():
        if overlays := _own_folder("overlays"):
            with cache.locked(overlays):
                _collect_overlays(report, overlays)
                for path in _unused_shell_files():
                    _free(report, "record", path)
        if folder := _own_folder(pruning.RESULTS):
            most = 0 if all_results else pruning.limit()
            if freed := pruning.prune(folder.parent, most, days=_RESULT_DAYS, dry_run=dry_run):
                report.removed.append(Freed(kind="results", path=str(folder), bytes=freed))
    report.freed_bytes = sum(entry.bytes for entry in report.removed)
    return report


def _own_folder(name: str) -> Path | None:
    path = cache.root() / name
    return cache.folder(name) if _is_folder(path) else None


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


def _children(name: str) -> list[Path]:
    folder = cache.root() / name
    return sorted(folder.iterdir()) if _is_folder(folder) else []


def _free(report: GcReport, kind: Literal["overlay", "leftover", "record"], path: Path) -> None:
    report.removed.append(Freed(kind=kind, path=str(path), bytes=cache.disk_use(path)))
    if not report.dry_run:
        # Moved aside first: were this run killed, half an overlay must not keep its name and sentinel.
        cache.remove(path.rename(cache.beside(path)))


def _collect_overlays(report: GcReport, folder: Path) -> None:
    for path in store.leftovers():
        _free(report, "leftover", path)

    wanted: dict[str, str] = {}
    for file in _children("projects"):
        if stat.S_ISREG(file.lstat().st_mode) and (known := projects.read(file)):
            if any((known.root / name).exists() for name in (CONFIG_NAME, "flake.nix")):
                wanted[known.overlay.name] = f"the project at {known.root} uses it"
            else:
                _free(report, "record", file)

    overlays = [path for path in _children("overlays") if _is_overlay(path)]
    live = users.in_use(overlays)
    for lease in _children("leases"):
        if lease.name.isdigit() and stat.S_ISREG(lease.lstat().st_mode):
            if Path("/proc", lease.name).exists():
                live.add(folder / os.path.basename(os.fsdecode(lease.read_bytes())))
            elif not report.dry_run:
                lease.unlink()
    for overlay in overlays:
        made = sentinel.read(overlay)
        reason = wanted.get(overlay.name) or ("a running program uses it" if overlay in live else None)
        if reason := reason or ("a newer rocmenv made it" if made and made.format > FORMAT else None):
            report.kept.append(Kept(path=str(overlay), reason=reason))
        else:
            _free(report, "overlay", overlay)

    for key in {path.name.removesuffix(".rooted") for path in _children("roots")}:
        if _KEY.fullmatch(key) and not (folder / key).exists() and not report.dry_run:
            roots.release(folder / key)


def _is_overlay(path: Path) -> bool:
    return bool(
        _KEY.fullmatch(path.name)
        and _is_folder(path)
        and (sentinel.read(path) or (path / ".rocmenv").is_dir())
    )


def _unused_shell_files() -> list[Path]:
    ours = [
        path for path in _children("shells") if re.fullmatch(r"[0-9a-f]{32}\.(json|\w{32}\.sh)", path.name)
    ]
    records = filter(None, (record.read(path) for path in ours if path.suffix == ".json"))
    live = [known for known in records if Path(known.flake, "flake.nix").exists()]
    wanted = {path for known in live for path in (record.file_of(Path(known.flake)), known.script)}
    return [path for path in ours if path not in wanted]
