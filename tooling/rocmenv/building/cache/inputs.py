"""What a compile saw of the file system: the files that it read, and the places where it found nothing.

The second kind is how a new header that shadows an old one, or flips a __has_include, is noticed.
"""

import hashlib
import os
import re
import stat
import time
from collections import Counter
from collections.abc import Set
from typing import NamedTuple

from rocmenv.project.sandbox import view

InputDigests = dict[str, str]
"""Path -> ABSENT, FOLDER, PRESENT (whatever its content), or a digest of its content.

Where several paths have one content, "@" and which file it is follow: #pragma once tells a copy from a link.
"""
ABSENT, FOLDER, PRESENT = "", "/", "+"

# Libraries are larger. Their change time, which no program can set, stands in for their content.
_MOST_HASHED = 8 << 20
_NAME = rb"""(?:<([^>\n]{1,512})>|"([^"\n]{1,512})")"""
_INCLUDE = re.compile(rb"(?:include|import)(?:_next)?[ \t]*" + _NAME)
_COMPUTED = re.compile(rb"#[ \t]*include(?:_next)?[ \t]+[^<\" \t]")
_HAS_INCLUDE = re.compile(
    rb"(?:\b__has_include(?:_next)?\b|_HAS_INCLUDE(?=\s*\())(?:\s*\(\s*" + _NAME + rb")?"
)
# A library's own name for it, such as THRUST_HAS_INCLUDE, whose uses are followed in its place.
_WRAPPER = re.compile(rb"define[ \t]+\w*_HAS_INCLUDE\((\w+)\)(?:[ \t]+__has_include\(\1\))?")
_UNSEEN = re.compile(rb"embed[ \t(]+[<\"]|#[ \t]*embed\b|\.incbin|\.include[ \t]+\\\"")
_COMMENT_OR_STRING = re.compile(rb'/\*.*?(?:\*/|\Z)|//[^\n]*|("(?:[^"\\\n]|\\.)*")', re.DOTALL)
# A test for the feature, and the usual fallback, `#define __has_include(x) 0`, ask for no file.
_ASKS_NOTHING = re.compile(rb"(?:defined[ \t(]*|(?:define|ifn?def|undef)[ \t]+)__has_include(?:_next)?\b")


class Trace(NamedTuple):
    """What a compiler reported. Paths are absolute."""

    read: list[str]
    search_dirs: list[str]
    sought: list[str]
    """Names that it looked for, beyond those written in what it read."""
    lists_skipped: bool = True
    """Whether `read` has the headers that a guard made it skip."""


class Lookups(NamedTuple):
    names: frozenset[str]
    quoted: frozenset[str]
    computed: bool
    opaque: bool
    """It depends on files in a way that cannot be followed."""


