"""Runs a build command in a sandbox, with compilers that only take notes."""

import contextlib
import os
import re
from pathlib import Path
from typing import NamedTuple

from rocmenv.base import cache
from rocmenv.building import commands, confined
from rocmenv.building.builder import ToolResult
from rocmenv.kinds import clean
from rocmenv.kinds.capture.recorder import Recorder
from rocmenv.kinds.context import Context
from rocmenv.project import compile_commands, flags
from rocmenv.project.compile_commands import Entry
from rocmenv.project.config import Command
from rocmenv.project.sandbox.view import View

# The recorder asks make for these, and they would pass for a failure's last words.
_LAST_FOLDER_NOTES = re.compile(r"(?m)^\S*make\S*: (Leaving directory|Target .* not remade).*\n?")
_LINKER_INPUT = re.compile(r"-[lL].*|-Wl,.*|-shared|-rdynamic|[^-].*\.(o|obj|a|so[.\d]*)")


class Record(NamedTuple):
    entries: list[Entry]
    """Those of plain C and C++ too."""
    view: View
    made: ToolResult
    rerun: str


def of(command: Command, arch: str, context: Context, timeout: float) -> Record:
    """It is never kept, as nothing tells all that a build has read. `arch` is the GPU that it finds."""
    builder, root, work = context.builder, context.root, context.builder.store.work
    values = commands.placeholders(builder, arch)
    key = ("capture", command, arch, context.tree.is_confined)
    with work.task_folder() as scratch, cache.explained():
        recorder = Recorder(builder.toolchain, scratch, arch)
        argv = commands.argv_of(command, values | {"rocm": str(recorder.root)})
        variables = recorder.variables(builder.jobs) | commands.arch_variables(arch)
        pending = clean.states(context)
        while True:
            with contextlib.ExitStack() as stack:
                sandbox = stack.enter_context(context.sandbox(*key, changes=pending[0]))
                words = list(map(sandbox.inside, argv))
                made = confined.run(builder, sandbox, words, root, timeout, variables, [recorder.log])
                if recorder.turns_to_real_programs():
                    continue
                if made.ok or len(pending) == 1:
                    work.hold(stack.pop_all())
                    break
                pending = pending[1:]
                recorder.forget()
        view = sandbox.view(even_if_unchanged=True)
        for header in map(Path, clean.hidden_headers(context, pending[0])):
            place = view.place(header)
            if not os.path.lexists(place) and place.parent.resolve().is_relative_to(view.folder):
                place.parent.mkdir(parents=True, exist_ok=True)
                place.symlink_to(header)
        calls = recorder.calls(made.log, root, view)
        view = view._replace(generated=view.generated | recorder.restored)
    builder.forget_files()
    entries = [compile_commands.entry_of(call, root) for call in calls]
    entries = [entry._replace(words=_without_linker_inputs(entry.words)) for entry in entries]
    made.log = _LAST_FOLDER_NOTES.sub("", made.log).replace(str(recorder.root), str(builder.toolchain.root))
    return Record(
        sorted(entries),
        view,
        made,
        commands.as_typed(commands.argv_of(command, values), commands.arch_variables(arch)),
    )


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
