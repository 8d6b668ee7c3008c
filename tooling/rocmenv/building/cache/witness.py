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

Witness = dict[str, str]
"""Path -> ABSENT, FOLDER, PRESENT (whatever its content), or a digest of its content.

Where several paths have one content, "@" and the inode follow: #pragma once tells a copy from a link.
"""
ABSENT, FOLDER, PRESENT = "", "/", "+"

# Libraries are larger. Their change time, which no program can set, stands in for their content.
_MOST_HASHED = 8 << 20
_NAME = rb"""(?:<([^>\n]{1,512})>|"([^"\n]{1,512})")"""
_INCLUDE = re.compile(rb"(?:include|import)(?:_next)?[ \t]*" + _NAME)
_COMPUTED = re.compile(rb"#[ \t]*include(?:_next)?[ \t]+[^<\" \t]")
_HAS_INCLUDE = re.compile(rb"__has_include(?:_next)?\s*\(\s*(?:" + _NAME + rb"|(\w+)\s*\)?)?")
_UNSEEN = re.compile(rb"embed[ \t(]+[<\"]|#[ \t]*embed\b|\.incbin|\.include[ \t]+\\\"")
_COMMENT = re.compile(rb"/\*.*?(?:\*/|\Z)|//[^\n]*", re.DOTALL)


class Trace(NamedTuple):
    """What a compiler reported. Paths are absolute."""

    read: list[str]
    search_dirs: list[str]
    sought: list[str]
    """Names that it looked for, beyond those written in what it read."""


class _Lookups(NamedTuple):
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
        self._lookups: dict[str, _Lookups] = {}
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

    def confirms(self, witness: Witness) -> bool:
        return all(
            (self.kind if len(state) < 2 else self._with_inode if "@" in state else self.digest)(path)
            == state
            for path, state in witness.items()
        )

    def _with_inode(self, path: str) -> str:
        status = self._status(path)
        return f"{self.digest(path)}@{status.st_ino}" if status else ABSENT

    def witness(self, trace: Trace) -> Witness | None:
        """None if the result must not be cached: a file changed under the compiler, or cannot be followed."""
        read = list(dict.fromkeys(trace.read))
        lookups = [self._lookups_in(path) for path in read]
        if any(found.opaque for found in lookups):
            return None
        # The names that files were found under cover every #include that a macro wrote.
        dirs = list(dict.fromkeys(folder.rstrip("/\\") for folder in trace.search_dirs))
        starts = [(f"{folder}/", f"{folder}\\") for folder in dirs]
        found_as = {path[len(start[0]) :] for start in starts for path in read if path.startswith(start)}
        names = found_as.union(trace.sought, *(found.names for found in lookups))
        witness: Witness = {}
        for folder in dirs:
            self._look_for(witness, folder, names if self.kind(folder) else {"any"})
        for path, found in zip(read, lookups, strict=True):
            beside = found.quoted.union(found_as, trace.sought) if found.computed else found.quoted
            self._look_for(witness, os.path.dirname(path), beside)
        return self.contents(read, witness)

    def contents(self, read: list[str], looked_for: Witness | None = None) -> Witness | None:
        """A witness of the files `read`, unless one of them is gone or has changed during this run."""
        paths = Counter(map(self.digest, set(read)))
        witness = (looked_for or {}) | {
            path: self._with_inode(path) if paths[self.digest(path)] > 1 else self.digest(path)
            for path in read
        }
        files = (path for path, state in witness.items() if state not in (ABSENT, FOLDER))
        return witness if all(map(witness.get, read)) and all(map(self._is_settled, files)) else None

    def _look_for(self, witness: Witness, folder: str, names: Set[str]) -> None:
        known = self._looked_for.setdefault(folder, {})
        for name in names - known.keys():
            path = os.path.join(folder, name)
            # One missing folder stands for every name below it.
            while self.kind(parent := os.path.dirname(path)) == ABSENT and parent != path:
                path = parent
            known[name] = path, self.kind(path)
        witness.update(map(known.__getitem__, names))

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

    def _lookups_in(self, path: str) -> _Lookups:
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


def _find_lookups(text: bytes) -> _Lookups:
    text = text.replace(b"\\\r\n", b"").replace(b"\\\n", b"")
    found = _INCLUDE.findall(text)
    opaque = (b"embed" in text or b".inc" in text) and bool(_UNSEEN.search(_COMMENT.sub(b" ", text)))
    if b"__has_include" in text:
        found += [(angled, quoted) for angled, quoted, _ in _HAS_INCLUDE.findall(text)]
        # The usual fallback, `#define __has_include(x) 0`, asks for nothing.
        code = re.sub(rb"define[ \t]+__has_include", b"", _COMMENT.sub(b" ", text))
        opaque |= any(not (angled or quoted) for angled, quoted, _ in _HAS_INCLUDE.findall(code))
    return _Lookups(
        names=frozenset(os.fsdecode(angled or quoted) for angled, quoted in found if angled or quoted),
        quoted=frozenset(os.fsdecode(quoted) for _, quoted in found if quoted),
        computed=bool(_COMPUTED.search(text)),
        opaque=opaque,
    )