class Files:
    """The file system as of one moment. Each path is examined once."""

    def __init__(self, own_folder: str | None = None) -> None:
        # The kernel stamps files from a clock that lags by up to a tick.
        self._since = time.time_ns() - 10_000_000
        self._own = own_folder
        self._statuses: dict[str, os.stat_result | None] = {}
        self._digests: dict[str, str] = {}
        self._identities: dict[str, str] = {}
        self._texts: dict[str, bytes] = {}
        self._lookups: dict[str, Lookups] = {}
        self._looked_for: dict[str, dict[str, tuple[str, str]]] = {}

    def _status(self, path: str) -> os.stat_result | None:
        if path not in self._statuses:
            self._statuses[path] = _stat(path)
        return self._statuses[path]

    def kind(self, path: str) -> str:
        status = self._status(path)
        return ABSENT if status is None else FOLDER if stat.S_ISDIR(status.st_mode) else PRESENT

    def digest(self, path: str) -> str:
        if path not in self._digests:
            status = self._status(path)
            if status is None or not stat.S_ISREG(status.st_mode):
                self._digests[path] = self.kind(path)
            elif status.st_size > _MOST_HASHED:
                self._digests[path] = f"{status.st_ino}:{status.st_size}:{status.st_ctime_ns}"
            else:
                self._digests[path] = hashlib.sha256(_content(path)).hexdigest()[:32]
        return self._digests[path]

    def confirms(self, digests: InputDigests) -> bool:
        return all(self._state(path, state) == state for path, state in digests.items())

    def _state(self, path: str, like: str) -> str:
        if len(like) < 2:
            return self.kind(path)
        if like.startswith("@"):
            return self._which_file(path)
        return self.digest(path) + self._which_file(path) if "@" in like else self.digest(path)

    def _which_file(self, path: str) -> str:
        if path not in self._identities:
            status, real = self._status(path), os.path.realpath(path)
            # The links that a view is made of are none of the user's.
            if (own := view.original(plain := os.path.normpath(path))) != plain and real.endswith(own):
                real = plain
            # Nix's store optimiser makes hard links, and other ones on each machine.
            has_twins = status and status.st_nlink > 1 and not real.startswith("/nix/store/")
            self._identities[path] = f"@{status.st_ino}" if status and has_twins else f"@{real}"
        return self._identities[path] if self.kind(path) else ABSENT

    def digests(self, trace: Trace) -> InputDigests | None:
        """None if the result must not be cached: a file changed under the compiler, or cannot be followed."""
        read = list(dict.fromkeys(trace.read))
        lookups = [self.lookups_in(path) for path in read]
        if any(found.opaque for found in lookups):
            return None
        # The names that files were found under cover every #include that a macro wrote.
        dirs = list(dict.fromkeys(folder.rstrip("/\\") for folder in trace.search_dirs))
        starts = [(f"{folder}/", f"{folder}\\") for folder in dirs]
        found_as = {path[len(start[0]) :] for start in starts for path in read if path.startswith(start)}
        names = found_as.union(trace.sought, *(found.names for found in lookups))
        digests: InputDigests = {}
        for folder in dirs:
            self._look_for(digests, folder, names if self.kind(folder) else {"any"})
        for path, found in zip(read, lookups, strict=True):
            beside = found.quoted.union(found_as, trace.sought) if found.computed else found.quoted
            self._look_for(digests, os.path.dirname(path), beside)
        if not trace.lists_skipped:
            # A link to a header that was read is skipped, and a copy in its place would not be.
            digests |= {path: self._which_file(path) for path, state in digests.items() if state == PRESENT}
        return self.contents(read, digests)

    def contents(self, read: list[str], looked_for: InputDigests | None = None) -> InputDigests | None:
        """The digests of the files `read`, unless one of them is gone or has changed during this run."""
        paths = Counter(map(self.digest, set(read)))
        digests = (looked_for or {}) | {
            path: self.digest(path) + self._which_file(path)
            if paths[self.digest(path)] > 1
            else self.digest(path)
            for path in read
        }
        files = (path for path, state in digests.items() if state not in (ABSENT, FOLDER))
        return digests if all(map(digests.get, read)) and all(map(self._is_settled, files)) else None

    def _look_for(self, digests: InputDigests, folder: str, names: Set[str]) -> None:
        known = self._looked_for.setdefault(folder, {})
        for name in names - known.keys():
            path = os.path.join(folder, name)
            # One missing folder stands for every name below it.
            while self.kind(parent := os.path.dirname(path)) == ABSENT and parent != path:
                path = parent
            known[name] = path, self.kind(path)
        digests.update(map(known.__getitem__, names))

    def _is_settled(self, path: str) -> bool:
        """Whether the file is as it was before this run began, so that the compiler read what we read."""
        if self._own and path.startswith(self._own):
            return True
        now, then = _stat(path), self._status(path)
        if now is None or then is None or (now.st_ino, now.st_ctime_ns) != (then.st_ino, then.st_ctime_ns):
            return False
        changed = max(now.st_ctime_ns, now.st_mtime_ns if os.name == "nt" else 0)
        whole_seconds = changed % 10**9 == 0
        return changed + (2 * 10**9 if whole_seconds else 0) < self._since

    def text(self, path: str) -> bytes:
        if path not in self._texts:
            self._texts[path] = _content(path)
        return self._texts[path]

    def lookups_in(self, path: str) -> Lookups:
        if path not in self._lookups:
            self._lookups[path] = _find_lookups(_content(path))
        return self._lookups[path]


def _stat(path: str) -> os.stat_result | None:
    try:
        return os.stat(path)
    except (OSError, ValueError):
        return None


def _content(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError as error:
        return f"unreadable: {error.errno}".encode()


def _find_lookups(text: bytes) -> Lookups:
    text = text.replace(b"\\\r\n", b"").replace(b"\\\n", b"")
    found = _INCLUDE.findall(text)
    opaque = (b"embed" in text or b".inc" in text) and bool(_UNSEEN.search(_without_comments(text)))
    if b"__has_include" in text or b"_HAS_INCLUDE" in text:
        code = _WRAPPER.sub(b"", _without_comments(text))
        asked = _HAS_INCLUDE.findall(_ASKS_NOTHING.sub(b"", code))
        found += asked
        opaque |= not all(angled or quoted for angled, quoted in asked)
    return Lookups(
        names=frozenset(os.fsdecode(angled or quoted) for angled, quoted in found if angled or quoted),
        quoted=frozenset(os.fsdecode(quoted) for _, quoted in found if quoted),
        computed=bool(_COMPUTED.search(text)),
        opaque=opaque,
    )


def _without_comments(text: bytes) -> bytes:
    return _COMMENT_OR_STRING.sub(lambda found: found[1] or b" ", text)
