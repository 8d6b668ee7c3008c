"""The record of a build command: its HIP compiles, and the files that it generated. Kept in the cache."""

import filecmp
import json
import os
import re
from pathlib import Path
from typing import Any, NamedTuple

from rocmenv.base import cache
from rocmenv.building import commands
from rocmenv.building.builder import Builder, Made
from rocmenv.building.cache import identity
from rocmenv.building.cache.places import Places
from rocmenv.building.cache.witness import Files
from rocmenv.building.targets.recording.recorder import Recorder
from rocmenv.project import compile_commands, copies, flags, git
from rocmenv.project.compile_commands import Entry
from rocmenv.project.config import Command
from rocmenv.project.kinds import is_for_make, kind_of
from rocmenv.sources.files import tree

_SAYS_NOTHING_OF_A_BUILD = re.compile(r"(?i).*\.(md|rst|png|jpe?g|svg|gif|pdf|log|lock)|(.*/)?rocmenv\.toml")
# The recorder asks make for these, and they would pass for a failure's last words.
_LAST_FOLDER_NOTES = re.compile(r"(?m)^\S*make\S*: (Leaving directory|Target .* not remade).*\n?")
_LINKER_INPUT = re.compile(r"-[lL].*|-Wl,.*|-shared|-rdynamic|[^-].*\.(o|obj|a|so[.\d]*)")


class Record(NamedTuple):
    entries: list[Entry]
    """As the build ran them, in `copy`. Those of plain C and C++ too."""
    copy: Path
    """Where the build ran. Only what it made or changed is left there."""
    made: Made
    rerun: str


def of(builder: Builder, command: Command, root: Path, arch: str, timeout: float) -> Record:
    """`arch` is for {arch}, and for a build that asks which GPU there is."""
    names = _names(root)
    build_files = {name: builder.files.digest(str(root / name)) for name in names if not _is_code(name)}
    # The names of the sources count, as a build may list them with a wildcard.
    is_for_one_arch = commands.names_the_arch(command)
    key = identity.digest(builder.identity.digest, command, is_for_one_arch and arch, names, build_files)
    with cache.explained():
        folder = builder.store.build_folder(key)
    values = commands.placeholders(builder, arch)
    rerun = commands.as_typed(commands.argv_of(command, values), {})
    places, file = Places((str(root),)), folder / "record.json"
    with cache.locked(folder):
        saved = _current(file, places, builder, root)
        if saved is None:
            saved = _record(builder, command, root, folder, arch, timeout)
            if saved["status"] == 0 and not saved["timed_out"]:
                with cache.explained():
                    cache.write(file, places.hide(json.dumps(saved)).encode())
            builder.forget_files()
    entries = [compile_commands.entry_of(call, folder) for call in saved["calls"]]
    entries = [e._replace(words=_without_linker_inputs(e.words)) for e in entries]
    log = _LAST_FOLDER_NOTES.sub("", saved["log"]).replace(str(folder / "tree"), str(root))
    made = Made(saved["status"], log, saved["timed_out"])
    return Record(sorted(entries), folder / "tree", made, rerun)


def _without_linker_inputs(words: list[str]) -> list[str]:
    """A call may link as well as compile."""
    kept, rest = [], iter(words)
    for word in rest:
        if flags.takes_a_value(word):
            kept += [word, next(rest, "")]
        elif word in ("-L", "-l"):
            next(rest, None)
        elif not _LINKER_INPUT.fullmatch(word):
            kept.append(word)
    return kept


def _names(root: Path) -> list[str]:
    listed = {os.path.relpath(path, root) for path in tree.files(root, {})}
    listed.update(name for name in os.listdir(root) if _is_a_build_file(name))
    return sorted(name for name in listed if not _SAYS_NOTHING_OF_A_BUILD.fullmatch(name))


def _is_code(name: str) -> bool:
    return kind_of(name) in ("source", "header") and not is_for_make(name)


