"""Compiles, with the install's own hipRTC, the kernels that a source hands to it as string literals."""

import json
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from rocmenv.building.builder import ToolResult
from rocmenv.building.review import literals, rtc_child
from rocmenv.building.review.literals import Literal, Span
from rocmenv.building.review.texts import Note, Texts, line_at
from rocmenv.findings.wording import Wording

_ARCH_OPTION = re.compile(r"(?i)arch|gfx")
_NONE = ("0", "nullptr", "NULL")
_NAME = "kernel.hip"


class _Options(NamedTuple):
    known: list[str]
    is_whole: bool


class _UncheckedError(Exception):
    """Its text says why."""


def check(texts: Texts, source: str, made: ToolResult) -> Iterator[Note]:
    """Adds the kernels that compile to `made`, so that they are counted, judged and cached with its own."""
    for start, arguments in _calls(texts, source, "hiprtcCreateProgram"):
        line = line_at(texts.written[source], start)
        if "#if" in texts.written[source] and not _is_live(texts, source, line):
            continue
        try:
            yield from _compile(texts, source, _text(texts, arguments), made)
        except _UncheckedError as why:
            said = Wording(
                "runtime-compiled",
                f"the kernels that this source hands to hipRTC were not checked: {why}",
                "keep their text in a file of its own, and name that in a target too",
            )
            yield texts.note(said, source, line, "info")


def _is_live(texts: Texts, source: str, line: int) -> bool:
    return source not in texts.on_host or bool(texts.on_host[source].split("\n")[line - 1].strip())


def _calls(texts: Texts, source: str, function: str) -> Iterator[tuple[int, list[Span]]]:
    for call in re.finditer(rf"\b{function}\s*\(", texts.written[source]):
        yield call.start(), literals.listed(texts, source, call.end())


def _text(texts: Texts, arguments: list[Span]) -> Literal:
    text = literals.value(texts, arguments[1]) if len(arguments) == 6 else None
    if text is None:
        raise _UncheckedError("their text is not a string literal")
    if arguments[3].code(texts).strip() not in _NONE:
        raise _UncheckedError("the program supplies headers with them")
    return text


def _options(texts: Texts, source: str) -> _Options:
    """The program's own, less the arch. Which compile is of which text is not followed."""
    given = [
        arguments for _, arguments in _calls(texts, source, "hiprtcCompileProgram") if len(arguments) == 3
    ]
    if given and all(arguments[1].code(texts).strip() == "0" for arguments in given):
        return _Options([], is_whole=True)
    arrays = {literals.definition(texts, arguments[2]) for arguments in given}
    array = arrays.pop() if len(arrays) == 1 else None
    if array is None or "{" not in array.code(texts):
        return _Options([], is_whole=False)
    known, is_whole = [], True
    for element in literals.listed(texts, array.path, array.start + array.code(texts).index("{") + 1):
        option = literals.value(texts, element)
        if option is None:
            written = texts.raw[element.path][element.start : element.end]
            is_whole = is_whole and bool(_ARCH_OPTION.search(written))
        elif not option.text.startswith(("--offload-arch", "--gpu-architecture")):
            known.append(option.text)
    # A relative -I is relative to wherever the program will run.
    return _Options(known, is_whole and not any(re.match(r"-I(?!/)", option) for option in known))


def _instances(texts: Texts, source: str) -> list[str]:
    calls = [arguments for _, arguments in _calls(texts, source, "hiprtcAddNameExpression") if arguments]
    if len(list(_calls(texts, source, "hiprtcCreateProgram"))) > 1:
        return []
    names = (literals.value(texts, arguments[-1]) for arguments in calls)
    return [name.text for name in names if name]


def _library(texts: Texts) -> Path | None:
    toolchain = texts.builder.toolchain
    found = [path for folder in toolchain.lib_dirs for path in sorted(folder.glob("libhiprtc.so*"))]
    return next(iter([*found, *sorted(toolchain.root.glob("bin/hiprtc[0-9]*.dll"))]), None)


def _compile(texts: Texts, source: str, text: Literal, made: ToolResult) -> Iterator[Note]:
    builder, unit, library = texts.builder, texts.unit, _library(texts)
    if library is None:
        made.trace = None
        raise _UncheckedError("this ROCm has no hipRTC library")
    options, output = _options(texts, source), texts.scratch / "rtc.o"
    request = {
        "text": text.text,
        "name": _NAME,
        "options": [*options.known, "-w", f"--offload-arch={unit.arch}"],
        "instances": _instances(texts, source),
    }
    argv = [sys.executable, "-IS", rtc_child.__file__, str(library), str(output)]
    run = builder.run(argv, unit.cwd, unit.timeout, texts.scratch, json.dumps(request), AMD_COMGR_CACHE="0")
    is_verdict = not run.timed_out and run.status in (0, rtc_child.REFUSED)
    # hipRTC does not say which headers it read, so a result that may rest on the project's is not kept.
    if not is_verdict or ("include" in text.text and any(o.startswith("-I") for o in options.known)):
        made.trace = None
    elif made.trace:
        made.trace.read.append(str(library))
    if not is_verdict:
        last_words = run.log.strip().rpartition("\n")[2][:200]
        raise _UncheckedError(f"hipRTC did not finish ({last_words or f'status {run.status}'})")
    if not run.ok:
        yield from _faults(texts, text, run.log, options)
        made.log += f"hipRTC, for the text at {text.path}:{text.lines[0]}:\n{run.log}\n"
        return
    codes = builder.code_in(output, is_listed=False)
    if not any(code.kernels for code in codes):
        raise _UncheckedError(
            "the text compiles, but the program chooses its templates' instances at run time"
        )
    made.code = [*made.code, *codes]


def _faults(texts: Texts, text: Literal, log: str, options: _Options) -> list[Note]:
    from rocmenv.causes import build

    found = build.diagnose(log, texts.builder.advice, texts.unit.cwd)
    if not options.is_whole:
        # An option that we could not read may define what is missing. It cannot supply a type of hipRTC's.
        found = [finding for finding in found if finding.code.startswith("symbol-")]
    if not found:
        raise _UncheckedError(
            "they do not compile without the options that the program works out at run time"
        )
    notes = []
    for finding in found:
        is_in_text = os.path.basename(finding.file or "") == _NAME and finding.line
        line = text.lines[min(finding.line or 1, len(text.lines)) - 1] if is_in_text else text.lines[0]
        message = f"in hipRTC: {finding.message}"
        notes.append(texts.note(Wording(finding.code, message, finding.fix or ""), text.path, line, "error"))
    return notes
