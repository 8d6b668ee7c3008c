"""Nix GC roots: roots/<key> links to the manifest, and roots/<key>.rooted says that Nix knows the link."""

import os
from pathlib import Path

from rocmenv.base import cache
from rocmenv.nix import nix_cli


def _paths(overlay: Path) -> tuple[Path, Path]:
    link = overlay.parent.parent / "roots" / overlay.name
    return link, link.with_name(f"{overlay.name}.rooted")


def is_rooted(overlay: Path) -> bool:
    link, marker = _paths(overlay)
    try:
        return marker.read_bytes() == os.fsencode(link) and link.exists()
    except OSError:
        return False


def add(overlay: Path, manifest: Path) -> None:
    """Root `manifest` if Nix can be run. If not, as under `nix develop -i`, the next entry tries again."""
    link, marker = _paths(overlay)
    try:
        link.parent.mkdir(mode=0o755, exist_ok=True)
        if not is_rooted(overlay) and nix_cli.add_root(manifest, link):
            cache.write(marker, os.fsencode(link))
    except OSError:
        return


def release(overlay: Path) -> None:
    """Nix drops an indirect root once its link is gone."""
    for path in reversed(_paths(overlay)):
        path.unlink(missing_ok=True)
