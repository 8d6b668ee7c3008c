"""ROCm's releases, as numbers that compare."""

import re

Release = tuple[int, int]
BASELINE: Release = (7, 2)
"""The release that a component's `archs` describe, and that the pinned nixpkgs has."""
LATEST: Release = (10, 0)
"""The last one whose sources were read."""


def parse(version: str | None) -> Release | None:
    """(7, 14) for "7.14.0a20260630"."""
    found = re.match(r"(\d{1,4})\.(\d{1,4})", version or "")
    return (int(found[1]), int(found[2])) if found else None


def shown(release: Release) -> str:
    return f"{release[0]}.{release[1]}"
