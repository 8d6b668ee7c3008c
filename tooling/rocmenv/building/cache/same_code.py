"""Stops a device pass when its optimiser is given what it has been given before.

The compile itself writes out that input as it goes on, so one that has to finish costs no more.
"""

import hashlib
import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from rocmenv.building.builder import Builder, ToolResult
from rocmenv.building.cache import identity
from rocmenv.building.cache.inputs import PRESENT, Files
from rocmenv.building.code import Code
from rocmenv.building.unit import Unit
from rocmenv.project import flags

# The order in which a value's uses are listed can change the code too.
_DUMPING = ("-print-before-pass-number=1", "-print-module-scope", "-preserve-ll-uselistorder")
# The dump's title, the source's path, and a hash of the command line.
_HEAD = re.compile(rb"(?:(?:;|source_filename).*\n|\n)*")
_UNIT_ID = re.compile(rb"@__hip_cuid_[0-9a-f]+")
_ASSEMBLY_PLACE = re.compile(rb"!srcloc !(\d+)")
_NUMBERS = re.compile(rb"\n!(\d+) = !\{i64 [i\d, ]*\}")
_MESSAGE = re.compile(r"(?m)(?:^|: )((?:warning|remark): .*)")
_SILENCES = re.compile(rb"(?:clang|GCC)[ \t]+(?:diagnostic|system_header).*")
_IS_FATAL = re.compile(rb"diagnostic[ \t]+(?:error|fatal)")
_MAKES_FATAL = re.compile(r"-Werror(=.*(pass|frame|asm|backend|attribute|source-mgr|everything).*)?")


def _options(folder: Path) -> list[str]:
    return [word for option in (*_DUMPING, f"-ir-dump-directory={folder}") for word in ("-mllvm", option)]


def is_possible(builder: Builder, arch: str) -> bool:
    """An older clang lacks the options."""
    key = identity.digest("dumps its input", builder.identity.digest)
    known = builder.store.recall(key)
    if known is None:
        with builder.store.work.task_folder() as scratch:
            device = [f"--offload-arch={arch}", "--cuda-device-only", "-nogpuinc", "-nogpulib"]
            argv = [*builder.toolchain.clang, "-x", "hip", *device, "-O1", "-S", "-o", "-", os.devnull]
            made = builder.run([*argv, *_options(scratch / "input")], scratch, 60, scratch)
            known = made.ok and any(scratch.glob("input/*"))
        builder.store.remember(key, known)
    return bool(known)


class Watch:
    """Over one compile."""

    def __init__(self, builder: Builder, unit: Unit, scratch: Path, reads: Iterable[str]) -> None:
        """`reads` are the project's files that it may read."""
        self._builder, self._folder = builder, scratch / "input"
        self.options = _options(self._folder)
        named = [builder.files.digest(path) for path in flags.named_files(unit.flags, unit.cwd)]
        words = unit.path_map.hide(repr(list(flags.after_preprocessing(unit.flags))))
        pragmas = _pragmas(builder.files, reads)
        self._settings = [builder.identity.digest, unit.arch, words, named, repr(pragmas)]
        # Then the place of a pragma can fail the build, and the optimiser's input does not show that.
        is_strict = any(map(_MAKES_FATAL.fullmatch, unit.flags)) or any(map(_IS_FATAL.search, pragmas))
        self.is_safe = not is_strict
        self._size = self._hashed_size = 0
        self._key, self._reads_files = "", False
        self._found: dict[str, Any] | None = None

    def has_seen_it(self, log: Callable[[], str]) -> bool:
        """Asked while the compiler runs. Half a dump has a key that nothing is stored under."""
        size, self._size = self._size, sum(path.stat().st_size for path in self._dumps())
        if size != self._size or size == self._hashed_size:
            return False
        self._hash()
        found = self._builder.store.recall(self._key)
        # A warning that the front end has not given by now is the back end's, whose line may have moved.
        if found and set(found["messages"]) <= set(_MESSAGE.findall(log())):
            self._found = found
        return self._found is not None

    def complete(self, made: ToolResult) -> bool:
        """If the compile was stopped, give `made` the code from before."""
        if self._found:
            made.status, made.code = 0, [Code.restored(stored) for stored in self._found["code"]]
            made.is_portable, made.holds_lines = self._found["is_portable"], self._found["holds_lines"]
        return self._found is not None

    def keep(self, made: ToolResult) -> None:
        """Once a compile has run to its end, and its code has been read."""
        dumps = self._dumps()
        if not made.ok or len(dumps) != 1:
            return
        if dumps[0].stat().st_size != self._hashed_size:
            self._hash()
        if self._reads_files:
            return
        value = {
            "code": [each.stored() for each in made.code],
            "is_portable": made.is_portable,
            "holds_lines": made.holds_lines,
            "messages": sorted(set(_MESSAGE.findall(made.log))),
        }
        self._builder.store.remember(self._key, value)

    def _dumps(self) -> list[Path]:
        return list(self._folder.glob("*"))

    def _hash(self) -> None:
        text = b"".join(path.read_bytes() for path in self._dumps())
        self._hashed_size = len(text)
        self._reads_files = b".incbin" in text or b".include" in text  # The assembler does.
        self._key = identity.digest("same code", self._settings, hashlib.sha256(_essence(text)).hexdigest())


def _essence(text: bytes) -> bytes:
    """Without where inline assembly stood in the source, which only a message about it uses."""
    places = set(_ASSEMBLY_PLACE.findall(text))
    if places:
        text = _NUMBERS.sub(lambda found: b"" if found[1] in places else found[0], text)
    return _UNIT_ID.sub(b"@__hip_cuid", _HEAD.sub(b"", text, count=1))


def _pragmas(files: Files, paths: Iterable[str]) -> list[bytes]:
    """They decide which of the back end's warnings are given."""
    return sorted(
        line for path in paths if files.kind(path) == PRESENT for line in _SILENCES.findall(files.text(path))
    )