def _is_a_build_file(name: str) -> bool:
    return is_for_make(name) or kind_of(name) == "cmake"


def _current(file: Path, places: Places, builder: Builder, root: Path) -> dict[str, Any] | None:
    try:
        saved: dict[str, Any] = json.loads(places.show(file.read_text()))
    except (OSError, ValueError):
        return None
    if saved.get("tracked") and saved["tracked"] != _tracked(root):
        return None
    env = builder.toolchain.env
    same_variables = all(env.get(name) == value for name, value in saved["variables"].items())
    return saved if same_variables and builder.files.confirms(saved["inputs"]) else None


def _record(
    builder: Builder, command: Command, root: Path, folder: Path, arch: str, timeout: float
) -> dict[str, Any]:
    copy = folder / "tree"
    with cache.explained(), builder.store.task_folder() as scratch:
        (folder / "record.json").unlink(missing_ok=True)
        recorder = Recorder(builder.toolchain, scratch, arch)
        values = commands.placeholders(builder, arch) | {"rocm": str(recorder.root)}
        variables = recorder.variables(builder.jobs) | {
            "GIT_CEILING_DIRECTORIES": str(folder),
            "PWD": str(copy),
        }
        if commands.names_the_arch(command):
            variables |= commands.arch_variables(arch)
        for attempt in range(2):
            cache.remove(copy)
            copied = copies.make(root, copy)
            repositories = copies.lend_history(root, copy, copied)
            with builder.store.task_folder() as temporary:
                made = builder.run(commands.argv_of(command, values), copy, timeout, temporary, **variables)
            for repository in repositories:
                cache.remove(repository)
            if attempt or not recorder.needs_real_programs():
                break
            recorder.build_real_programs()
        calls = recorder.calls(made.log, copy)
        _remove_unchanged(root, copy, copied)
    texts = [builder.files.text(str(root / name)) for name in _names(root) if _is_a_build_file(name)]
    text = os.fsdecode(b"\n".join(texts)) + str(command)
    return {
        "calls": calls,
        "status": made.status,
        "timed_out": made.timed_out,
        "log": made.log.replace(str(recorder.root), str(builder.toolchain.root))[-200_000:],
        "inputs": _generator_inputs(root, copy, calls),
        "variables": _variables_read(builder, text),
        "tracked": "ls-files" in text and _tracked(root),
    }


def _remove_unchanged(root: Path, copy: Path, copied: list[str]) -> None:
    for name in copied:
        new = copy / name
        if new.is_symlink() or (new.is_file() and (root / name).is_file() and filecmp.cmp(new, root / name)):
            new.unlink()


def _generator_inputs(root: Path, copy: Path, calls: list[dict[str, Any]]) -> dict[str, str]:
    """The code that generated files may have been made from. The other build files are in the key."""
    made = copies.generated(copy)
    if not made:
        return {}
    stems = {_stem(name) for name in made}
    entries = (compile_commands.entry_of(call, copy) for call in calls)
    compiled = {os.path.relpath(entry.source, copy) for entry in entries if entry.is_hip} - set(made)
    inputs = [
        str(root / name)
        for name in _names(root)
        if _is_code(name) and (_stem(name) in stems or (kind_of(name) == "source" and name not in compiled))
    ]
    files = Files()
    return {path: files.digest(path) for path in inputs}


def _stem(name: str) -> str:
    return os.path.basename(name).partition(".")[0].removesuffix("_hip")


def _tracked(root: Path) -> str:
    return identity.digest(git.list_files(root))


def _variables_read(builder: Builder, text: str) -> dict[str, str | None]:
    """Those of the environment that `text`, of the command and the build files, names."""
    names = set(re.findall(r"(?:\$[({]?|ENV\{|ifn?def\s+)([A-Z]\w+)", text))
    names -= {"PATH", "PWD", "HOME", "USER", "TMPDIR", "SHELL", "TERM", "OLDPWD"}
    return {name: builder.toolchain.env.get(name) for name in sorted(names)}
