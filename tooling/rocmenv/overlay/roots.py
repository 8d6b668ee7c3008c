"""Nix GC roots: roots/<key> links to the manifest, and roots/<key>.rooted says that Nix knows the link."""

import os
from pathlib import Path

from rocmenv import cache, nix


def _paths(key: str) -> tuple[Path, Path]:
    link = cache.root() / "roots" / key
    return link, link.with_name(f"{key}.rooted")


def is_rooted(key: str) -> bool:
    link, marker = _paths(key)
    try:
        return marker.read_bytes() == os.fsencode(link) and link.exists()
    except OSError:
        return False


def add(key: str, manifest: Path) -> None:
    """Root `manifest` if Nix can be run. If not, as under `nix develop -i`, the next entry tries again."""
    link, marker = _paths(key)
    try:
        link.parent.mkdir(mode=0o755, exist_ok=True)
        if not is_rooted(key) and nix.add_root(manifest, link):
            cache.write(marker, os.fsencode(link))
    except OSError:
        return


def release(key: str) -> None:
    """Nix drops an indirect root once its link is gone."""
    for path in reversed(_paths(key)):
        path.unlink(missing_ok=True)
