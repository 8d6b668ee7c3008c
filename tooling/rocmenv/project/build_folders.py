"""CMake build folders that still use an older overlay, or store paths that are gone."""

import heapq
import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from rocmenv.findings.model import Finding
from rocmenv.gpu.archs import TARGET_ID
from rocmenv.project.root import CONFIG_NAME, shown

CACHE = "CMakeCache.txt"
_DEEPEST, _MOST_FOLDERS, _MOST_ENTRIES, _MOST_BYTES = 5, 1500, 1000, 16 << 20
_NEVER = frozenset({".git", ".direnv", "CMakeFiles", "_deps", "node_modules", "__pycache__"})
_LIKELY = re.compile(r"build|bld|cmake|^_?out|release|debug", re.IGNORECASE)
_OVERLAY = re.compile(r"/rocmenv/overlays/([\w-]+)")
_STORE_PATH = re.compile(r"/nix/store/[0-9a-z]{32}-[\w+.?=-]+", re.ASCII)
# A shell's own $out is named in flags and never exists.
_NEVER_BUILT = re.compile(r"-(nix|rocm)-shell(-env)?$|/e{32}-")


def find(root: Path) -> list[Path]:
    """The build folders under `root`. The search is bounded: likely names and shallow ones come first."""
    found: dict[str, Path] = {}
    queue = [(0, 0, str(root), _DEEPEST)]
    for _ in range(_MOST_FOLDERS):
        if not queue:
            break
        _, depth, folder, limit = heapq.heappop(queue)
        if depth and os.path.exists(os.path.join(folder, CONFIG_NAME)):
            continue  # Another project, with an overlay of its own.
        if os.path.isfile(os.path.join(folder, CACHE)):
            found.setdefault(os.path.realpath(folder), Path(folder))
            limit = min(limit, depth + 1) if depth else limit
        if depth < limit and not os.path.exists(os.path.join(folder, "pyvenv.cfg")):
            for entry in _subfolders(folder):
                likely = _LIKELY.search(entry.path, len(str(root)))
                # A link may lead to a build folder on another disk, or to the whole of the store.
                below = min(limit, depth + (2 if likely else 1)) if entry.is_symlink() else limit
                heapq.heappush(queue, (depth + (0 if likely else 2), depth + 1, entry.path, below))
    return sorted(found.values())


def _subfolders(folder: str) -> Iterator[os.DirEntry[str]]:
    unlikely = 0
    try:
        with os.scandir(folder) as entries:
            for entry in entries:
                is_folder = os.path.isdir(entry) if entry.is_symlink() else entry.is_dir()
                if is_folder and entry.name not in _NEVER:
                    unlikely += not _LIKELY.search(entry.name)
                    if unlikely <= _MOST_ENTRIES or _LIKELY.search(entry.name):
                        yield entry
    except OSError:
        return


def stale(root: Path, overlay: Path | None) -> list[Finding]:
    """A warning for each stale build folder under `root`. With no `overlay`, only what is gone counts."""
    return [finding for folder in find(root) if (finding := staleness(folder, overlay))]


def archs(folder: Path) -> list[str]:
    """Those that it builds for: by its commands where one file has them all, else by its cache."""
    commands = _read(folder / "build.ninja") or _read(folder / "compile_commands.json")
    cached = r"(?m)^(?:CMAKE_HIP_ARCHITECTURES|GPU_TARGETS):\w+=(.*)"
    named = re.findall(r"--offload-arch=(\S+)", commands) or re.findall(cached, _read(folder / CACHE))
    return sorted(set(re.findall(TARGET_ID, " ".join(set(named)))))


def staleness(folder: Path, overlay: Path | None) -> Finding | None:
    cache = _read(folder / CACHE)
    # A folder keeps the files of every CMake version that has configured it, and uses the last one's.
    version = ".".join(re.findall(r"(?m)^CMAKE_CACHE_(?:MAJOR|MINOR|PATCH)_VERSION:\w+=(\d+)", cache))
    compilers = sorted(folder.glob("CMakeFiles/*/CMakeHIPCompiler.cmake"))
    compilers = [file for file in compilers if file.parent.name == version] or compilers
    for file in (folder / CACHE, *compilers):
        text = cache if file.name == CACHE else _read(file)
        for number, line in enumerate(text.split("\n"), 1):
            if not line.startswith(("#", "//")) and (problem := _problem(line, overlay)):
                return Finding(
                    code="cmake-cache-stale",
                    severity="warning",
                    message=f"the build folder {shown(folder)} was configured with {problem}",
                    fix=f"run `{_fresh(folder, cache)}`, with the options that you first gave it",
                    file=shown(file),
                    line=number,
                )
    return None


def _problem(line: str, overlay: Path | None) -> str | None:
    for match in _OVERLAY.finditer(line):
        if overlay and match[1] != overlay.name:
            return f"another overlay ({match[1]}) than the current one ({overlay.name})"
        # The path may hold spaces, so any slash before the key may be its first.
        before = line[max(0, match.start() - 1024) : match.end()]
        if not any(os.path.isdir(before[slash.start() :]) for slash in re.finditer("/", before)):
            return f"an overlay that is gone ({match[1]})"
    for path in _STORE_PATH.findall(line):
        if not _NEVER_BUILT.search(path) and not os.path.lexists(path):
            return f"a store path that is gone: {path}"
    return None


def _fresh(folder: Path, cache: str) -> str:
    home = re.search(r"(?m)^CMAKE_HOME_DIRECTORY:\w+=([^\r\n\0]+)", cache)
    source = shown(home[1]) if home and os.path.isdir(home[1]) else "."
    return shlex.join(["cmake", "--fresh", "-S", source, "-B", shown(folder)])


def _read(file: Path) -> str:
    try:
        with file.open("rb") as stream:
            return stream.read(_MOST_BYTES).decode("utf-8", "surrogateescape")
    except OSError:
        return ""
